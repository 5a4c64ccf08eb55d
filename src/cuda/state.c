#include "src/cuda/state.h"

#include "src/cuda/deferred.h"
#include "src/cuda/hooks.h"
#include "src/cuda/idle.h"
#include "src/cuda/mappings.h"
#include "src/cuda/pointer_kind.h"

#include <stdlib.h>

static bool serve(void *gpu)
{
    bool left = false;
    for (struct gpu_context *context = context_first(gpu); context != NULL; context = context->next)
        if (context_is_served(context)) {
            left |= !mappings_sweep(context);
            left |= deferred_run(context, 0);
            left |= module_load_if_wanted(context);
        }
    return left;
}

struct gpu *gpu_create(struct runtime *runtime)
{
    struct gpu *gpu = calloc(1, sizeof(*gpu));
    if (gpu != NULL) {
        gpu->runtime = runtime;
        gpu->service.work = serve;
        gpu->service.argument = gpu;
        pthread_mutex_init(&gpu->lock, NULL);
    }
    return gpu;
}

bool gpu_start_service(struct gpu_context *context)
{
    struct gpu *gpu = context->gpu;
    if (!context_is_served(context) && context_is_observed(context) &&
        gpu->runtime->arena.base != NULL) {
        hooks_serve(gpu);
        atomic_store_explicit(&context->served, service_start(&gpu->service, gpu_retirements(gpu)),
                              memory_order_release);
    }
    return context_is_served(context);
}

bool gpu_call_service(struct gpu_context *context)
{
    pthread_mutex_lock(&context->gpu->lock);
    bool served = gpu_start_service(context);
    pthread_mutex_unlock(&context->gpu->lock);
    if (served)
        service_signal(gpu_retirements(context->gpu));
    return served;
}

void gpu_destroy(struct gpu *gpu)
{
    if (gpu == NULL)
        return;
    hooks_stop();
    service_stop(&gpu->service);
    context_release_all(gpu);
    pthread_mutex_destroy(&gpu->lock);
    free(gpu);
}

void gpu_drop_mappings(struct gpu *gpu)
{
    exports_retire_idle(gpu);
    for (struct gpu_context *context = context_first(gpu); context != NULL;
         context = context->next) {
        if (!context_is_usable(context))
            continue;
        (void)mappings_retire_all(context);
        if (deferred_run(context, IDLE_PATIENCE_NS))
            (void)gpu_call_service(context);
    }
}

bool gpu_is_in_use(void)
{
    return (presence_drivers() & PRESENCE_CUDA) != 0;
}

void gpu_footprint(const struct gpu *gpu, uint64_t *pinned, uint64_t *exported, uint64_t *workspace)
{
    *pinned = 0;
    for (const struct gpu_context *context = gpu->contexts; context != NULL;
         context = context->next)
        for (const struct gpu_kit *kit = context->idle_kits; kit != NULL; kit = kit->next)
            *pinned += kit->pinned ? GPU_PIECE_BYTES : 0;
    *exported = gpu->exports.published_bytes;
    /* A reset may have freed it since the last call. */
    const struct gpu_buffer *own = &gpu->workspace.buffer;
    *workspace = own->context != NULL && driver_buffer_id(own->base) == own->id ? own->bytes : 0;
}
