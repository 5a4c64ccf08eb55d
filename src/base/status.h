/* How a step ended. An error is worded where its cause is known; callers only pass it on.
 *
 * A lack of heap memory for a communicator's state or for `exchange` fails the call on all ranks,
 * and the next tries again. Only one rank fails, and its peers may wait for it, if it has none for
 * MPI_Reduce_scatter's list, for the weights of many ranks, for a host copy, for a call of
 * allfold.h that the MPI cannot take over, or for a second new communicator after a first had
 * none. */
#ifndef ALLFOLD_BASE_STATUS_H
#define ALLFOLD_BASE_STATUS_H

enum status {
    STATUS_OK,
    STATUS_BLOCKED,      /* on all ranks: the route cannot go on, and the next must take over */
    STATUS_FLAGGED,      /* on all ranks: the checks need a closer look, and the inputs are intact;
                          * or, of a call on a stream, an earlier one has met a bad value */
    STATUS_MISMATCH,     /* the ranks passed different arguments */
    STATUS_INVALID_PEER, /* another rank has got the MPI's error for its buffers */
    STATUS_TIMEOUT,      /* a rank did not come, in this call or an earlier one */
    STATUS_DEAD_PEER,    /* in an earlier call on the GPU */
    STATUS_BAD_INPUT,    /* a check found a bad value in what a rank contributes */
    STATUS_BAD_RESULT,   /* a check found a bad value that the fold makes */
    STATUS_GPU_FAILED,
    STATUS_MPI_FAILED,
    STATUS_NO_MEMORY,
    STATUS_COUNT
};

#endif
