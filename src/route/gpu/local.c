/* A fold of one rank's buffer onto another of its own. */
#include "src/cuda/gpu.h"
#include "src/cuda/launch.h"
#include "src/cuda/state.h"
#include "src/route/gpu/route.h"
#include "src/simd/onto.h"

static enum reason find_obstacle(const struct gpu *gpu, const struct call *call,
                                 const struct gpu_buffer *in, const struct gpu_buffer *inout)
{
    enum reason obstacle = plan_gpu_obstacle(&gpu->runtime->inputs, call, &(struct plan_facts){0});
    if (obstacle != REASON_NONE)
        return obstacle;
    if (in->context != inout->context)
        return REASON_MIXED;
    return launch_load(inout->context, call);
}

/* Returns record flags. */
static unsigned fold_by_kernel(const struct call *call, const struct gpu_buffer *in,
                               struct gpu_buffer *inout)
{
    if (!gpu_buffer_prepare(inout))
        return RECORD_FAILED;
    const CUdeviceptr sources[] = {in->address, inout->address};
    context_enter(inout->context);
    CUresult result = launch_await(inout, launch_fold_to(inout, call, 2, sources, inout->address));
    context_leave();
    return launch_flags(result, false);
}

/* Each GPU buffer takes a stream set, and so has a bounce buffer of its own. */
static bool fold_via_host(const struct call *call, struct gpu_buffer *in, struct gpu_buffer *inout)
{
    if ((in->context != NULL && !gpu_buffer_prepare(in)) ||
        (inout->context != NULL && inout->stream_set == NULL && !gpu_buffer_prepare(inout)))
        return false;
    for (size_t index = 0; gpu_piece_of(call->type, call->count, index).count > 0; index++) {
        const struct range piece = gpu_piece_of(call->type, call->count, index);
        const void *left = gpu_buffer_read(in, call->type, piece);
        void *right = left != NULL ? gpu_buffer_read(inout, call->type, piece) : NULL;
        if (right == NULL)
            return false;
        simd_fold_onto(call->type, call->op, piece.count, left, right);
        if (inout->context != NULL && !gpu_buffer_write(inout, call->type, piece, right))
            return false;
    }
    return true;
}

enum status gpu_fold_local(struct gpu *gpu, const struct call *call, struct plan_facts *facts)
{
    struct gpu_buffer in;
    struct gpu_buffer inout;
    enum memory left = gpu_buffer_locate(gpu, call->send, &in);
    enum memory right = gpu_buffer_locate(gpu, call->receive, &inout);
    if (left == MEMORY_FAILED || right == MEMORY_FAILED)
        return STATUS_GPU_FAILED;
    if (left == MEMORY_UNKNOWN || right == MEMORY_UNKNOWN)
        facts->any = RECORD_UNKNOWN_MEMORY;
    if (facts->any != 0 || (left == MEMORY_HOST && right == MEMORY_HOST))
        return STATUS_OK;

    facts->any = facts->all = RECORD_ON_GPU;
    facts->obstacle = find_obstacle(gpu, call, &in, &inout);
    unsigned flags = facts->obstacle == REASON_NONE ? fold_by_kernel(call, &in, &inout) : 0;
    if (flags == LAUNCH_WITHDRAWN)
        facts->obstacle = REASON_GPU_FULL;
    bool done = facts->obstacle == REASON_NONE ? flags == 0 : fold_via_host(call, &in, &inout);
    gpu_buffer_close(&in);
    gpu_buffer_close(&inout);
    return done ? STATUS_OK : STATUS_GPU_FAILED;
}
