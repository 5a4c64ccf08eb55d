/* What this rank's MPI does with GPU memory. Both come after MPI_Init. */
#ifndef ALLFOLD_MPI_NET_MPI_GPUS_H
#define ALLFOLD_MPI_NET_MPI_GPUS_H

#include "src/plan/plan.h"

/* Whether it says that it is CUDA-aware. */
bool mpi_gpus_are_taken(void);

enum mpi_gpus mpi_gpus_find(void);

#endif
