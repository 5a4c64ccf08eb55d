/* Wrong programs, on three ranks. cases.sh checks the messages. */
#include "tests/moves/moves.h"

#include <string.h>

static char data[64 * KIB], all[3 * 64 * KIB];

static void expect_failure(int error, bool fails, MPI_Comm comm)
{
    expect((error != MPI_SUCCESS) == fails && handled_errors() == fails, "the error is %d", error);
    wait_for_all();
    bcast_checked(0, 8, 1, comm, "ring");
}

BEHAVIOUR(mismatches_are_named)
{
    MPI_Comm comm = used_duplicate("wrong");
    const bool is_odd = job.rank == 2;
    expect_failure(MPI_Bcast(data, is_odd ? 10 : 1000, MPI_BYTE, 0, comm), is_odd, comm);
    expect_failure(MPI_Bcast(data, is_odd ? 10 : 50000, MPI_BYTE, 0, comm), true, comm);
    expect_failure(MPI_Bcast(data, 4, MPI_BYTE, is_odd ? 1 : 0, comm), is_odd, comm);
    expect_failure(is_odd ? MPI_Barrier(comm) : MPI_Bcast(data, 4, MPI_BYTE, 0, comm), is_odd,
                   comm);
    expect_failure(is_odd ? MPI_Barrier(comm) : MPI_Bcast(data, 4, MPI_BYTE, 2, comm), true, comm);
    expect_failure(is_odd ? MPI_Barrier(comm)
                          : MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, comm),
                   true, comm);
    const int count = is_odd ? 3 : 2;
    expect_failure(MPI_Allgather(data, count, MPI_INT, all, count, MPI_INT, comm), true, comm);
    expect_failure(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, all, (int[]){count, 5 - count, 1},
                                  (int[]){0, 3, 6}, MPI_INT, comm),
                   true, comm);
    MPI_Comm_free(&comm);
}

/* As in programs that send a string into a buffer of the greatest length. */
BEHAVIOUR(a_root_may_send_less_than_the_others_expect)
{
    const int sizes[] = {5, 1500, 40000};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        memset(data, job.rank == 0, sizeof(data));
        const int error = MPI_Bcast(data, job.rank == 0 ? sizes[i] : (int)sizeof(data), MPI_CHAR, 0,
                                    MPI_COMM_WORLD);
        expect(error == MPI_SUCCESS &&
                   (job.rank == 0 || strnlen(data, sizeof(data)) == (size_t)sizes[i]),
               "%d bytes: error %d", sizes[i], error);
    }
}

/* As in programs whose root alone tests whether there is anything to send. */
BEHAVIOUR(some_ranks_may_leave_out_an_empty_call)
{
    const int zeros[3] = {0};
    MPI_Comm comm = MPI_COMM_NULL;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (unsigned call = 0; call < 2; call++) {
        if (job.rank != 0)
            expect(MPI_Bcast(data, 0, MPI_INT, 0, comm) == MPI_SUCCESS &&
                       MPI_Allgather(data, 0, MPI_INT, all, 0, MPI_INT, comm) == MPI_SUCCESS &&
                       MPI_Allgatherv(data, 0, MPI_INT, all, zeros, zeros, MPI_INT, comm) ==
                           MPI_SUCCESS,
                   "an empty call failed");
        unsigned value = job.rank == 0 ? call + 1 : 0;
        expect(MPI_Bcast(&value, 1, MPI_UNSIGNED, 0, comm) == MPI_SUCCESS && value == call + 1 &&
                   strstr(job.route, move_route()) != NULL,
               "the broadcast has brought %u, on %s", value, move_route());
        expect(MPI_Barrier(comm) == MPI_SUCCESS, "the barrier failed");
    }
    MPI_Comm_free(&comm);
}

static void expect_the_mpis(int error, int of_the_mpi)
{
    int classes[2];
    PMPI_Error_class(error, &classes[0]);
    PMPI_Error_class(of_the_mpi, &classes[1]);
    expect(error != MPI_SUCCESS && classes[0] == classes[1] && handled_errors() == 2,
           "the class is %d, and the MPI's %d", classes[0], classes[1]);
    bcast_checked(0, 8, 1, MPI_COMM_WORLD, "ring");
}

#define EXPECT_THE_MPIS(name, ...)                           \
    expect_the_mpis(MPI_##name(__VA_ARGS__, MPI_COMM_WORLD), \
                    PMPI_##name(__VA_ARGS__, MPI_COMM_WORLD))

BEHAVIOUR(invalid_arguments_get_the_mpis_error)
{
    MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
    PMPI_Type_contiguous(2, MPI_INT, &uncommitted);
    EXPECT_THE_MPIS(Bcast, data, -1, MPI_INT, 0);
    EXPECT_THE_MPIS(Bcast, data, 1, MPI_INT, job.ranks);
    EXPECT_THE_MPIS(Bcast, data, 1, MPI_DATATYPE_NULL, 0);
    EXPECT_THE_MPIS(Bcast, data, 1, uncommitted, 0);
    EXPECT_THE_MPIS(Allgather, data, -1, MPI_INT, all, 1, MPI_INT);
    EXPECT_THE_MPIS(Allgather, data, 1, MPI_INT, all, -1, MPI_INT);
    EXPECT_THE_MPIS(Allgather, data, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT);
    PMPI_Type_free(&uncommitted);
}

BEHAVIOUR(an_intercommunicator_goes_to_the_mpi)
{
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;
    const bool is_first = job.rank == 0;
    PMPI_Comm_split(MPI_COMM_WORLD, is_first, 0, &half);
    PMPI_Intercomm_create(half, 0, MPI_COMM_WORLD, is_first, 0, &inter);
    int value = is_first ? 5 : 0;
    const int error = MPI_Bcast(&value, 1, MPI_INT, is_first ? MPI_ROOT : 0, inter);
    expect(error == MPI_SUCCESS && value == 5 && strstr(move_detail(), "intercommunicator") != NULL,
           "error %d, value %d: %s", error, value, move_detail());
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}
