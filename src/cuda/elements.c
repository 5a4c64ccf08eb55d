/* Scans, scales and moves the elements of one buffer: by a kernel, or else piece by piece on the
 * host. */
#include "src/cuda/launch.h"
#include "src/cuda/state.h"
#include "src/simd/simd.h"

static bool is_worth_a_kernel(const struct gpu_buffer *buffer, enum fold_type type, size_t count)
{
    return buffer->context != NULL &&
           plan_scans_on_gpu(gpu_buffer_inputs(buffer), count * fold_traits(type)->size);
}

bool gpu_buffer_scan(const struct gpu_buffer *buffer, enum fold_type type, enum fold_check check,
                     size_t count, struct finding *finding, bool *by_kernel)
{
    CUresult result = is_worth_a_kernel(buffer, type, count)
                          ? launch_scan(buffer, type, check, count, finding)
                          : GATE_WITHDRAWN;
    *by_kernel = result != GATE_WITHDRAWN;
    if (*by_kernel)
        return driver_succeeds(result, "the check's CUDA kernel");
    if (buffer->context == NULL) {
        *finding = simd_scan(type, check, count, gpu_buffer_on_host(buffer, 0));
        return true;
    }
    *finding = (struct finding){0};
    for (size_t index = 0; gpu_piece_of(type, count, index).count > 0; index++) {
        struct range piece = gpu_piece_of(type, count, index);
        const void *copy = gpu_buffer_read(buffer, type, piece);
        if (copy == NULL)
            return false;
        finding_add(finding, piece.first, simd_scan(type, check, piece.count, copy));
    }
    return true;
}

bool gpu_buffer_scale(const struct gpu_buffer *buffer, const struct call *call)
{
    const CUdeviceptr address = buffer->address;
    if (is_worth_a_kernel(buffer, call->type, call->count) &&
        launch_load(buffer->context, call) == REASON_NONE) {
        context_enter(buffer->context);
        unsigned flags = launch_fold(buffer, call, 1, &address, &address);
        context_leave();
        if (flags != LAUNCH_WITHDRAWN)
            return flags == 0;
    }
    for (size_t index = 0; gpu_piece_of(call->type, call->count, index).count > 0; index++) {
        struct range piece = gpu_piece_of(call->type, call->count, index);
        void *copy = gpu_buffer_read(buffer, call->type, piece);
        if (copy == NULL)
            return false;
        simd_scale(call->type, call->scaling, piece.count, copy, copy);
        if (!gpu_buffer_write(buffer, call->type, piece, copy))
            return false;
    }
    return true;
}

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
