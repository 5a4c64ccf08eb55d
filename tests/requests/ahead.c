/* A profiler of one function, which goes straight to the MPI. */
#include <mpi.h>

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    return PMPI_Wait(request, status);
}
