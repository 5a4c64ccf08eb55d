/* Makes and ends the GPU state, and what it keeps in each context. */
#include "src/base/clock.h"
#include "src/cuda/card.h"
#include "src/cuda/channel_watch.h"
#include "src/cuda/deferred.h"
#include "src/cuda/idle.h"
#include "src/cuda/mappings.h"
#include "src/cuda/observer.h"
#include "src/cuda/pointer_kind.h"
#include "src/cuda/state.h"

#include <stdlib.h>
#include <string.h>

/* Older headers lack CU_DEVICE_ATTRIBUTE_MPS_ENABLED, and older drivers refuse it. */
enum { ATTRIBUTE_MPS_ENABLED = 133 };

/* Retaining an inactive one would create it. */
static CUcontext active_primary(CUdevice device)
{
    CUcontext primary = NULL;
    unsigned flags = 0;
    int active = 0;
    if (driver.cuDevicePrimaryCtxGetState(device, &flags, &active) != CUDA_SUCCESS || !active ||
        driver.cuDevicePrimaryCtxRetain(&primary, device) != CUDA_SUCCESS)
        return NULL;
    driver.cuDevicePrimaryCtxRelease(device);
    return primary;
}

static CUcontext current_on(CUdevice device)
{
    CUcontext current = NULL;
    CUdevice its_device = -1;
    return driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current != NULL &&
                   driver.cuCtxGetDevice(&its_device) == CUDA_SUCCESS && its_device == device
               ? current
               : NULL;
}

/* Under the lock, or with no other thread left. With `release`, the context must be idle. */
static void forget(struct gpu_context *context, bool release)
{
    atomic_store_explicit(&context->alive, false, memory_order_release);
    atomic_store_explicit(&context->served, false, memory_order_relaxed);
    stream_set_forget_all(context, release);
    mappings_forget(context);
    channels_forget(context, release);
    deferred_forget(context, release);
    workspace_forget(context, release);
    if (release)
        module_unload(context);
    if (release && context->idle_event != NULL)
        driver.cuEventDestroy(context->idle_event);
}

/* Needs the lock. */
static void forget_ended(struct gpu_context *context)
{
    mappings_close_segments(context);
    forget(context, false);
}

/* Needs the lock. */
static struct gpu_context *vacant(struct gpu *gpu)
{
    struct gpu_context *context = gpu->contexts;
    while (context != NULL && !context_has_ended(context))
        context = context->next;
    if (context != NULL) {
        const size_t kept = offsetof(struct gpu_context, handle);
        memset((char *)context + kept, 0, sizeof(*context) - kept);
    } else if ((context = calloc(1, sizeof(*context))) != NULL) {
        context->gpu = gpu;
        context->next = gpu->contexts;
        gpu->contexts = context;
    }
    return context;
}

/* Needs the lock. */
static struct gpu_context *adopt(struct gpu *gpu, CUcontext handle, unsigned long long id,
                                 CUdevice device, bool primary)
{
    struct gpu_context *context = vacant(gpu);
    if (context == NULL)
        return NULL;
    context->handle = handle;
    context->id = id;
    context->device = device;
    context->primary = primary;
    context->card = card_name(device);
    const int multiprocessors = card_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    context->multiprocessors = multiprocessors > 0 ? multiprocessors : 1;
    context->shares_managed = card_attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    context->under_mps = card_attribute(device, (CUdevice_attribute)ATTRIBUTE_MPS_ENABLED);
    /* Another kind may have been made past the hooks; exports.c learns more from its buffers. */
    atomic_store_explicit(&context->observed, primary && observer->sees_allocations(),
                          memory_order_relaxed);
    atomic_store_explicit(&context->alive, true, memory_order_release);
    gpu_state_publish(gpu);
    return context;
}

/* Needs the lock. Forgets one that has had the handle before. */
static struct gpu_context *recall(const struct gpu *gpu, CUcontext handle, unsigned long long id)
{
    struct gpu_context *context = gpu->contexts;
    while (context != NULL && (context->handle != handle || context_has_ended(context)))
        context = context->next;
    if (context == NULL || context->id == id)
        return context;
    forget_ended(context);
    return NULL;
}

struct gpu_context *context_find(struct gpu *gpu, CUcontext handle, CUdevice device)
{
    if (handle == NULL)
        handle = current_on(device);
    if (handle == NULL)
        handle = active_primary(device);
    /* VMM memory can be used from another GPU alone. */
    if (handle == NULL && driver.cuCtxGetDevice(&device) == CUDA_SUCCESS)
        handle = current_on(device);
    unsigned long long id = 0;
    if (handle == NULL || driver.cuCtxGetId(handle, &id) != CUDA_SUCCESS)
        return NULL;

    pthread_mutex_lock(&gpu->lock);
    struct gpu_context *context = recall(gpu, handle, id);
    pthread_mutex_unlock(&gpu->lock);
    if (context != NULL)
        return context;

    /* Not under the lock: through a profiler's wrapper, this can reach the hooks. */
    bool primary = handle == active_primary(device);
    pthread_mutex_lock(&gpu->lock);
    context = recall(gpu, handle, id);
    if (context == NULL)
        context = adopt(gpu, handle, id, device, primary);
    pthread_mutex_unlock(&gpu->lock);
    return context;
}

