/* Looks for bad values in a GPU buffer. */
#include "src/cuda/launch.h"
#include "src/cuda/state.h"
#include "src/simd/simd.h"

static bool scan_on_host(const struct gpu_buffer *buffer, enum fold_type type,
                         enum fold_check check, size_t count, struct finding *finding)
{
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

bool gpu_buffer_scan(const struct gpu_buffer *buffer, enum fold_type type, enum fold_check check,
                     size_t count, struct finding *finding, bool *by_kernel)
{
    CUresult result = GATE_WITHDRAWN;
    if (plan_scans_on_gpu(gpu_buffer_inputs(buffer), count * fold_traits(type)->size)) {
        context_enter(buffer->context);
        result = launch_scan(buffer, type, check, count, finding);
        context_leave();
    }
    *by_kernel = result != GATE_WITHDRAWN;
    if (!*by_kernel)
        return scan_on_host(buffer, type, check, count, finding);
    return driver_succeeds(result, "the check's CUDA kernel");
}
