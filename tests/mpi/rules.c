/* What MPI promises a program, and must still hold around Allfold's calls. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/mpi/trial.h"

static void run_small_and_large(struct trial *trial)
{
    const size_t counts[] = {2, 3000, MIB / sizeof(float)};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        trial->count = counts[i];
        trial_run(trial);
    }
}

/* Rank 1 reaches the collective only once rank 0, which is already in it, has moved a message. The
 * message has gaps, so that MPI cannot copy it from one side alone. */
static void call_with_message_pending(struct trial *trial, bool rank_0_sends)
{
    enum { INTS = 1 << 16 };
    static int data[2 * INTS];
    MPI_Datatype gaps;
    PMPI_Type_vector(INTS, 1, 2, MPI_INT, &gaps);
    PMPI_Type_commit(&gaps);
    bool sender = trial->rank == (rank_0_sends ? 0 : 1);
    data[2 * INTS - 2] = sender ? 77 : 0;

    trial_prepare(trial);
    MPI_Request request = MPI_REQUEST_NULL;
    if (trial->rank == 1)
        sleep_microseconds(20000);
    if (trial->rank < 2 && sender)
        PMPI_Issend(data, 1, gaps, 1 - trial->rank, 0, trial->comm, &request);
    else if (trial->rank < 2)
        PMPI_Irecv(data, 1, gaps, 1 - trial->rank, 0, trial->comm, &request);
    if (trial->rank == 1)
        PMPI_Wait(&request, MPI_STATUS_IGNORE);
    trial_check(trial, trial_call(trial));
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(trial->rank >= 2 || data[2 * INTS - 2] == 77, "the message did not arrive");
    PMPI_Type_free(&gaps);
}

BEHAVIOUR(waiting_drives_progress)
{
    for (int rank_0_sends = 1; rank_0_sends >= 0; rank_0_sends--) {
        MPI_Comm comm;
        PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
        struct trial trial;
        trial_open(&trial, comm, MIB);
        const size_t counts[] = {1, 1, 3000, MIB / sizeof(float)};
        for (size_t i = 0; i < LENGTH(counts); i++) {
            trial.count = counts[i];
            call_with_message_pending(&trial, rank_0_sends);
        }
        trial_close(&trial);
        PMPI_Comm_free(&comm);
    }
}

/* Rank 1 polls for the end of a send, which takes rank 0's MPI. Rank 0 never has to wait. */
BEHAVIOUR(a_rank_that_comes_last_drives_progress)
{
    MPI_Win window;
    atomic_int *entered; /* the call that rank 1 is in, told without MPI */
    PMPI_Win_allocate_shared(sizeof *entered, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&entered,
                             &window);
    atomic_store_explicit(entered, -1, memory_order_relaxed);
    PMPI_Win_shared_query(window, 1, &(MPI_Aint){0}, &(int){0}, (void *)&entered);
    wait_for_all();

    MPI_Request request = MPI_REQUEST_NULL;
    if (job.rank == 0)
        PMPI_Irecv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    int all_done = 0;
    for (int call = 0; call < 200 && !all_done; call++) {
        int done = job.rank != 1;
        if (job.rank == 1 && call == 2)
            PMPI_Issend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        if (job.rank == 1 && call >= 2)
            PMPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (job.rank == 1)
            atomic_store_explicit(entered, call, memory_order_relaxed);
        for (bool last = job.rank != 0; !last; sleep_microseconds(1000))
            last = atomic_load_explicit(entered, memory_order_relaxed) == call;
        MPI_Request vote;
        if (job.form == TRIAL_BLOCKING) {
            MPI_Allreduce(&done, &all_done, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
        } else {
            MPI_Iallreduce(&done, &all_done, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD, &vote);
            MPI_Wait(&vote, MPI_STATUS_IGNORE);
        }
    }
    expect(all_done, "the send never ended");
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
    PMPI_Win_free(&window);
}

BEHAVIOUR(count_0_needs_no_buffers)
{
    MPI_Comm comm;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct trial trial;
    trial_open(&trial, comm, KIB);
    for (int round = 0; round < 2; round++) {
        int status = MPI_Allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, comm);
        expect(status == MPI_SUCCESS && !took("mpi"), "status %d on %s", status, last_route());
        status = MPI_Allreduce(job.rank == 0 ? NULL : buffer_data(&trial.send),
                               job.rank == 0 ? NULL : buffer_data(&trial.receive), 0, MPI_DOUBLE,
                               MPI_MAX, comm);
        expect(status == MPI_SUCCESS, "status %d with null buffers on one rank", status);
        status = MPI_Allreduce(MPI_IN_PLACE, NULL, 0, MPI_INT, MPI_SUM, comm);
        expect(status == MPI_SUCCESS, "status %d in place", status);
        trial_run(&trial);
    }
    trial_close(&trial);
    PMPI_Comm_free(&comm);
}

