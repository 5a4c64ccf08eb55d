/* Where MPI_Reduce and the reduce-scatters of all languages and count sizes come together. */
#ifndef ALLFOLD_MPI_ENTRY_FAMILY_H
#define ALLFOLD_MPI_ENTRY_FAMILY_H

#include "mpi/entry/allreduce.h"
#include "src/base/shares.h"

#include <stdbool.h>

struct family_arguments {
    struct arguments common; /* first; `count` is that of a block, unless they are listed */
    enum delivery delivery;
    int root;
    const int *counts;
    const MPI_Count *large_counts; /* instead, if `large` */
    bool large;                    /* it comes from a _c form */
};

/* Returns MPI's error code. */
int family_enter(const struct family_arguments *arguments);

#endif
