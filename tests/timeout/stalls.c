/* Ranks that stay away, stall or die, under ALLFOLD_TIMEOUT. cases.sh holds what the messages must
 * say. Rank 1 is the culprit unless a behaviour says otherwise. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpi/allfold.h"
#include "tests/mpi/trial.h"
#include "tests/timeout/culprit.h"

/* A rank stalls when Allfold calls the function that TEST_STALL_IN names. */
static void *next_after_stall(const char *name)
{
    const char *wanted = getenv("TEST_STALL_IN");
    if (wanted != NULL && strcmp(wanted, name) == 0) {
        sleep(LONGEST_STALL_S);
        give_up("hung");
    }
    return dlsym(RTLD_NEXT, name);
}

static int total_without_the_culprit(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    __typeof__(&allfold_total) total = dlsym(RTLD_DEFAULT, "allfold_total");
    if (job.rank == CULPRIT)
        sleep(LONGEST_STALL_S);
    return total(NULL, 0, ALLFOLD_FLOAT64, ALLFOLD_SUM, &(double){0}, MPI_COMM_WORLD);
}

/* An attribute that is older than Allfold's is deleted after Allfold has stopped. */
static void outlive_allfold(void)
{
    int keyval = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, total_without_the_culprit, &keyval, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
}

int PMPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *part)
{
    if (getenv("TEST_OUTLIVE") != NULL)
        outlive_allfold();
    __typeof__(&PMPI_Comm_split_type) next = next_after_stall(__func__);
    return next(comm, type, key, info, part);
}

int PMPI_Iallgather(const void *mine, int count, MPI_Datatype type, void *all, int each,
                    MPI_Datatype their_type, MPI_Comm comm, MPI_Request *request)
{
    __typeof__(&PMPI_Iallgather) next = next_after_stall(__func__);
    return next(mine, count, type, all, each, their_type, comm, request);
}

int PMPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    __typeof__(&PMPI_Isend) next = next_after_stall(__func__);
    return next(buffer, count, type, to, tag, comm, request);
}

struct hwloc_topology;
int hwloc_topology_load(struct hwloc_topology *topology);
int hwloc_topology_load(struct hwloc_topology *topology)
{
    __typeof__(&hwloc_topology_load) next = next_after_stall(__func__);
    return next(topology);
}

static int sum_on(MPI_Comm comm)
{
    return MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, comm);
}

/* The ranks are reversed. The first stays away, and the second waits on another communicator. */
BEHAVIOUR(ranks_miss_the_first_call)
{
    MPI_Comm comm = MPI_COMM_NULL;
    PMPI_Comm_split(MPI_COMM_WORLD, 0, -job.rank, &comm);
    PMPI_Comm_set_name(comm, "reversed");
    if (job.rank > 1)
        MPI_Reduce_scatter_block((int[MOST_BLOCKS]){0}, &(int){0}, 1, MPI_INT, MPI_SUM, comm);
    else if (job.rank == 1)
        sum_on(MPI_COMM_WORLD);
}

BEHAVIOUR(first_calls_come_in_different_orders)
{
    const MPI_Comm comms[] = {duplicate("one"), duplicate("other")};
    sum_on(comms[job.rank == CULPRIT]);
}

BEHAVIOUR(unnamed_communicators_come_in_different_orders)
{
    const MPI_Comm comms[] = {duplicate(""), duplicate("")};
    sum_on(comms[job.rank == CULPRIT]);
}

static void *sum_for_ever(void *comm)
{
    do
        sleep_microseconds(job.rank == 0 ? 20000 : 0); /* so that the others mostly wait */
    while (sum_on(*(MPI_Comm *)comm) == MPI_SUCCESS);
    return NULL;
}

/* The job is aborted before the thread ends. */
static void start_summing(MPI_Comm *comm)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, sum_for_ever, comm) != 0)
        give_up("cannot start a thread");
}

/* A second thread of every rank waits in other calls, and may be the first to see the roll call. */
BEHAVIOUR(the_last_rank_is_missing_among_threads)
{
    require_threads();
    MPI_Comm busy = duplicate("busy");
    sum_on(MPI_COMM_WORLD);
    start_summing(&busy);
    if (job.rank < job.ranks - 1)
        sum_on(MPI_COMM_WORLD);
    sleep(LONGEST_STALL_S);
}

/* Two nodes of two. The first gives a communicator up, since its leader, rank 0, is late. What the
 * second then sends must not end up in the next communicator's sum. */
