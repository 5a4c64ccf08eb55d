/* Preloaded behind Allfold, so that only the MPI's turns take at least 2 ms. */
#include <mpi.h>
#include <time.h>

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}
