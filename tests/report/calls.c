/* Calls whose number, sizes and order of arrival check.py knows. */
#include "tests/mpi/trial.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LATE_RANK = 1, LATE_CALLS = 10, LATE_MICROSECONDS = 20000 };

static void reduce(enum trial_kind kind, size_t bytes, int calls)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, bytes);
    trial.count = bytes / sizeof(float);
    trial_share(&trial, kind);
    for (int call = 0; call < calls; call++)
        trial_run(&trial);
    trial_close(&trial);
}

BEHAVIOUR(sizes)
{
    reduce(TRIAL_ALLREDUCE, 8, 5);
    reduce(TRIAL_ALLREDUCE, 64, 3);
    reduce(TRIAL_ALLREDUCE, 68, 2);
    reduce(TRIAL_ALLREDUCE, 300 * KIB, 1);
    reduce(TRIAL_REDUCE, 16, 4);
    reduce(TRIAL_EQUAL_BLOCKS, 16 * (size_t)job.ranks, 1);
}

static void add_through_mpi(void *in, void *inout, int *count, MPI_Datatype *datatype)
{
    MPI_Reduce_local(in, inout, *count, *datatype, MPI_SUM);
}

BEHAVIOUR(nested_in_an_operator)
{
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(add_through_mpi, 1, &op);
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, op, MPI_COMM_WORLD);
    expect(sum == job.ranks, "the sum is %d", sum);
    MPI_Op_free(&op);
}

BEHAVIOUR(local_operator)
{
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(add_through_mpi, 1, &op);
    int sum = 1;
    MPI_Reduce_local(&(int){2}, &sum, 1, MPI_INT, op);
    expect(sum == 3, "the sum is %d", sum);
    MPI_Op_free(&op);
}

BEHAVIOUR(nonblocking)
{
    int sum = 1;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(sum == job.ranks, "the sum is %d", sum);
}

BEHAVIOUR(mismatch)
{
    int values[2] = {0};
    int status = MPI_Allreduce(MPI_IN_PLACE, values, job.rank == 0 ? 1 : 2, MPI_INT, MPI_SUM,
                               MPI_COMM_WORLD);
    expect(status != MPI_SUCCESS && handled_errors() == 1, "the call has not failed");
}

/* A synchronous send to a peer that has posted its receive ends once that peer drives the MPI, and
 * next it does so inside its call. */
static void await_peers_in_the_call(void)
{
    for (int rank = 0; rank < job.ranks; rank++) {
        if (rank == job.rank)
            continue;
        PMPI_Recv(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        PMPI_Ssend(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
    }
}

BEHAVIOUR(one_rank_is_late)
{
    for (int call = 0; call < LATE_CALLS; call++) {
        MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Status statuses[LENGTH(requests)];
        if (job.rank == LATE_RANK) {
            await_peers_in_the_call();
            sleep_microseconds(LATE_MICROSECONDS);
        } else {
            PMPI_Irecv(NULL, 0, MPI_INT, LATE_RANK, 0, MPI_COMM_WORLD, &requests[0]);
            PMPI_Isend(NULL, 0, MPI_INT, LATE_RANK, 0, MPI_COMM_WORLD, &requests[1]);
        }
        int sum = 1;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        expect(sum == job.ranks, "the sum is %d", sum);
        PMPI_Waitall(LENGTH(requests), requests, statuses);
    }
}

BEHAVIOUR(changes_folder)
{
    expect(chdir("/") == 0, "cannot leave the folder");
}

/* The next three make output fail in MPI_Finalize. A launcher may have had the signals ignored. */
BEHAVIOUR(limits_the_size_of_files)
{
    signal(SIGXFSZ, SIG_DFL);
    expect(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0, "cannot set the limit");
}

BEHAVIOUR(loses_its_stderr)
{
    int ends[2];
    signal(SIGPIPE, SIG_DFL);
    expect(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0,
           "cannot replace stderr");
}

BEHAVIOUR(closes_its_stdin)
{
    signal(SIGPIPE, SIG_DFL);
    expect(close(STDIN_FILENO) == 0, "cannot close stdin");
}