BEHAVIOUR(a_node_gives_up_before_the_other_sends)
{
    require_threads();
    MPI_Comm troubled = duplicate("troubled");
    MPI_Comm healthy = duplicate("healthy");
    sum_on(troubled);
    if (job.rank == 1)
        sum_on(troubled);
    wait_for_all();
    if (job.rank == 0)
        sum_on(troubled);
    if (job.rank < 2)
        MPI_Comm_free(&troubled);
    else
        start_summing(&troubled);
    sleep_microseconds(100000);
    int sum = 1;
    int error = MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, healthy);
    dprintf(STDOUT_FILENO, "rank %d has error %d and sum %d\n", job.rank, error, sum);
    sleep(LONGEST_STALL_S);
}

BEHAVIOUR(the_last_rank_misses_the_second_call)
{
    sum_on(MPI_COMM_WORLD);
    if (job.rank < job.ranks - 1)
        sum_on(MPI_COMM_WORLD);
}

BEHAVIOUR(a_rank_dies)
{
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    sum_on(MPI_COMM_WORLD);
    if (job.rank == CULPRIT)
        raise(SIGKILL);
    sum_on(MPI_COMM_WORLD);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void keep_right(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)left, (void)right, (void)count, (void)type;
}

/* Across nodes the culprit's call goes to the MPI, so nobody can compare the arguments. */
BEHAVIOUR(a_rank_passes_its_own_operator)
{
    MPI_Op op = MPI_SUM;
    if (job.rank == CULPRIT)
        PMPI_Op_create(keep_right, 1, &op);
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, op, MPI_COMM_WORLD);
}

/* Rank 2 posts its input in time and leaves, and the root then gives up on the culprit. */
BEHAVIOUR(a_rank_misses_a_small_reduce)
{
    MPI_Comm comm = duplicate("reduced");
    sum_on(comm);
    if (job.rank != CULPRIT) {
        int error = MPI_Reduce(&(int){0}, &(int){0}, 1, MPI_INT, MPI_SUM, 0, comm);
        expect((error != MPI_SUCCESS) == (job.rank == 0), "the call gave %d", error);
    }
    wait_for_all();
    expect(sum_on(comm) != MPI_SUCCESS && handled_errors() > 0, "the next call did not fail");
    MPI_Comm_free(&comm);
}

BEHAVIOUR(moves_go_on_after_a_missed_barrier)
{
    MPI_Comm comm = duplicate("met");
    sum_on(comm);
    if (job.rank == CULPRIT)
        wait_for_all();
    expect(MPI_Barrier(comm) != MPI_SUCCESS && handled_errors() > 0, "the barrier did not fail");
    if (job.rank != CULPRIT)
        wait_for_all();
    int value = job.rank;
    expect(MPI_Bcast(&value, 1, MPI_INT, 2, comm) == MPI_SUCCESS && value == 2, "got %d", value);
    MPI_Comm_free(&comm);
}

/* Rank 2's second broadcast must not pass for its first. */
BEHAVIOUR(a_root_has_run_past_a_timeout)
{
    MPI_Comm comm = duplicate("passed");
    int value = job.rank;
    sum_on(comm);
    if (job.rank != CULPRIT)
        MPI_Reduce(&(int){0}, &(int){0}, 1, MPI_INT, MPI_SUM, 0, comm);
    if (job.rank == 2)
        expect(MPI_Bcast(&value, 1, MPI_INT, 2, comm) == MPI_SUCCESS, "the root did not leave");
    wait_for_all();
    expect(sum_on(comm) != MPI_SUCCESS, "the next call did not fail");
    expect(MPI_Bcast(&value, 1, MPI_INT, 2, comm) != MPI_SUCCESS && handled_errors() > 0 &&
               value == job.rank,
           "got %d", value);
    MPI_Comm_free(&comm);
}

/* As when a batch system suspends the job, and this rank is the last to run again. */
BEHAVIOUR(time_in_suspension_does_not_count)
{
    int waiter = getpid();
    PMPI_Bcast(&waiter, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (job.rank == CULPRIT) {
        sleep_microseconds(100000);
        kill(waiter, SIGSTOP);
        sleep_microseconds(2200000);
        kill(waiter, SIGCONT);
        sleep_microseconds(100000);
    }
    expect(sum_on(MPI_COMM_WORLD) == MPI_SUCCESS, "the call failed");
}

/* With TEST_OUTLIVE. */
BEHAVIOUR(a_rank_stalls_in_finalize)
{
    MPI_Finalize();
}

BEHAVIOUR(a_rank_stalls_as_handles_travel)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, KIB);
    wait_for_all();
    if (job.rank == CULPRIT)
        setenv("TEST_STALL_IN", "PMPI_Isend", 1);
    trial_run(&trial);
}

/* Whichever rank comes first. */
BEHAVIOUR(a_rank_stalls_in_hwloc)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 2 * MIB);
    trial.count = 2 * MIB / sizeof(float);
    setenv("TEST_STALL_IN", "hwloc_topology_load", 1);
    trial_run(&trial);
}
