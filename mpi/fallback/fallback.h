/* Calls on the `mpi` and `waiting` routes. A status is still to be raised; `error` gets a code that
 * has been. */
#ifndef ALLFOLD_MPI_FALLBACK_FALLBACK_H
#define ALLFOLD_MPI_FALLBACK_FALLBACK_H

#include "mpi/watch.h"

/* To the next wrapper or the MPI, on host copies of GPU buffers if it needs them. */
enum status fallback_pass_on(const struct arguments *arguments,
                             const struct description *description, struct watch *watch,
                             struct decision *decision, int *error);

/* For a call that MPI cannot say: the raw data travels over MPI, and is folded here. */
enum status fallback_own_fold(MPI_Comm comm, const struct call *call, struct decision *decision,
                              int *error);

/* For a call on a stream. In a capture, or for a handle, that is an error. */
enum status fallback_wait_for_stream(const struct arguments *arguments, struct decision *decision,
                                     int *error);

/* Raises the error for such a call with a rank's `invalid` set. */
int fallback_refuse_buffers(MPI_Comm comm);
int fallback_refuse_capture(MPI_Comm comm, enum reason reason);

/* The running one or, if there is none, one without shared memory. NULL if memory runs out. */
struct runtime *fallback_runtime(void);

#endif
