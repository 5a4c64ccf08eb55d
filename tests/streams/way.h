/* Which way a call on a stream must take. Valid as C and as CUDA C++. */
#ifndef ALLFOLD_TESTS_STREAMS_WAY_H
#define ALLFOLD_TESTS_STREAMS_WAY_H

#include "mpi/allfold.h"

#include <stdbool.h>
#include <stddef.h>

enum collective { ALLREDUCE, REDUCE_SCATTER, ALLGATHER, BCAST, COLLECTIVES };

/* For a communicator of `ranks`, once all of the job's have made a call: whether each has a GPU, or
 * the driver says that they are under MPS. */
bool run_at_once(int ranks);

/* The job's algorithm, if it names one. `mappable` is said of all ranks' buffers. */
const char *algorithm_for(int ranks, size_t block_bytes, bool mappable);

/* Calls the collective's function with those of the arguments that it takes. */
int enqueue(enum collective collective, const void *send, void *receive, MPI_Count count,
            allfold_type type, allfold_op op, int root, MPI_Comm comm, void *stream);

#endif