BEHAVIOUR(wildcard_receives_match_nothing_of_ours)
{
    MPI_Comm comms[] = {MPI_COMM_NULL, MPI_COMM_WORLD, MPI_COMM_SELF};
    MPI_Request requests[LENGTH(comms)];
    char received[LENGTH(comms)][KIB];
    PMPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    for (size_t i = 0; i < LENGTH(comms); i++)
        PMPI_Irecv(received[i], KIB, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], &requests[i]);

    struct trial trial;
    trial_open(&trial, comms[0], MIB);
    run_small_and_large(&trial);

    for (size_t i = 0; i < LENGTH(comms); i++) {
        int cancelled = 0;
        MPI_Status status;
        PMPI_Cancel(&requests[i]);
        PMPI_Wait(&requests[i], &status);
        PMPI_Test_cancelled(&status, &cancelled);
        expect(cancelled, "a receive on communicator %zu matched tag %d", i, status.MPI_TAG);
    }
    trial_close(&trial);
    PMPI_Comm_free(&comms[0]);
}

static int note_copy(MPI_Comm comm, int key, void *calls, void *value, void *copy, int *keep)
{
    (void)comm, (void)key, (void)value, (void)copy;
    ++*(int *)calls;
    *keep = 0;
    return MPI_SUCCESS;
}

static int note_delete(MPI_Comm comm, int key, void *value, void *calls)
{
    (void)comm, (void)key, (void)value;
    ++*(int *)calls;
    return MPI_SUCCESS;
}

BEHAVIOUR(attribute_callbacks_are_not_run)
{
    MPI_Comm comms[] = {MPI_COMM_NULL, MPI_COMM_WORLD, MPI_COMM_SELF};
    PMPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    int calls = 0;
    int key;
    PMPI_Comm_create_keyval(note_copy, note_delete, &key, &calls);
    for (size_t i = 0; i < LENGTH(comms); i++)
        PMPI_Comm_set_attr(comms[i], key, NULL);

    struct trial trial;
    trial_open(&trial, comms[0], MIB);
    run_small_and_large(&trial);
    expect(calls == 0, "the program's callbacks ran %d times", calls);

    for (size_t i = 0; i < LENGTH(comms); i++)
        PMPI_Comm_delete_attr(comms[i], key);
    expect(calls == (int)LENGTH(comms), "the callbacks count %d deletions", calls);
    trial_close(&trial);
    PMPI_Comm_free_keyval(&key);
    PMPI_Comm_free(&comms[0]);
}

BEHAVIOUR(a_duplicate_outlives_its_original)
{
    MPI_Comm original;
    MPI_Comm duplicate;
    PMPI_Comm_dup(MPI_COMM_WORLD, &original);
    struct trial trial;
    trial_open(&trial, original, MIB);
    run_small_and_large(&trial);
    PMPI_Comm_dup(original, &duplicate);
    PMPI_Comm_free(&original);
    trial.comm = duplicate;
    run_small_and_large(&trial);
    trial_close(&trial);
    PMPI_Comm_free(&duplicate);
}

static int count_ranks(MPI_Comm comm, int key, void *ranks, void *extra)
{
    (void)key, (void)extra;
    return MPI_Allreduce(&(int){1}, ranks, 1, MPI_INT, MPI_SUM, comm);
}

/* Callbacks run in the reverse order of their attributes, which here differs by rank. */
BEHAVIOUR(a_delete_callback_can_use_its_communicator)
{
    int key;
    int before = 0;
    int in_callback = 0;
    MPI_Comm comm;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_ranks, &key, NULL);
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (job.rank == 0)
        PMPI_Comm_set_attr(comm, key, &in_callback);
    count_ranks(comm, key, &before, NULL);
    if (job.rank != 0)
        PMPI_Comm_set_attr(comm, key, &in_callback);
    MPI_Comm_free(&comm);
    expect(before == job.ranks && in_callback == job.ranks, "the sums are %d and %d", before,
           in_callback);
    PMPI_Comm_free_keyval(&key);
}

