/* What one rank holds for the GPU routes. */
#ifndef ALLFOLD_CUDA_STATE_H
#define ALLFOLD_CUDA_STATE_H

#include "src/base/service.h"
#include "src/cuda/context.h"
#include "src/cuda/exports.h"
#include "src/cuda/workspace.h"

struct gpu {
    struct runtime *runtime;
    /* Guards the contexts, their stream sets, mappings, deferred work and link tests, the exports,
     * the channels' list and states, and the workspace. It is never held across a wait or a driver
     * call that can wait. */
    pthread_mutex_t lock;
    struct gpu_context *contexts;
    struct exports exports;
    struct workspace workspace;
    struct channel *channels; /* the newest first */
    uintptr_t channels_made;
    service_work *serve;
};

static inline _Atomic uint32_t *gpu_retirements(const struct gpu *gpu)
{
    return &arena_header(&gpu->runtime->arena)->signals;
}

static inline bool gpu_join_service(struct gpu *gpu)
{
    return service_start(SERVICE_GPU, gpu->serve, gpu, gpu_retirements(gpu));
}

/* The state that hooks.h looks after, on the program's threads. Withdrawing it waits for those that
 * have acquired it. Acquiring gives NULL if there is none, or if a fork has inherited it. */
void gpu_state_publish(struct gpu *gpu);
void gpu_state_withdraw(void);
struct gpu *gpu_state_acquire(void);
void gpu_state_release(void);
bool gpu_state_is_inherited(void);

/* Needs the lock. From now on the service thread closes the context's retired mappings, and does
 * its deferred work. False where it cannot: the context is not observed, or there is no thread. */
bool gpu_start_service(struct gpu_context *context);

/* The same without the lock, and wakes the thread. */
bool gpu_call_service(struct gpu_context *context);

static inline const struct plan_inputs *gpu_buffer_inputs(const struct gpu_buffer *buffer)
{
    return &buffer->context->gpu->runtime->inputs;
}

#endif
