/* What the behaviours with a missing rank share. */
#ifndef ALLFOLD_TESTS_TIMEOUT_CULPRIT_H
#define ALLFOLD_TESTS_TIMEOUT_CULPRIT_H

#include <mpi.h>

enum { CULPRIT = 1, LONGEST_STALL_S = 60 };

/* Of MPI_COMM_WORLD, with the name that messages must use. */
static inline MPI_Comm duplicate(const char *name)
{
    MPI_Comm comm = MPI_COMM_NULL;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    PMPI_Comm_set_name(comm, name);
    return comm;
}

#endif
