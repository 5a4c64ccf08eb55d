/* One of the program's buffers in a call with a user's operator, read and written as packed bytes.
 * Holes are never written, and on the host never read. */
#ifndef ALLFOLD_MPI_USERS_BUFFER_H
#define ALLFOLD_MPI_USERS_BUFFER_H

#include "mpi/users/operands.h"

struct users_buffer {
    const void *lowest; /* the first element's lowest byte */
    enum memory memory;
    struct gpu_buffer gpu;
};

/* For a GPU buffer this waits for the default stream. It needs no closing. */
void users_buffer_locate(const void *lowest, struct users_buffer *buffer);

/* Whether routes can work on it as it is. */
static inline bool users_buffer_is_packed(const struct users_buffer *buffer,
                                          const struct element *element)
{
    return element->is_dense && buffer->memory == MEMORY_HOST;
}

/* For operands_open: on a GPU, elements with holes pass through that room. */
static inline size_t users_block_bytes(const struct users_buffer *send,
                                       const struct users_buffer *receive,
                                       const struct element *element)
{
    const bool is_on_gpu = send->memory == MEMORY_GPU || receive->memory == MEMORY_GPU;
    return is_on_gpu && !element->is_dense ? GPU_PIECE_BYTES : USERS_BLOCK;
}

bool users_buffer_read(const struct users_buffer *buffer, const struct operands *operands,
                       struct range range, char *packed);
bool users_buffer_write(const struct users_buffer *buffer, const struct operands *operands,
                        struct range range, const char *packed);

#endif
