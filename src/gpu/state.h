/* What one rank holds for the GPU routes. */
#ifndef ALLFOLD_GPU_STATE_H
#define ALLFOLD_GPU_STATE_H

#include "src/gpu/context.h"
#include "src/gpu/exports.h"
#include "src/gpu/workspace.h"

struct gpu {
    struct runtime *runtime;
    /* Guards the contexts, their kits, mappings and proofs, the exports and the workspace. It
     * is never held across a wait or a driver call that can wait. */
    pthread_mutex_t lock;
    struct gpu_context *contexts;
    struct exports exports;
    struct workspace workspace;
};

static inline const struct plan_basis *gpu_buffer_basis(const struct gpu_buffer *buffer)
{
    return &buffer->context->gpu->runtime->basis;
}

#endif
