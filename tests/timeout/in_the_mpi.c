/* Ranks that stay away from a collective that goes to the MPI, and programs that only look like
 * that. cases.sh holds what the messages must say. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/mpi/harness.h"
#include "tests/timeout/culprit.h"

/* The harmless ones take two ranks, and a timeout of 2 s. */
enum { MOST_RANKS = 8, LONGER_THAN_THE_TIMEOUT_US = 3000000 };

__attribute__((noinline)) static void stay_away(void)
{
    sleep(LONGEST_STALL_S);
    give_up("hung");
}

static void gather_on(MPI_Comm comm, int root)
{
    MPI_Gather(&job.rank, 1, MPI_INT, (int[MOST_RANKS]){0}, 1, MPI_INT, root, comm);
}

static void swap_on(MPI_Comm comm)
{
    MPI_Alltoall((int[MOST_RANKS]){0}, 1, MPI_INT, (int[MOST_RANKS]){0}, 1, MPI_INT, comm);
}

/* Those that have come and gone are not missing, though they have made other calls since. */
BEHAVIOUR(a_rank_misses_a_gather)
{
    const MPI_Comm comm = duplicate("gathering");
    MPI_Comm others = MPI_COMM_NULL;
    PMPI_Comm_split(comm, job.rank > CULPRIT, 0, &others);
    swap_on(comm);
    if (job.rank == CULPRIT)
        stay_away();
    gather_on(comm, 0);
    swap_on(others);
    stay_away();
}

BEHAVIOUR(a_rank_computes_for_ever)
{
    for (volatile bool stays = job.rank == CULPRIT; stays;)
        continue;
    swap_on(MPI_COMM_WORLD);
}

BEHAVIOUR(a_rank_is_stopped)
{
    if (job.rank == CULPRIT)
        raise(SIGSTOP);
    swap_on(MPI_COMM_WORLD);
}

BEHAVIOUR(a_rank_finalizes_early)
{
    if (job.rank != CULPRIT)
        swap_on(MPI_COMM_WORLD);
    MPI_Finalize();
    stay_away();
}

BEHAVIOUR(ranks_call_different_collectives)
{
    if (job.rank == CULPRIT)
        MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    else
        swap_on(MPI_COMM_WORLD);
    stay_away();
}

BEHAVIOUR(ranks_take_different_communicators)
{
    const MPI_Comm comms[] = {duplicate("one"), duplicate("other")};
    swap_on(comms[job.rank == CULPRIT]);
}

BEHAVIOUR(ranks_take_each_other_for_the_root)
{
    MPI_Scatter(NULL, 1, MPI_INT, &(int){0}, 1, MPI_INT, 1 - job.rank, MPI_COMM_WORLD);
}

