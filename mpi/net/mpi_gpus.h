/* What this rank's MPI does with GPU memory. All come after MPI_Init. */
#ifndef ALLFOLD_MPI_NET_MPI_GPUS_H
#define ALLFOLD_MPI_NET_MPI_GPUS_H

#include "src/plan/plan.h"

/* An MPI that cannot be asked counts as unaware, which costs at most some speed. Open MPI 4 answers
 * for its build, even if the support is turned off. `find` looks up one of the MPI's symbols. */
static inline bool mpi_says_cuda_aware(void *(*find)(const char *name))
{
    int (*query)(void) = (int (*)(void))find("MPIX_Query_cuda_support");
    const bool *turned_on = find("opal_cuda_support");
    return query != NULL && (turned_on == NULL || *turned_on) && query() != 0;
}

/* That, of the MPI which this back end serves. */
bool mpi_gpus_are_taken(void);

enum mpi_gpus mpi_gpus_find(void);

#endif
