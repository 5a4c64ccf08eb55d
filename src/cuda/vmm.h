/* Memory from cuMemCreate, which has no IPC handle. Each cuMemMap makes a piece, and the adjacent
 * pieces that hold a buffer are its segment. A segment stands for an allocation: it is exported as
 * one, with a descriptor for each piece, and peers map the pieces side by side again.
 *
 * It holds no piece beyond the buffer's, so the rest of a reservation may change during a call.
 *
 * A buffer takes the workspace instead if a piece lacks the handle type of a POSIX descriptor, or
 * lies on the host or another GPU; if its cuMemMap was not seen; or if a peer has failed to map
 * it. */
#ifndef ALLFOLD_CUDA_VMM_H
#define ALLFOLD_CUDA_VMM_H

#include "src/cuda/context.h"

/* After gpu_buffer_locate: if `bytes` of the buffer lie in pieces that can be exported, it becomes
 * `exportable`, with its segment as the allocation. For a known segment this asks no driver. */
void vmm_find_segment(struct gpu_buffer *buffer, size_t bytes);

/* 0 unless the buffer has a segment. */
uint32_t vmm_count_pieces(const struct gpu_buffer *buffer);

/* For the piece at `address`, gives its size and a descriptor, which the caller closes. */
bool vmm_export(CUdeviceptr address, uint64_t *bytes, int *fd);

/* The first pieces of a peer's segment, in order. They keep its memory taken until released. */
struct vmm_import {
    struct imported_piece {
        CUmemGenericAllocationHandle handle;
        uint64_t bytes;
    } * pieces;
    uint32_t count;
    uint64_t bytes; /* of all that were added */
};

/* The descriptor stays the caller's. */
bool vmm_import_add(struct vmm_import *import, int fd, uint64_t bytes);

/* Maps the pieces for the context's GPU; 0 on failure. The mapping needs `import` no more. */
CUdeviceptr vmm_import_map(struct gpu_context *context, const struct vmm_import *import);

/* May be repeated, and leaves `bytes`. */
void vmm_import_release(struct vmm_import *import);

#endif
