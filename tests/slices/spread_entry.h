/* Calls gpu_direct_alone, which the library does not export: a back end for the tests does. */
#ifndef ALLFOLD_TESTS_SPREAD_ENTRY_H
#define ALLFOLD_TESTS_SPREAD_ENTRY_H

#include "device/fold_types.h"

#include <mpi.h>

struct spread {
    void *buffer;
    size_t count;
    enum fold_type type;
    enum fold_op op;
    int owners;
    const int *owner;
    size_t stride;
};

/* After an allreduce on the communicator. False on an error. */
__attribute__((visibility("default"))) bool spread_enter(MPI_Comm comm, const struct spread *spread,
                                                         bool *done);

#endif
