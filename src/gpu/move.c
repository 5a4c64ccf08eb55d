/* Moves elements within one GPU buffer, for a reduce-scatter in place. */
#include "src/gpu/context.h"
#include "src/gpu/copy.h"

/* In steps that do not overlap themselves; the stream keeps them in order. */
static bool move_on_device(const struct gpu_buffer *buffer, size_t distance, size_t bytes)
{
    CUresult result = CUDA_SUCCESS;
    context_enter(buffer->context);
    for (size_t at = 0; result == CUDA_SUCCESS && at < bytes; at += distance)
        result = driver.cuMemcpyAsync(buffer->address + at, buffer->address + at + distance,
                                      size_min(distance, bytes - at), buffer->kit->stream);
    return copy_finish(buffer, result, "a copy on the GPU");
}

bool gpu_buffer_move_to_start(const struct gpu_buffer *buffer, enum fold_type type,
                              struct range range)
{
    size_t size = fold_traits(type)->size;
    size_t stride = GPU_PIECE_BYTES / size;
    if (range.first >= stride && !fold_type_is_padded(type))
        return move_on_device(buffer, range.first * size, range.count * size);
    for (size_t index = 0; range_part(range, stride, index).count > 0; index++) {
        struct range piece = range_part(range, stride, index);
        void *elements = gpu_buffer_read(buffer, type, piece);
        piece.first -= range.first;
        if (elements == NULL || !gpu_buffer_write(buffer, type, piece, elements))
            return false;
    }
    return true;
}
