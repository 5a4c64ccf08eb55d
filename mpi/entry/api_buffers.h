/* One rank's own use of a buffer that a function of allfold.h is given, wherever it lies. */
#ifndef ALLFOLD_MPI_ENTRY_API_BUFFERS_H
#define ALLFOLD_MPI_ENTRY_API_BUFFERS_H

#include "mpi/entry/api_names.h"
#include "src/cuda/gpu.h"

static inline bool api_is_valid(const void *data, MPI_Count count)
{
    return count == 0 || (count > 0 && data != NULL && data != MPI_IN_PLACE);
}

/* As gpu_buffer_open. Without elements, it is on the host. */
enum memory api_open(const void *data, size_t count, struct gpu_buffer *buffer);

/* For the statistics. */
void api_count_read(enum memory memory, bool by_kernel, size_t bytes);

/* Between host memory and any. Returns where `place` lies: MEMORY_HOST and MEMORY_GPU say that it
 * has worked. */
enum memory api_move(const void *place, void *host, size_t bytes, bool is_read);

static inline bool api_has_moved(enum memory memory)
{
    return memory == MEMORY_HOST || memory == MEMORY_GPU;
}

#endif