BEHAVIOUR(a_rank_misses_a_sum)
{
    if (job.rank == CULPRIT)
        stay_away();
    MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* Between that rank and the others. */
static void swap_between_groups(int loner, const char *name)
{
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm between = MPI_COMM_NULL;
    PMPI_Comm_split(MPI_COMM_WORLD, job.rank == loner, 0, &half);
    PMPI_Intercomm_create(half, 0, MPI_COMM_WORLD, job.rank == loner ? 0 : loner, 0, &between);
    PMPI_Comm_set_name(between, name);
    if (job.rank == CULPRIT)
        stay_away();
    swap_on(between);
}

BEHAVIOUR(the_other_group_stays_away)
{
    swap_between_groups(CULPRIT, "between");
}

BEHAVIOUR(a_rank_of_one_group_stays_away)
{
    swap_between_groups(2, "");
}

static void *swap_for_ever(void *comm)
{
    for (;;) {
        swap_on(*(MPI_Comm *)comm);
        sleep_microseconds(20000);
    }
    return NULL;
}

BEHAVIOUR(a_rank_is_missing_beside_a_busy_thread)
{
    MPI_Comm busy = duplicate("busy");
    pthread_t thread;
    require_threads();
    pthread_create(&thread, NULL, swap_for_ever, &busy);
    sleep_microseconds(200000);
    if (job.rank == CULPRIT)
        stay_away();
    swap_on(MPI_COMM_WORLD);
}

/* With the communicator gone, and beside a message that never comes. */
BEHAVIOUR(a_rank_misses_a_nonblocking_barrier)
{
    MPI_Comm comm = duplicate("freed");
    MPI_Request requests[2];
    if (job.rank == CULPRIT)
        stay_away();
    MPI_Irecv(NULL, 0, MPI_INT, CULPRIT, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Ibarrier(comm, &requests[1]);
#ifndef OPEN_MPI /* which would go on using it */
    if (getenv("TEST_FREES") != NULL)
        MPI_Comm_free(&comm);
#endif
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

/* The sum is the communicator's first call, and so goes to the MPI. */
BEHAVIOUR(a_rank_misses_all_of_several_requests)
{
    const MPI_Comm comm = duplicate("new");
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    int values[2] = {0};
    if (job.rank == CULPRIT)
        stay_away();
    MPI_Iallreduce(MPI_IN_PLACE, &values[0], 1, MPI_INT, MPI_SUM, comm, &requests[0]);
    requests[1] = MPI_REQUEST_NULL;
    MPI_Ibcast(&values[1], 1, MPI_INT, CULPRIT, comm, &requests[2]);
    MPI_Waitany(3, requests, &(int){0}, MPI_STATUS_IGNORE);
}

static MPI_Request persistent_barrier(void)
{
    int (*init)(MPI_Comm, MPI_Info, MPI_Request *) = dlsym(RTLD_DEFAULT, "MPI_Barrier_init");
    MPI_Request request = MPI_REQUEST_NULL;
    if (init == NULL)
        init = dlsym(RTLD_DEFAULT, "MPIX_Barrier_init");
    init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    return request;
}

BEHAVIOUR(a_rank_misses_a_second_start)
{
    MPI_Request request = persistent_barrier();
    for (int start = 0; start < 2; start++) {
        if (job.rank == CULPRIT && start == 1)
            stay_away();
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* As Yama does, if TEST_YAMA is set: no tracing until the other has named its tracer. */
static void name_permit(char *path, size_t room, long tracer)
{
    (void)snprintf(path, room, "%s/permit-%ld", getenv("TEST_YAMA"), tracer);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
long ptrace(enum __ptrace_request request, ...)
{
    char path[4096];
    va_list arguments;
    va_start(arguments, request);
    const pid_t thread = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *);
    void *data = va_arg(arguments, void *);
    va_end(arguments);
    if (getenv("TEST_YAMA") != NULL) {
        name_permit(path, sizeof path, getpid());
        if (request == PTRACE_SEIZE && unlink(path) != 0)
            return errno = EPERM, -1;
    }
    return ((__typeof__(&ptrace))dlsym(RTLD_NEXT, "ptrace"))(request, thread, address, data);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int prctl(int option, ...)
{
    char path[4096];
    long words[4];
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 0; i < LENGTH(words); i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (option == PR_SET_PTRACER && words[0] > 0 && getenv("TEST_YAMA") != NULL) {
        name_permit(path, sizeof path, words[0]);
        (void)symlink("granted", path);
    }
    return (int)syscall(SYS_prctl, option, words[0], words[1], words[2], words[3]);
}

static atomic_int signals_taken;

static void take_signal(int signal)
{
    (void)signal;
    signals_taken++;
}

/* Its peers time out and read its stack, while it sleeps with a handler for every signal. */
BEHAVIOUR(a_look_at_a_rank_does_not_disturb_it)
{
    const MPI_Comm comm = duplicate("looked at");
    struct sigaction before[NSIG];
    MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, comm);
    if (job.rank == CULPRIT) {
        for (int signal = 1; signal < NSIG; signal++)
            (void)sigaction(signal, &(struct sigaction){.sa_handler = take_signal},
                            &before[signal]);
        expect(sleep(4) == 0 && signals_taken == 0, "the sleep was cut short by %d signals",
               signals_taken);
        for (int signal = 1; signal < NSIG; signal++)
            (void)sigaction(signal, &before[signal], NULL);
    }
    expect(MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, comm) != MPI_SUCCESS &&
               handled_errors() == 1,
           "the call should time out");
    wait_for_all();
    expect(waitpid(-1, NULL, WNOHANG | __WALL) == -1, "a traced rank is left as a child");
}

/* Together they take longer than the timeout, but no wait does. */
BEHAVIOUR(slow_ranks_are_waited_for)
{
    for (int call = 0; call < 4; call++) {
        int all[MOST_RANKS] = {job.rank, job.rank};
        sleep_microseconds(job.rank == call % job.ranks ? LONGER_THAN_THE_TIMEOUT_US / 4 : 0);
        MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
        expect(all[0] == 0 && all[1] == 1, "call %d is wrong", call);
    }
}

BEHAVIOUR(a_request_may_be_old_and_tested_for_long)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int value = job.rank == CULPRIT ? 7 : 0;
    const double start = PMPI_Wtime();
    if (job.rank == CULPRIT)
        sleep_microseconds(LONGER_THAN_THE_TIMEOUT_US);
    MPI_Ibcast(&value, 1, MPI_INT, CULPRIT, MPI_COMM_WORLD, &request);
    while (1e6 * (PMPI_Wtime() - start) < 0.9 * LONGER_THAN_THE_TIMEOUT_US) {
        MPI_Test(&request, &(int){0}, MPI_STATUS_IGNORE);
        sleep_microseconds(10000);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(value == 7, "the value is %d", value);
}

/* As a server does, for work or the end. Then a message is late beside a barrier that is over, and
 * its request may have the barrier's handle. */
BEHAVIOUR(a_wait_for_a_message_has_no_deadline)
{
    MPI_Request requests[2];
    int index = 0;
    for (int round = 0; round < 2; round++) {
        if (job.rank == CULPRIT) {
            if (round == 1)
                MPI_Ibarrier(MPI_COMM_WORLD, &requests[0]);
            if (round == 1)
                MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
            sleep_microseconds(LONGER_THAN_THE_TIMEOUT_US);
            if (round == 0)
                MPI_Ibarrier(MPI_COMM_WORLD, &requests[0]);
            MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
            MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
            continue;
        }
        MPI_Irecv(NULL, 0, MPI_INT, CULPRIT, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Ibarrier(MPI_COMM_WORLD, &requests[1]);
        if (round == 0)
            MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        expect(MPI_Waitall(2, requests, (MPI_Status[2]){0}) == MPI_SUCCESS, "the wait fails");
    }
}

/* Both barriers are over before the first wait. The peer starts one again only after the second. */
BEHAVIOUR(a_wait_for_any_finds_a_request_that_is_long_over)
{
    MPI_Request requests[] = {persistent_barrier(), persistent_barrier()};
    int first = 0;
    int second = 0;
    MPI_Start(&requests[0]);
    MPI_Start(&requests[1]);
    for (size_t i = 0; i < LENGTH(requests); i++)
        for (int is_over = 0; !is_over;)
            PMPI_Request_get_status(requests[i], &is_over, MPI_STATUS_IGNORE);
    if (job.rank == CULPRIT) {
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
        MPI_Recv(&first, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Start(&requests[first]);
    } else {
        MPI_Waitany(2, requests, &first, MPI_STATUS_IGNORE);
        MPI_Start(&requests[first]);
        MPI_Waitany(2, requests, &second, MPI_STATUS_IGNORE);
        expect(second == 1 - first, "the waits give %d and %d", first, second);
        MPI_Send(&first, 1, MPI_INT, CULPRIT, 0, MPI_COMM_WORLD);
    }
    MPI_Wait(&requests[first], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

enum { THREADS = 4, CALLS = 30 };

static void *swap_and_wait(void *comm)
{
    for (int call = 0; call < CALLS; call++) {
        int all[MOST_RANKS] = {0};
        int value = job.rank == 0 ? call : -1;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Ibcast(&value, 1, MPI_INT, 0, *(MPI_Comm *)comm, &request);
        MPI_Gather(&call, 1, MPI_INT, all, 1, MPI_INT, 0, *(MPI_Comm *)comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(value == call && (job.rank != 0 || all[job.ranks - 1] == call), "call %d is wrong",
               call);
    }
    return NULL;
}

BEHAVIOUR(threads_are_watched_side_by_side)
{
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];
    require_threads();
    for (int i = 0; i < THREADS; i++)
        comms[i] = duplicate("");
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, swap_and_wait, &comms[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}
