#include "tests/mpi/stress.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "tests/mpi/trial.h"

enum { GROUPS = 4, INTS = 3000, SMALL_BYTES = 2048 };

struct worker {
    MPI_Comm parent; /* lasts for the whole run */
    MPI_Comm groups[GROUPS];
    struct trial trial;
    uint64_t common; /* a seed that all ranks move on alike */
    uint64_t own;    /* one for what may differ by rank */
    bool any_kind;   /* of memory, for now */
    unsigned steps;
    unsigned long calls[LENGTH(stress_routes)];
    int sent[INTS], received[INTS];
};

static struct worker workers[STRESS_THREADS];
static int worker_count;

static bool one_in(uint64_t *seed, unsigned cases)
{
    return reference_random(seed) % cases == 0;
}

/* For what takes far longer than a small call. */
static bool seldom(uint64_t *seed, unsigned cases)
{
    return one_in(seed, cases * job.calm);
}

static void regroup(struct worker *worker, MPI_Comm *group)
{
    if (*group != MPI_COMM_NULL)
        MPI_Comm_free(group);
    int colour = one_in(&worker->common, 2) ? 0 : (int)(reference_random(&worker->own) % 2);
    PMPI_Comm_split(worker->parent, colour, (int)(reference_random(&worker->own) % 100), group);
}

static MPI_Comm pick_communicator(struct worker *worker)
{
    if (one_in(&worker->common, GROUPS + 1))
        return worker->parent;
    MPI_Comm *group = &worker->groups[reference_random(&worker->common) % GROUPS];
    if (*group == MPI_COMM_NULL || seldom(&worker->common, 10))
        regroup(worker, group);
    return *group;
}

/* Mostly the job's kind, so that calls also find it on all ranks at once. */
static void replace(struct worker *worker, struct buffer *buffer)
{
    enum test_memory kind = job.memory;
    if (worker->any_kind && kind != TEST_HOST && one_in(&worker->own, 2))
        kind = (enum test_memory)(reference_random(&worker->own) % (TEST_PINNED + 1));
    buffer_free(buffer);
    *buffer = buffer_allocate(kind, job.largest + random_size(&worker->own, job.largest));
}

static void replace_some_buffers(struct worker *worker)
{
    struct buffer *buffers[] = {&worker->trial.send, &worker->trial.receive};
    bool all = seldom(&worker->common, worker->any_kind ? 1 : 7);
    worker->any_kind ^= all;
    for (size_t i = 0; i < LENGTH(buffers); i++)
        if (all || seldom(&worker->own, 16))
            replace(worker, buffers[i]);
}

/* A message round the ring and two nonblocking collectives are under way during the call. */
static void call_amid_traffic(struct worker *worker, int ints, int stamp)
{
    struct trial *trial = &worker->trial;
    int from = (trial->rank + trial->ranks - 1) % trial->ranks;
    int sum = stamp;
    int root = stamp % trial->ranks;
    int news = stamp + trial->rank;
    MPI_Request requests[4];
    MPI_Status statuses[LENGTH(requests)]; /* GCC warns of MPICH's MPI_STATUSES_IGNORE */
    for (int i = 0; i < ints; i++)
        worker->sent[i] = stamp + trial->rank + i;
    PMPI_Irecv(worker->received, ints, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, trial->comm,
               &requests[0]);
    PMPI_Issend(worker->sent, ints, MPI_INT, (trial->rank + 1) % trial->ranks, 0, trial->comm,
                &requests[1]);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, trial->comm, &requests[2]);
    MPI_Ibcast(&news, 1, MPI_INT, root, trial->comm, &requests[3]);
    /* This rank comes only once peers that are in the call already have done their part. */
    if (one_in(&worker->own, 3))
        MPI_Waitall(LENGTH(requests), requests, statuses);
    trial_check(trial, trial_call(trial));
    MPI_Waitall(LENGTH(requests), requests, statuses);

    int right = 0;
    while (right < ints && worker->received[right] == stamp + from + right)
        right++;
    expect(right == ints, "element %d of a message is wrong", right);
    expect(sum == stamp * trial->ranks, "a nonblocking sum is %d", sum);
    expect(news == stamp + root, "a nonblocking broadcast gave %d", news);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void add(void *input, void *sum, int *count, MPI_Datatype *type)
{
    char thread[16] = "";
    (void)type;
    pthread_getname_np(pthread_self(), thread, sizeof(thread));
    if (strcmp(thread, "allfold") == 0)
        give_up("the service thread has called an operator");
    for (int i = 0; i < *count; i++)
        ((unsigned *)sum)[i] += ((const unsigned *)input)[i];
}

/* The MPI may fold this one, so it is a sum that has one answer. Some ranks leave it alone until a
 * peer is done with it. */
