/* Moves elements within one GPU buffer, for a reduce-scatter in place. */
#include "src/cuda/gpu.h"
#include "src/cuda/launch.h"

/* In steps that do not overlap themselves; the stream keeps them in order. By a kernel, since the
 * driver's copy needs a multiprocessor too, and cannot be taken back. */
static CUresult move_on_device(const struct gpu_buffer *buffer, enum fold_type type,
                               struct range range)
{
    size_t size = fold_traits(type)->size;
    struct call step = {.type = FOLD_U8, .op = FOLD_SUM};
    context_enter(buffer->context);
    CUresult result =
        launch_load(buffer->context, &step) == REASON_NONE ? CUDA_SUCCESS : GATE_WITHDRAWN;
    for (size_t at = 0; result == CUDA_SUCCESS && at < range.count; at += range.first) {
        const CUdeviceptr to = buffer->address + at * size;
        step.count = size_min(range.first, range.count - at) * size;
        result = launch_copy(buffer, &step, to + range.first * size, 1, &to);
    }
    result = launch_await(buffer, result);
    context_leave();
    return result;
}

bool gpu_buffer_move_to_start(const struct gpu_buffer *buffer, enum fold_type type,
                              struct range range)
{
    size_t stride = GPU_PIECE_BYTES / fold_traits(type)->size;
    CUresult result = range.first >= stride && !fold_type_is_padded(type)
                          ? move_on_device(buffer, type, range)
                          : GATE_WITHDRAWN;
    if (result != GATE_WITHDRAWN)
        return driver_succeeds(result, "a copy on the GPU");
    struct gpu_buffer from = *buffer;
    from.address += range.first * fold_traits(type)->size;
    return copy_via_host(&from, buffer, type, range.count);
}
