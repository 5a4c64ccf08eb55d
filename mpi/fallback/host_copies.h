/* Host copies that stand in for one rank's GPU buffers in a call that goes to the MPI. No
 * other rank is needed. What the MPI will reject reaches it in a form that it still rejects.
 *
 * A derived datatype is copied by its true extent, which must lie in one allocation. A copy that
 * fails is an error on this rank alone. */
#ifndef ALLFOLD_MPI_FALLBACK_HOST_COPIES_H
#define ALLFOLD_MPI_FALLBACK_HOST_COPIES_H

#include "mpi/describe.h"
#include "mpi/fallback/datatype_layout.h"
#include "src/cuda/pointer_kind.h"

struct host_copy {
    void *allocation; /* NULL if there is no copy */
    char *start;      /* stands for the address of `buffer` */
    struct gpu_buffer buffer;
    size_t input_bytes; /* 0 unless the MPI reads it */
};

struct host_copies {
    /* What to give the MPI. */
    const void *sendbuf;
    void *recvbuf;

    struct host_copy send;
    struct host_copy receive;
    struct datatype_layout result;
    bool owns_datatype; /* the result's */
};

/* After MPI_Init: asks the MPI whether it is CUDA-aware. */
void host_copies_start(void);

/* Whether it is. */
bool host_copies_are_optional(void);

/* Starts with the call's own buffers. reduction_copies.h and move_copies.h go on from there, since
 * they know what a call reads and writes. */
void host_copies_open_none(const struct arguments *call, struct host_copies *copies);

static inline bool may_be_on_gpu(const void *data, MPI_Count count)
{
    return count > 0 && data != MPI_BOTTOM && data != MPI_IN_PLACE && !pointer_is_on_host(data);
}

/* If `*data` is on a GPU, points it at a copy. */
enum status host_copy_replace(char **data, const struct datatype_layout *elements, bool is_input,
                              struct host_copy *copy);

/* MPICH 5 returns success once a handler of the program's has run. The copy that is then taken for
 * the result must hold what the receive buffer did. */
bool mpi_may_hide_failure(MPI_Comm comm);

/* Allfold promises that, and a CUDA-aware MPI need not. A failure is left for the call to meet. */
void await_default_stream(const struct arguments *call);

/* Copies the input again, for the start of a persistent request. */
enum status host_copies_renew(struct host_copies *copies);

static inline bool host_copies_any(const struct host_copies *copies)
{
    return copies->send.allocation != NULL || copies->receive.allocation != NULL;
}

/* After the MPI's success, the first two write the result to the GPU. The first is the last to use
 * the datatype. */
enum status host_copies_survey(struct host_copies *copies);
enum status host_copies_upload(struct host_copies *copies);
void host_copies_free(struct host_copies *copies);

/* The quickest test of where two buffers lie. False says nothing. */
static inline bool are_surely_on_host(const void *one, const void *other)
{
    return drivers_are_absent() || (pointer_is_on_heap(one) && pointer_is_on_heap(other)) ||
           (pointer_is_on_host(one) && pointer_is_on_host(other));
}

#endif
