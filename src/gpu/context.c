#include "src/gpu/context.h"

#include "src/gpu/card.h"
#include "src/gpu/mappings.h"
#include "src/gpu/state.h"

#include <stdlib.h>

/* A bit for each level of nesting: whether its push has worked. */
static _Thread_local unsigned pushes __attribute__((tls_model("initial-exec")));

void context_enter(const struct gpu_context *context)
{
    pushes = pushes << 1 | (driver.cuCtxPushCurrent(context->handle) == CUDA_SUCCESS);
}

void context_leave(void)
{
    CUcontext popped = NULL;
    if (pushes & 1)
        driver.cuCtxPopCurrent(&popped);
    pushes >>= 1;
}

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

static void forget(struct gpu_context *context, bool alive)
{
    kit_forget_all(context, alive);
    mappings_forget(context, alive);
    workspace_forget(context, alive);
    CUmodule module = atomic_load_explicit(&context->module, memory_order_acquire);
    if (alive && module != NULL)
        driver.cuModuleUnload(module);
    free(context);
}

/* Older headers lack CU_DEVICE_ATTRIBUTE_MPS_ENABLED, and older drivers refuse it. */
static bool is_under_mps(CUdevice device)
{
    enum { ATTRIBUTE_MPS_ENABLED = 133 };
    int enabled = 0;
    return driver.cuDeviceGetAttribute(&enabled, (CUdevice_attribute)ATTRIBUTE_MPS_ENABLED,
                                       device) == CUDA_SUCCESS &&
           enabled;
}

static struct gpu_context *adopt(struct gpu *gpu, CUcontext handle, unsigned long long id,
                                 CUdevice device)
{
    struct gpu_context *context = calloc(1, sizeof(*context));
    if (context == NULL)
        return NULL;
    context->gpu = gpu;
    context->handle = handle;
    context->id = id;
    context->device = device;
    context->card = card_name(device);
    context->multiprocessors = 1;
    driver.cuDeviceGetAttribute(&context->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                device);
    context->under_mps = is_under_mps(device);
    context->next = gpu->contexts;
    gpu->contexts = context;
    return context;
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
    struct gpu_context **link = &gpu->contexts;
    while (*link != NULL && (*link)->handle != handle)
        link = &(*link)->next;
    struct gpu_context *context = *link;
    if (context != NULL && context->id != id) {
        *link = context->next;
        forget(context, false);
        context = NULL;
    }
    if (context == NULL)
        context = adopt(gpu, handle, id, device);
    pthread_mutex_unlock(&gpu->lock);
    return context;
}

struct gpu_context *context_current(struct gpu *gpu)
{
    CUcontext handle = NULL;
    unsigned long long id = 0;
    if (!driver_bind() || driver.cuCtxGetCurrent(&handle) != CUDA_SUCCESS ||
        driver.cuCtxGetId(handle, &id) != CUDA_SUCCESS)
        return NULL;
    pthread_mutex_lock(&gpu->lock);
    struct gpu_context *context = gpu->contexts;
    while (context != NULL && context->id != id)
        context = context->next;
    pthread_mutex_unlock(&gpu->lock);
    return context;
}

/* The handle of a destroyed context must not reach the driver, unless it is a primary one. */
static bool is_alive(const struct gpu_context *context)
{
    unsigned long long id = 0;
    return (context->handle == current_on(context->device) ||
            context->handle == active_primary(context->device)) &&
           driver.cuCtxGetId(context->handle, &id) == CUDA_SUCCESS && id == context->id;
}

void context_unmap_all(struct gpu *gpu)
{
    /* Closing drops the lock, and the list may change meanwhile: so no pointer into it is kept. */
    for (int skipped = 0;; skipped++) {
        pthread_mutex_lock(&gpu->lock);
        struct gpu_context *context = gpu->contexts;
        for (int i = 0; context != NULL && i < skipped; i++)
            context = context->next;
        bool alive = context != NULL && is_alive(context);
        pthread_mutex_unlock(&gpu->lock);
        if (context == NULL)
            return;
        if (alive)
            mappings_close_idle(context);
    }
}

void context_release_all(struct gpu *gpu)
{
    while (gpu->contexts != NULL) {
        struct gpu_context *context = gpu->contexts;
        gpu->contexts = context->next;
        bool alive = is_alive(context);
        if (alive)
            context_enter(context);
        /* It may only seem dead. Unmapped, its registered range could be handed out again. */
        for (struct gpu_kit *kit = context->idle_kits; !alive && kit != NULL; kit = kit->next)
            kit->registered = false;
        forget(context, alive);
        if (alive)
            context_leave();
    }
}
