/* The runtime with threads as ranks, for ThreadSanitizer. Each rank has two threads, which share
 * its staging area and mailboxes, and make random calls in overlapping teams that come and go.
 *
 *     [ALLFOLD_SETTING=VALUE]... ranks CALLS LARGEST_KIB DETAIL...
 *
 * Some call must have had each detail. */
#include "src/cuda/gpu.h"
#include "src/report/call_timer.h"
#include "src/simd/simd.h"
#include "tests/support/reference.h"
#include "tests/threads/call.h"
#include "tests/threads/transport.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 2, TEAMS = 4 };

static const unsigned members[TEAMS] = {0xf, 0x7, 0xa, 0xd}; /* bit r: rank r */

static struct worker {
    int rank, thread;
    struct group groups[TEAMS];
    struct team *teams[TEAMS];
    bool took[PATH_COUNT];
} workers[RANKS * THREADS];

static struct settings settings;
static struct runtime runtimes[RANKS];
static struct bulletin node, bulletins[THREADS][TEAMS];
static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long calls;
static size_t largest;

static void require(bool holds, const char *problem)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", problem);
    _Exit(EXIT_FAILURE);
}

static void unlock_process(void)
{
    pthread_mutex_unlock(&process_lock);
}

/* Before its first collective, the start sets what belongs to a process. So ranks take turns. */
static void *start(void *argument)
{
    const struct worker *worker = argument;
    const struct group group = {.communicator = &node, .rank = worker->rank, .size = RANKS};
    struct runtime *runtime = &runtimes[worker->rank];
    pthread_mutex_lock(&process_lock);
    transport_on_next_collective(unlock_process);
    require(runtime_start(&thread_transport, &settings, &group, gpu_create(runtime), runtime) ==
                STATUS_OK,
            "the runtime does not start");
    return NULL;
}

static struct team *team_of(struct worker *worker, size_t which, bool renew)
{
    struct team **team = &worker->teams[which];
    if (*team != NULL && !renew)
        return *team;
    if (*team != NULL)
        team_release(*team);
    worker->groups[which] =
        (struct group){.communicator = &bulletins[worker->thread][which],
                       .rank = __builtin_popcount(members[which] & ((1U << worker->rank) - 1)),
                       .size = __builtin_popcount(members[which])};
    require(team_create(&runtimes[worker->rank], &worker->groups[which], team) == STATUS_OK,
            "a team cannot be made");
    return *team;
}

static void call_timed(struct worker *worker, struct team *team, uint64_t seed)
{
    const struct call_timer timer = call_timer_begin(COLLECTIVE_ALLREDUCE);
    enum path path = call_at_random(team, seed, largest);
    call_timer_end(&timer, path, 0);
    worker->took[path] = true;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    uint64_t common = (uint64_t)worker->thread + 1;
    size_t which = 0;
    /* While both threads run, most calls find some rank's staging area busy. */
    for (unsigned long i = 0; i < (worker->thread == 0 ? calls : calls / 3); i++) {
        if (reference_random(&common) % 3 == 0)
            which = reference_random(&common) % TEAMS;
        bool renew = reference_random(&common) % 16 == 0;
        uint64_t seed = reference_random(&common);
        if (!(members[which] >> worker->rank & 1))
            continue;
        struct team *team = team_of(worker, which, renew);
        if (settings.report)
            call_timed(worker, team, seed);
        else
            worker->took[call_at_random(team, seed, largest)] = true;
    }
    for (size_t i = 0; i < TEAMS; i++)
        if (worker->teams[i] != NULL)
            team_release(worker->teams[i]);
    return NULL;
}

static void run_threads(int count, void *(*run)(void *))
{
    pthread_t threads[LENGTH_OF(workers)];
    for (int i = 0; i < count; i++) {
        workers[i] = (struct worker){.rank = i % RANKS, .thread = i / RANKS};
        require(pthread_create(&threads[i], NULL, run, &workers[i]) == 0, "no thread starts");
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static bool some_call_had(const char *detail)
{
    for (size_t i = 0; i < LENGTH_OF(workers); i++)
        for (enum path path = PATH_NONE + 1; path < PATH_COUNT; path++)
            if (workers[i].took[path] && strstr(path_detail(path), detail) != NULL)
                return true;
    fprintf(stderr, "no call had the detail '%s'\n", detail);
    return false;
}

int main(int argc, char **argv)
{
    require(argc >= 3 && settings_read(environ, true, &settings) == 0, "bad arguments");
    calls = strtoul(argv[1], NULL, 10);
    largest = strtoul(argv[2], NULL, 10) * KIB;
    settings.simd = SIMD_PORTABLE; /* the other sets are not instrumented */
    bulletin_open(&node, RANKS);
    for (int i = 0; i < THREADS * TEAMS; i++)
        bulletin_open(&bulletins[i / TEAMS][i % TEAMS], __builtin_popcount(members[i % TEAMS]));
    run_threads(RANKS, start);

    /* ThreadSanitizer knows memory by its address, so all ranks must use one mapping. */
    char *mappings[RANKS];
    for (int rank = 0; rank < RANKS; rank++) {
        mappings[rank] = runtimes[rank].arena.base;
        runtimes[rank].arena.base = mappings[0];
    }
    run_threads(RANKS * THREADS, work);
    for (int rank = RANKS - 1; rank >= 0; rank--) {
        runtimes[rank].arena.base = mappings[rank];
        runtime_stop(&runtimes[rank]);
    }

    bool complete = true;
    for (int i = 3; i < argc; i++)
        complete &= some_call_had(argv[i]);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