struct gpu_context *context_current(struct gpu *gpu)
{
    CUdevice device = 0;
    return drivers_loaded() & LOADED_CUDA && driver_bind() &&
                   driver.cuCtxGetDevice(&device) == CUDA_SUCCESS
               ? context_find(gpu, NULL, device)
               : NULL;
}

/* The newest. Those behind it stay linked, so a walk needs no lock. */
static struct gpu_context *context_first(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    struct gpu_context *context = gpu->contexts;
    pthread_mutex_unlock(&gpu->lock);
    return context;
}

static bool has_its_id(const struct gpu_context *context)
{
    unsigned long long id = 0;
    return driver.cuCtxGetId(context->handle, &id) == CUDA_SUCCESS && id == context->id;
}

/* Outside a call on a buffer of its own, the handle of a destroyed context must not reach the
 * driver, unless it is a primary one. */
static bool context_is_usable(const struct gpu_context *context)
{
    return !context_has_ended(context) &&
           (context->primary || context_is_served(context) ||
            context->handle == current_on(context->device)) &&
           has_its_id(context);
}

void context_prepare_for_end(struct gpu *gpu, CUcontext destroyed, CUdevice device, bool is_certain)
{
    for (struct gpu_context *context = context_first(gpu); context != NULL;
         context = context->next) {
        const bool is_meant = destroyed != NULL ? context->handle == destroyed
                                                : context->primary && context->device == device;
        if (!is_meant || context_has_ended(context) || !has_its_id(context) ||
            !(is_certain || idle_begin(context, 0)))
            continue;
        stream_set_drop_replays(context);
        if (!is_certain)
            idle_end();
    }
}

bool context_forget_ended(struct gpu *gpu, CUcontext destroyed, CUdevice device)
{
    bool any = false;
    pthread_mutex_lock(&gpu->lock);
    for (struct gpu_context *context = gpu->contexts; context != NULL; context = context->next) {
        bool can_ask = context->primary || context_is_served(context);
        bool ends =
            !context_has_ended(context) &&
            (destroyed != NULL ? context->handle == destroyed
                               : can_ask && context->device == device && !has_its_id(context));
        if (ends)
            forget_ended(context);
        any |= ends;
    }
    pthread_mutex_unlock(&gpu->lock);
    return any;
}

/* Only the peers' memory is worth a wait. */
static bool begin_release(struct gpu_context *context)
{
    mappings_retire(context, RETIRE_ALL);
    return context_is_usable(context) &&
           idle_begin(context, context->deferred != NULL ? NS_PER_SECOND : IDLE_PATIENCE_NS);
}

/* Releases what Allfold holds in contexts that still live and are idle, and forgets all. */
static void context_release_all(struct gpu *gpu)
{
    while (gpu->contexts != NULL) {
        struct gpu_context *context = gpu->contexts;
        bool idle = begin_release(context);
        /* Unmapped, a range that is still registered could be handed out again. */
        for (struct stream_set *stream_set = context->idle_stream_sets; !idle && stream_set != NULL;
             stream_set = stream_set->next)
            stream_set->registered = false;
        if (!idle)
            context->slots_view = NULL;
        if (!context_has_ended(context))
            forget(context, idle);
        if (idle)
            idle_end();
        gpu->contexts = context->next;
        free(context);
    }
}

static enum service_pace serve(void *gpu)
{
    bool left = false;
    channels_close(gpu);
    for (struct gpu_context *context = context_first(gpu); context != NULL; context = context->next)
        if (context_is_served(context))
            channels_end_deadlock(context);
    const enum service_pace pace = channels_watch(gpu);
    for (struct gpu_context *context = context_first(gpu); context != NULL; context = context->next)
        if (context_is_served(context)) {
            left |= channels_note_idle(context);
            left |= !mappings_sweep(context);
            left |= deferred_run(context, 0);
            left |= module_load_if_wanted(context);
        }
    return left ? SERVICE_SOON : pace;
}

struct gpu *gpu_create(struct runtime *runtime)
{
    struct gpu *gpu = calloc(1, sizeof(*gpu));
    if (gpu != NULL) {
        gpu->runtime = runtime;
        gpu->serve = serve;
        pthread_mutex_init(&gpu->lock, NULL);
    }
    return gpu;
}

void gpu_destroy(struct gpu *gpu)
{
    if (gpu == NULL)
        return;
    gpu_state_withdraw();
    service_stop();
    context_release_all(gpu);
    channels_destroy(gpu);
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
        mappings_retire(context, RETIRE_BUT_GRAPHS);
        if (deferred_run(context, IDLE_PATIENCE_NS))
            (void)gpu_call_service(context);
    }
}

void gpu_memory_held(const struct gpu *gpu, uint64_t *pinned, uint64_t *exported,
                     uint64_t *workspace)
{
    *pinned = 0;
    for (const struct gpu_context *context = gpu->contexts; context != NULL;
         context = context->next)
        for (const struct stream_set *stream_set = context->idle_stream_sets; stream_set != NULL;
             stream_set = stream_set->next)
            *pinned += stream_set->pinned ? GPU_PIECE_BYTES : 0;
    *exported = gpu->exports.published_bytes;
    /* A reset may have freed it since the last call. */
    const struct gpu_buffer *own = &gpu->workspace.buffer;
    *workspace = own->context != NULL && driver_buffer_id(own->base) == own->id ? own->bytes : 0;
}