static void sum_with_a_request(struct worker *worker, size_t bytes)
{
    struct trial *trial = &worker->trial;
    const bool persists = one_in(&trial->seed, 3);
    const int first = (int)(reference_random(&trial->seed) % (unsigned)trial->ranks);
    const int turn = (trial->rank + trial->ranks - first) % trial->ranks;
    const bool in_turns = one_in(&trial->seed, 2);
    const bool is_users = one_in(&trial->seed, 2);
    const bool blocks = one_in(&trial->seed, 2); /* first */
    trial->type = mpi_type_of(MPI_UNSIGNED);
    trial->op = FOLD_SUM;
    trial->values = REFERENCE_ORDINARY; /* the last call was among other ranks */
    trial->count = bytes / sizeof(unsigned);
    trial->in_place = one_in(&trial->seed, 2);
    trial->send.offset = trial->receive.offset = 0;
    trial_share(trial, (enum trial_kind)(reference_random(&trial->seed) % TRIAL_KINDS));
    trial_prepare(trial);
    MPI_Request request;
    MPI_Op op = MPI_SUM;
    if (is_users)
        MPI_Op_create(add, 1, &op);
    if (is_users && blocks) {
        trial_check(trial, trial_call_with(trial, op));
        trial_prepare(trial);
    }
    trial_begin(trial, persists ? TRIAL_PERSISTENT : TRIAL_NONBLOCKING, op, &request);
    if (persists)
        MPI_Start(&request);
    if (in_turns && turn > 0)
        PMPI_Recv(NULL, 0, MPI_INT, (trial->rank + trial->ranks - 1) % trial->ranks, 1, trial->comm,
                  MPI_STATUS_IGNORE);
    for (int done = one_in(&worker->own, 2); !done; sched_yield())
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    const int error = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (in_turns && turn + 1 < trial->ranks)
        PMPI_Ssend(NULL, 0, MPI_INT, (trial->rank + 1) % trial->ranks, 1, trial->comm);
    trial_check(trial, error);
    expect(!took("mpi") || job_spans_nodes() || strstr(last_detail(), "first nonblocking") != NULL,
           "a request went to MPI: %s", last_detail());
    if (persists)
        MPI_Request_free(&request);
    if (is_users)
        MPI_Op_free(&op);
}

static size_t pick_size(struct trial *trial)
{
    bool any = seldom(&trial->seed, 1) || job.largest < SMALL_BYTES;
    return random_size(&trial->seed, any ? job.largest : SMALL_BYTES);
}

static void step(struct worker *worker)
{
    struct trial *trial = &worker->trial;
    trial->comm = pick_communicator(worker);
    replace_some_buffers(worker);
    PMPI_Comm_rank(trial->comm, &trial->rank);
    PMPI_Comm_size(trial->comm, &trial->ranks);
    trial->seed = reference_random(&worker->common);
    if (seldom(&trial->seed, 3))
        sum_with_a_request(worker, random_size(&trial->seed, job.largest));
    trial_shuffle(trial, pick_size(trial));
    bool to_all = one_in(&trial->seed, 3);
    trial_share(trial, to_all ? TRIAL_ALLREDUCE
                              : (enum trial_kind)(reference_random(&trial->seed) % TRIAL_KINDS));
    trial_prepare(trial);

    if (seldom(&worker->own, 8))
        sleep_microseconds((long)random_size(&worker->own, 1000));
    int ints = (int)random_size(&worker->common, INTS);
    int stamp = (int)(reference_random(&worker->common) % 100000);
    if (seldom(&worker->common, 3))
        call_amid_traffic(worker, ints, stamp);
    else
        trial_check(trial, trial_call(trial));
    expect(!took("mpi") || strstr(last_detail(), "ALLFOLD_COMPARE") != NULL ||
               (job_spans_nodes() && trial->kind >= TRIAL_SCAN),
           "a call went to MPI: %s", last_detail());
    for (size_t i = 0; i < LENGTH(stress_routes); i++)
        worker->calls[i] += took(stress_routes[i]);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    if (job.memory != TEST_HOST)
        test_gpu_start(job.rank % job.devices);
    for (unsigned i = 0; i < worker->steps; i++)
        step(worker);
    expect(handled_errors() == 0, "an error handler ran");
    return NULL;
}

static void hire(struct worker *worker, uint64_t seed)
{
    *worker = (struct worker){0};
    PMPI_Comm_dup(MPI_COMM_WORLD, &worker->parent);
    for (int i = 0; i < GROUPS; i++)
        worker->groups[i] = MPI_COMM_NULL;
    trial_open(&worker->trial, worker->parent, job.largest);
    worker->trial.route = NULL;
    worker->common = seed;
    worker->own = reference_random(&seed) + ((uint64_t)job.rank << 40);
}

static void dismiss(struct worker *worker)
{
    for (int i = 0; i < GROUPS; i++)
        if (worker->groups[i] != MPI_COMM_NULL)
            PMPI_Comm_free(&worker->groups[i]);
    PMPI_Comm_free(&worker->parent);
    trial_close(&worker->trial);
}

void stress_start(int threads)
{
    uint64_t seed = job.seed;
    worker_count = threads;
    if (threads > 1)
        require_threads();
    for (int i = 0; i < worker_count; i++)
        hire(&workers[i], reference_random(&seed));
}

void stress_run(unsigned steps)
{
    pthread_t threads[STRESS_THREADS] = {0};
    const int count = worker_count;
    for (int i = 0; i < count; i++)
        workers[i].steps = steps;
    for (int i = 1; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, &workers[i]) != 0)
            give_up("cannot start a thread");
    work(&workers[0]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
}

unsigned long stress_calls(size_t route)
{
    unsigned long calls = 0;
    for (int i = 0; i < worker_count; i++)
        calls += workers[i].calls[route];
    return calls;
}

void stress_stop(void)
{
    for (int i = 0; i < worker_count; i++)
        dismiss(&workers[i]);
}

BEHAVIOUR(stress)
{
    stress_start(1);
    stress_run(job.steps);
    stress_stop();
}

BEHAVIOUR(stress_in_threads)
{
    stress_start(STRESS_THREADS);
    stress_run(job.steps);
    stress_stop();
}
