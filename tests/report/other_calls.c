/* More calls that check.py knows: those that fold nothing, and those for ALLFOLD_COMPARE. */
#include "tests/mpi/harness.h"

#include <dlfcn.h>

enum { ROOM = 256, LATE_ROUNDS = 8, LATE_MICROSECONDS = 20000 };

static MPI_Count statistic(const char *name)
{
    int (*ask)(const char *, MPI_Count *) =
        (int (*)(const char *, MPI_Count *))dlsym(RTLD_DEFAULT, "allfold_statistic");
    MPI_Count value = -1;
    ask(name, &value);
    return value;
}

/* Among 3 ranks. What MPI calls insignificant is invalid. */
BEHAVIOUR(unfolded_calls)
{
    const MPI_Comm world = MPI_COMM_WORLD;
    const bool is_root = job.rank == 1;
    const int counts[] = {1, 2, 3};
    const int places[] = {0, 16, 32};
    int in[ROOM] = {0};
    int out[ROOM] = {0};
    MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world);
    const MPI_Count before = statistic("calls");

    MPI_Barrier(world);
    MPI_Bcast(in, 5, MPI_INT, 1, world);
    MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, out, 2, MPI_INT, world);
    MPI_Allgatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, out, counts, places, MPI_INT, world);
    MPI_Gather(in, 3, MPI_SHORT, out, is_root ? 3 : -1, is_root ? MPI_SHORT : MPI_DATATYPE_NULL, 1,
               world);
    MPI_Scatterv(in, is_root ? counts : NULL, is_root ? places : NULL, MPI_INT,
                 is_root ? MPI_IN_PLACE : out, is_root ? -1 : counts[job.rank], MPI_INT, 1, world);
    for (int call = 0; call < 7; call++)
        MPI_Alltoall(in, 2, MPI_DOUBLE, out, 2, MPI_DOUBLE, world);

    const MPI_Datatype sent[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
    const MPI_Datatype got[] = {sent[job.rank], sent[job.rank], sent[job.rank]};
    const int ones[] = {1, 1, 1};
    MPI_Alltoallw(in, ones, places, sent, out, ones, places, got, world);

    MPI_Comm ring = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Cart_create(world, 1, &job.ranks, ones, 0, &ring);
    MPI_Ineighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&ring);

    expect(statistic("calls") == before && statistic("calls.mpi") == 0 && took("host"),
           "other collectives pass for reductions");
}

static void keep(void *in, void *inout, int *count, MPI_Datatype *datatype)
{
    (void)in, (void)inout, (void)count, (void)datatype;
}

/* Only the last rank makes the first call. */
BEHAVIOUR(reductions_for_the_mpi)
{
    int values[4] = {0};
    MPI_Datatype pair = MPI_DATATYPE_NULL;
    MPI_Op op = MPI_OP_NULL;
    if (job.rank == job.ranks - 1)
        MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_FLOAT, MPI_MAX, MPI_COMM_SELF);
    MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Op_create(keep, 1, &op);
    MPI_Allreduce(MPI_IN_PLACE, values, 2, pair, op, MPI_COMM_WORLD);
    expect(took("mpi"), "Allfold has made the call");
    MPI_Op_free(&op);
    MPI_Type_free(&pair);
}

/* Among 3 ranks. */
BEHAVIOUR(sums_in_parts)
{
    const int in[] = {1, 1, 1, 1, 1, 1, 1};
    int out[2][LENGTH(in)] = {{0}};
    MPI_Reduce_scatter_block(in, out[0], 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Reduce_scatter(in, out[1], (const int[]){1, 2, 4}, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(out[0][0] == 3 && out[1][0] == 3, "the sums are %d and %d", out[0][0], out[1][0]);
}

static void sum(MPI_Comm comm, int count, int round)
{
    int values[ROOM];
    for (int i = 0; i < count; i++)
        values[i] = job.rank + round + i;
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm);
    for (int i = 0; i < count; i++)
        expect(values[i] == job.ranks * (job.ranks - 1) / 2 + job.ranks * (round + i),
               "element %d of the sum in round %d is %d", i, round, values[i]);
}

BEHAVIOUR(sums_of_two_sizes)
{
    for (int round = 0; round < 40; round++) {
        sum(MPI_COMM_WORLD, 1, round);
        sum(MPI_COMM_WORLD, ROOM, round);
    }
    MPI_Scan(MPI_IN_PLACE, &(int){1}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

BEHAVIOUR(one_sum_for_each_communicator)
{
    for (int round = 0; round < 40; round++) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        sum(comm, 1, round);
        MPI_Comm_free(&comm);
    }
}

/* Open MPI lets a root send less than the others expect. */
#ifdef OPEN_MPI
enum { BCAST_EXPECTED = 32 };
#else
enum { BCAST_EXPECTED = 1 };
#endif

/* Ranks count in different units, and a request is pending. */
BEHAVIOUR(moves_in_unlike_terms)
{
    MPI_Datatype row = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(32, MPI_INT, &row);
    MPI_Type_commit(&row);
    const int count = job.rank == 0 ? 1 : 32;
    const MPI_Datatype type = job.rank == 0 ? row : MPI_INT;
    for (int round = 0; round < 12; round++) {
        int values[ROOM] = {0};
        int ranks = 1;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Iallreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        values[0] = job.rank == 0 ? round + 1 : 0;
        MPI_Bcast(values, job.rank == 0 ? 1 : BCAST_EXPECTED, MPI_INT, 0, MPI_COMM_WORLD);
        expect(values[0] == round + 1, "the broadcast has brought %d", values[0]);
        values[32 * job.rank + 31] = round + job.rank;
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values, count, type, MPI_COMM_WORLD);
        for (int rank = 0; rank < job.ranks; rank++)
            expect(values[32 * rank + 31] == round + rank, "the block of rank %d is wrong", rank);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(ranks == job.ranks, "the sum is %d", ranks);
    }
    MPI_Type_free(&row);
}

static void dawdle(void)
{
    if (job.rank == 1)
        sleep_microseconds(LATE_MICROSECONDS);
}

/* Nobody need wait for rank 1 in the last two. */
BEHAVIOUR(one_rank_dawdles)
{
    for (int round = 0; round < LATE_ROUNDS; round++) {
        int value = 1;
        dawdle();
        sum(MPI_COMM_WORLD, 1, round);
        dawdle();
        MPI_Reduce(&round, &value, 1, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
        dawdle();
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
}
