/* A communicator's topology, as its neighbourhood collectives see it. */
#ifndef ALLFOLD_MPI_NEIGHBOURS_H
#define ALLFOLD_MPI_NEIGHBOURS_H

#include "mpi/pmpi.h"

/* How many a rank sends to. On a grid, two in each dimension. 0 without a topology, which the MPI
 * rejects. */
int neighbours_count(MPI_Comm comm);

/* Those, for the caller to free. NULL if none can be MPI_PROC_NULL, or if memory runs out. */
int *neighbours_list(MPI_Comm comm, int count);

#endif
