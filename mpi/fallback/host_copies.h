/* Host copies that stand in for one rank's GPU buffers in a reduction that goes to the MPI:
 *
 *     struct staged staged;
 *     enum status status = staged_open(&(struct staged_call){...}, &staged);
 *     if (status != STATUS_OK)
 *         return error_raise(comm, status);
 *     return staged_finish(&staged, call->forward(call, staged.sendbuf, staged.recvbuf), comm);
 *
 * No other rank is needed. What the MPI will reject reaches it in a form that it still rejects. */
#ifndef ALLFOLD_MPI_FALLBACK_HOST_COPIES_H
#define ALLFOLD_MPI_FALLBACK_HOST_COPIES_H

#include "mpi/fallback/datatype_layout.h"

/* A buffer that is not significant on this rank has a count of 0. */
struct staged_call {
    const void *sendbuf; /* if MPI_IN_PLACE, `send_count` elements are read from `recvbuf` */
    void *recvbuf;
    MPI_Count send_count;
    MPI_Count receive_count;
    MPI_Datatype datatype;
    MPI_Comm comm;      /* whose handler gets the MPI's errors */
    bool updates;       /* `recvbuf` is an input too, as in MPI_Reduce_local */
    bool even_if_aware; /* a CUDA-aware Open MPI takes GPU memory for the host's here */
};

struct host_copy {
    void *allocation; /* NULL if there is no copy */
    char *start;      /* stands for the address of `buffer` */
    struct gpu_buffer buffer;
};

struct staged {
    /* What to give the MPI. */
    const void *sendbuf;
    void *recvbuf;

    struct host_copy send;
    struct host_copy receive;
    struct footprint result;
};

/* After MPI_Init: asks the MPI whether it is CUDA-aware. */
void staged_start(void);

/* After a failure there is nothing to finish. */
enum status staged_open(const struct staged_call *call, struct staged *staged);

static inline bool staged_any(const struct staged *staged)
{
    return staged->send.allocation != NULL || staged->receive.allocation != NULL;
}

/* The path to report, given why the call goes to the MPI. Only before the copies are freed. */
static inline enum path staged_path(const struct staged *staged, enum path reason)
{
    return staged_any(staged) ? path_staged(reason) : reason;
}

/* Takes and returns the call's error code. After success it writes the result to the GPU. Frees the
 * copies. */
int staged_finish(struct staged *staged, int error, MPI_Comm comm);

/* Its three steps. The first is the last to use the datatype, which the MPI must have accepted. */
enum status staged_survey(struct staged *staged);
enum status staged_upload(struct staged *staged);
void staged_free(struct staged *staged);

#endif
