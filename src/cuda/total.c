/* Totals one GPU buffer: by a kernel, or else piece by piece on the host. */
#include "src/cuda/launch.h"
#include "src/cuda/state.h"
#include "src/simd/simd.h"

static bool total_on_host(const struct gpu_buffer *buffer, enum fold_type type,
                          enum fold_total total, size_t count, double *result)
{
    *result = fold_total_identity(total);
    for (size_t index = 0; gpu_piece_of(type, count, index).count > 0; index++) {
        struct range piece = gpu_piece_of(type, count, index);
        const void *copy = gpu_buffer_read(buffer, type, piece);
        if (copy == NULL)
            return false;
        const double both[] = {*result, simd_total(type, total, piece.count, copy)};
        *result = simd_join_totals(total, LENGTH_OF(both), both);
    }
    return true;
}

bool gpu_buffer_total(const struct gpu_buffer *buffer, enum fold_type type, enum fold_total total,
                      size_t count, double *result, bool *by_kernel)
{
    CUresult outcome = GATE_WITHDRAWN;
    size_t blocks = 0;
    if (plan_scans_on_gpu(gpu_buffer_inputs(buffer), count * fold_traits(type)->size)) {
        context_enter(buffer->context);
        outcome = launch_total(buffer, type, total, count, &blocks);
        context_leave();
    }
    *by_kernel = outcome != GATE_WITHDRAWN;
    if (!*by_kernel)
        return total_on_host(buffer, type, total, count, result);
    if (outcome == CUDA_SUCCESS)
        *result = simd_join_totals(total, blocks, (const double *)buffer->stream_set->bounce);
    return driver_succeeds(outcome, "the total's CUDA kernel");
}
