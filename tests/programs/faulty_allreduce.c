/* Preloaded in Allfold's place, to show that allfold-bench notices. It is right for some calls, and
 * then leaves the last element of rank 1 as the call before left it. */
#include <mpi.h>

enum { RIGHT_CALLS = 5 };

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    static int calls;
    int rank = 0;
    float *last = (float *)recvbuf + count - 1;
    float stale = *last;
    int status = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
    PMPI_Comm_rank(comm, &rank);
    if (++calls > RIGHT_CALLS && rank == 1)
        *last = stale;
    return status;
}

/* The next two do nothing, and the last swaps the blocks of two ranks. */
int MPI_Barrier(MPI_Comm comm)
{
    (void)comm;
    return MPI_SUCCESS;
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    (void)count;
    return PMPI_Bcast(buffer, 0, datatype, root, comm);
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    return PMPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, (int[]){recvcount, recvcount},
                           (int[]){recvcount, 0}, recvtype, comm);
}
