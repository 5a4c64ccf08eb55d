#include "tests/groups/node.h"

#include "src/cuda/gpu.h"
#include "src/shm/wait.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LETTER_BYTES (256 * KIB)

struct node node;

static struct shared {
    pthread_barrier_t barrier;
    alignas(CACHE_LINE) char letters[MOST_RANKS][LETTER_BYTES];
    char boards[MOST_RANKS + 1][BOARD_BYTES];
} * shared;

static struct group world;

void fail(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "FAILED on rank %d of %d: %s\n", node.rank, node.ranks, text);
    _Exit(EXIT_FAILURE);
}

void barrier(void)
{
    pthread_barrier_wait(&shared->barrier);
}

void *board_of(int rank)
{
    return shared->boards[rank];
}

static enum status collect(const void *mine, size_t sent, size_t offset, size_t bytes, void *all)
{
    require(sent <= LETTER_BYTES, "a message of %zu bytes is too long", sent);
    memcpy(shared->letters[node.rank], mine, sent);
    barrier();
    for (int rank = 0; rank < node.ranks; rank++)
        memcpy((char *)all + (size_t)rank * bytes, shared->letters[rank] + offset, bytes);
    barrier();
    return STATUS_OK;
}

static enum status allgather(const struct group *group, const void *mine, void *all, size_t bytes)
{
    (void)group;
    return collect(mine, bytes, 0, bytes, all);
}

static enum status alltoall(const struct group *group, void *outgoing, void *incoming, size_t bytes)
{
    return collect(outgoing, (size_t)group->size * bytes, (size_t)group->rank * bytes, bytes,
                   incoming);
}

static enum status least(const struct group *group, int64_t *values, int count)
{
    int64_t all[MOST_RANKS * TRANSPORT_MOST_VALUES] = {0};
    allgather(group, values, all, (size_t)count * sizeof(*values));
    for (int i = 0; i < node.ranks * count; i++)
        values[i % count] = all[i] < values[i % count] ? all[i] : values[i % count];
    return STATUS_OK;
}

int64_t greatest(int64_t value)
{
    value = -value;
    least(&world, &value, 1);
    return -value;
}

/* Hundreds of ranks that only yielded would leave little to the one that has work. */
static void progress(void)
{
    if (node.ranks > 4 * ORDER_GROUP)
        clock_sleep((uint64_t)node.ranks * 30000);
    if (node.on_progress != NULL)
        node.on_progress();
}

static void group_name(const struct group *group, char name[TRANSPORT_NAME_BYTES])
{
    (void)group;
    snprintf(name, TRANSPORT_NAME_BYTES, "world");
}

static unsigned op_passed(unsigned label, unsigned op)
{
    (void)label;
    return op;
}

static const struct rank_host *rank_host(const struct group *group, int rank)
{
    (void)group, (void)rank;
    return NULL;
}

static void answer_roll_call(const struct group *group)
{
    (void)group;
}

static const struct transport transport = {.allgather = allgather,
                                           .alltoall = alltoall,
                                           .least = least,
                                           .progress = progress,
                                           .group_name = group_name,
                                           .op_passed = op_passed,
                                           .rank_host = rank_host,
                                           .answer_roll_call = answer_roll_call};

struct team *team_of_all(void)
{
    struct team *team = NULL;
    require(team_create(&node.runtime, &world, allgather, &team) == STATUS_OK, "no team");
    return team;
}

struct call sum_of(const float *send, float *receive, size_t count)
{
    return (struct call){.send = send,
                         .count = count,
                         .receive = receive,
                         .type = FOLD_F32,
                         .is_on_host = true,
                         .op = FOLD_SUM};
}

static enum status run_now(const struct call *call, struct decision *decision)
{
    node.team->call_id = (struct call_id){
        call->shares != NULL ? call->shares->collective : COLLECTIVE_ALLREDUCE, ++node.team->calls};
    return run_call(node.team, NULL, call, decision);
}

static struct {
    struct task task;
    struct task_queue *queue;
    const struct call *call;
    struct decision decision;
    enum status status;
} pending;

static void run_task(struct task *task)
{
    (void)task;
    pending.status = run_now(pending.call, &pending.decision);
}

void start_task(const struct call *call)
{
    pending.call = call;
    pending.task = (struct task){.run = run_task,
                                 .urgency = call_bytes(call) <= SLOT_PAYLOAD_BYTES ? URGENCY_LOW
                                                                                   : URGENCY_HIGH};
    task_start(pending.queue, &pending.task, true);
}

enum status await_task(struct decision *decision)
{
    wait_for_task(&node.runtime, pending.queue, pending.task.number);
    *decision = pending.decision;
    return pending.status;
}

enum status make_call(const struct call *call, struct decision *decision)
{
    if (!call->is_task)
        return run_now(call, decision);
    start_task(call);
    return await_task(decision);
}

static void run_behaviour(const char *wanted)
{
#define BEHAVIOUR_ROW(name) {#name, name},
    static const struct {
        const char *name;
        void (*run)(void);
    } behaviours[] = {BEHAVIOURS(BEHAVIOUR_ROW)};
    size_t index = 0;
    while (strcmp(behaviours[index].name, wanted) != 0)
        require(++index < LENGTH_OF(behaviours), "%s is no behaviour", wanted);
    node.team = team_of_all();
    behaviours[index].run();
    team_release(node.team);
    barrier();
    if (node.rank == 0)
        fprintf(stderr, "passed %s\n", wanted);
}

static void run_rank(char **behaviours)
{
    struct settings settings;
    require(settings_read(environ, node.rank == 0, &settings) == 0, "a bad setting");
    deadline_set_timeout(settings.timeout);
    world = (struct group){.rank = node.rank, .size = node.ranks};
    require(runtime_start(&transport, &settings, &world, gpu_create(&node.runtime),
                          &node.runtime) == STATUS_OK &&
                tasks_open(&node.runtime) && (pending.queue = task_queue_create()) != NULL,
            "no runtime");
    for (; *behaviours != NULL; behaviours++)
        run_behaviour(*behaviours);
    _Exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    node.ranks = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    require(node.ranks > 1 && node.ranks <= MOST_RANKS, "bad arguments");
    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(shared != MAP_FAILED, "no memory");
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &attributes, (unsigned)node.ranks);

    pid_t ranks[MOST_RANKS] = {0};
    int status = 0;
    for (node.rank = 0; status == 0 && node.rank < node.ranks; node.rank++) {
        if ((ranks[node.rank] = fork()) == 0)
            run_rank(argv + 2);
        status = ranks[node.rank] < 0;
    }
    for (pid_t ended = 0; status == 0 && (ended = wait(&status)) > 0;)
        for (int rank = 0; rank < node.ranks; rank++)
            ranks[rank] = ranks[rank] == ended ? 0 : ranks[rank];
    for (int rank = 0; rank < node.ranks; rank++)
        if (ranks[rank] > 0)
            kill(ranks[rank], SIGKILL);
    if (WIFSIGNALED(status))
        fprintf(stderr, "FAILED: a rank got signal %d, or did not start\n", WTERMSIG(status));
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}
