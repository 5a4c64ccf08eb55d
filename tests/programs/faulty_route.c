/* Preloaded ahead of Allfold, to show what allfold-bench --check-machine makes of a fault on rank
 * 1. TEST_FAULT names it. After each large allreduce by the chain, the rank `corrupts` one element
 * amid the result, `hangs` or `crashes`. With `peer`, the MPI's own sums of 8 bytes are wrong. */
#include "mpi/allfold.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGE_COUNT = 1 << 20 };

static bool has_fault(const char *name)
{
    const char *fault = getenv("TEST_FAULT");
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 1 && fault != NULL && strcmp(fault, name) == 0;
}

static __typeof__(MPI_Allreduce) *next(const char *name)
{
    return (__typeof__(MPI_Allreduce) *)dlsym(RTLD_NEXT, name);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    const int error = next("MPI_Allreduce")(sendbuf, recvbuf, count, datatype, op, comm);
    const char *(*detail)(void) = (const char *(*)(void))dlsym(RTLD_DEFAULT, "allfold_last_detail");
    if (count < LARGE_COUNT || strcmp(detail(), "chain") != 0)
        return error;
    if (has_fault("corrupts"))
        ((float *)recvbuf)[count / 3] += 1;
    if (has_fault("crashes"))
        raise(SIGKILL);
    while (has_fault("hangs"))
        pause();
    return error;
}

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm)
{
    const int error = next("PMPI_Allreduce")(sendbuf, recvbuf, count, datatype, op, comm);
    if (datatype == MPI_FLOAT && count == 2 && has_fault("peer"))
        *(float *)recvbuf += 1;
    return error;
}
