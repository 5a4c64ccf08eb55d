/* Scales one GPU buffer in place: by a kernel, or else piece by piece on the host. */
#include "src/cuda/gpu.h"
#include "src/cuda/launch.h"
#include "src/cuda/state.h"
#include "src/simd/simd.h"

static bool scale_on_host(const struct gpu_buffer *buffer, const struct call *call)
{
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

bool gpu_buffer_scale(const struct gpu_buffer *buffer, const struct call *call)
{
    const CUdeviceptr address = buffer->address;
    context_enter(buffer->context);
    bool launches = plan_scans_on_gpu(gpu_buffer_inputs(buffer), call_bytes(call)) &&
                    launch_load(buffer->context, call) == REASON_NONE;
    unsigned flags = launches ? launch_fold(buffer, call, 1, &address, &address) : LAUNCH_WITHDRAWN;
    context_leave();
    return flags == LAUNCH_WITHDRAWN ? scale_on_host(buffer, call) : flags == 0;
}