/* MPICH leaves deleted attributes in their list while later callbacks run. A look-up then crashes
 * if its pool of attributes had just run out, so this tries at every level of the pool. */
BEHAVIOUR(a_delete_callback_can_do_so_among_many_attributes)
{
    int key;
    int fillers[80];
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_ranks, &key, NULL);
    for (size_t i = 0; i < LENGTH(fillers); i++) {
        int ranks = 0;
        MPI_Comm comm;
        PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &fillers[i], NULL);
        PMPI_Comm_set_attr(MPI_COMM_WORLD, fillers[i], NULL);
        PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
        PMPI_Comm_set_attr(comm, key, &ranks);
        count_ranks(comm, key, &(int){0}, NULL);
        MPI_Comm_free(&comm);
        expect(ranks == job.ranks, "the sum is %d", ranks);
    }
    for (size_t i = 0; i < LENGTH(fillers); i++) {
        PMPI_Comm_delete_attr(MPI_COMM_WORLD, fillers[i]);
        PMPI_Comm_free_keyval(&fillers[i]);
    }
    PMPI_Comm_free_keyval(&key);
}

/* The standard wants it on all ranks or none, but MPIs allow this. The huge value makes a check
 * look twice. */
BEHAVIOUR(only_one_rank_works_in_place)
{
    static float input[MIB / sizeof(float)];
    static float output[LENGTH(input)];
    float *mine = job.rank == 0 ? output : input;
    for (size_t i = 0; i < LENGTH(input); i++)
        mine[i] = 1;
    mine[0] = job.rank == 1 ? 3e38F : 0;
    MPI_Allreduce(job.rank == 0 ? MPI_IN_PLACE : input, output, LENGTH(input), MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
    size_t right = 1;
    while (right < LENGTH(output) && output[right] == (float)job.ranks)
        right++;
    expect(output[0] == 3e38F && right == LENGTH(output), "the sums are %g, %g...", output[0],
           output[1]);
}

static bool called_in_finalize;

static int call_on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, MIB);
    run_small_and_large(&trial);
    trial_close(&trial);
    called_in_finalize = true;
    return MPI_SUCCESS;
}

static void require_call_in_finalize(void)
{
    if (!called_in_finalize)
        give_up("the delete callback never ran");
}

/* Libraries clean up this way. The calls are made, and can fail the job, in MPI_Finalize. */
BEHAVIOUR(calls_work_inside_finalize)
{
    int key;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call_on_delete, &key, NULL);
    expect(PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL) == MPI_SUCCESS, "no attribute was set");
    atexit(require_call_in_finalize);
}

static void *call_from_thread(void *argument)
{
    struct trial *trial = argument;
    bool on_gpu = job.memory != TEST_HOST;
    if (on_gpu)
        test_gpu_start(job.rank % job.devices);
    for (int i = 0; i < 40; i++) {
        trial_shuffle(trial, random_size(&trial->seed, job.largest));
        trial_run(trial);
        /* A thread that finds the staging area busy goes another way. */
        expect(took(job.route) || took("exchange") || (on_gpu && took("gpu-via-host")),
               "the route is %s", last_route());
    }
    return NULL;
}

BEHAVIOUR(threads_on_their_own_communicators)
{
    require_threads();
    static struct trial trials[3];
    pthread_t threads[LENGTH(trials)];
    for (size_t i = 0; i < LENGTH(trials); i++) {
        MPI_Comm comm;
        PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
        trial_open(&trials[i], comm, job.largest);
        trials[i].route = NULL;
        trials[i].seed += i;
    }
    for (size_t i = 0; i < LENGTH(trials); i++)
        if (pthread_create(&threads[i], NULL, call_from_thread, &trials[i]) != 0)
            give_up("cannot start a thread");
    for (size_t i = 0; i < LENGTH(trials); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < LENGTH(trials); i++) {
        trial_close(&trials[i]);
        PMPI_Comm_free(&trials[i].comm);
    }
}
