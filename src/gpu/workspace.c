#include "src/gpu/workspace.h"

#include "src/gpu/state.h"

bool workspace_is_earned(struct gpu_context *context, size_t bytes)
{
    struct gpu *gpu = context->gpu;
    struct workspace *workspace = &gpu->workspace;
    pthread_mutex_lock(&gpu->lock);
    bool earned = workspace->buffer.context == context;
    if (!earned) {
        workspace->calls++;
        workspace->moved += bytes;
        earned =
            plan_has_earned_workspace(&gpu->runtime->basis, workspace->calls, workspace->moved);
    }
    pthread_mutex_unlock(&gpu->lock);
    return earned;
}

/* Needs the lock. */
static void withdraw(struct gpu *gpu)
{
    exports_retire_workspace(gpu);
    gpu->workspace.buffer = (struct gpu_buffer){0};
}

/* The program may have destroyed the context, and with it the allocation. */
static void release(const struct gpu_buffer *buffer)
{
    if (driver_buffer_id(buffer->base) != buffer->id)
        return;
    context_enter(buffer->context);
    driver.cuMemFree(buffer->base);
    context_leave();
}

static bool allocate(const struct gpu_buffer *beside, size_t bytes, struct gpu_buffer *buffer)
{
    CUdeviceptr base = 0;
    uint64_t id = 0;
    context_enter(beside->context);
    if (driver.cuMemAlloc(&base, bytes) == CUDA_SUCCESS && (id = driver_buffer_id(base)) == 0)
        driver.cuMemFree(base);
    context_leave();
    *buffer = (struct gpu_buffer){.context = beside->context,
                                  .address = base,
                                  .base = base,
                                  .bytes = bytes,
                                  .id = id,
                                  .device = beside->device,
                                  .exportable = true,
                                  .export = EXPORT_WORKSPACE};
    return id != 0;
}

/* The old one goes first, so that the two never add up. Peers close it before they open the new. */
static bool replace(const struct gpu_buffer *beside, size_t bytes, struct gpu_buffer *buffer)
{
    struct gpu *gpu = beside->context->gpu;
    struct workspace *workspace = &gpu->workspace;
    pthread_mutex_lock(&gpu->lock);
    const struct gpu_buffer old = workspace->buffer;
    bool due = workspace->calls >= workspace->retry;
    if (due && old.context != NULL)
        withdraw(gpu);
    pthread_mutex_unlock(&gpu->lock);
    if (!due)
        return false;
    if (old.context != NULL)
        release(&old);

    bool allocated = allocate(beside, plan_workspace_bytes(&gpu->runtime->basis, bytes), buffer);
    pthread_mutex_lock(&gpu->lock);
    bool published = allocated && exports_publish_workspace(gpu, buffer);
    if (published)
        *workspace = (struct workspace){.buffer = *buffer, .taken = true};
    else
        workspace->retry = plan_gpu_retry(&gpu->runtime->basis, workspace->calls);
    pthread_mutex_unlock(&gpu->lock);
    if (allocated && !published)
        release(buffer);
    return published;
}

enum path workspace_take(const struct gpu_buffer *beside, size_t bytes, struct gpu_buffer *buffer)
{
    struct gpu *gpu = beside->context->gpu;
    pthread_mutex_lock(&gpu->lock);
    bool busy = gpu->workspace.taken;
    gpu->workspace.taken = true;
    *buffer = gpu->workspace.buffer;
    pthread_mutex_unlock(&gpu->lock);
    if (busy)
        return PATH_VIA_HOST_BUSY;
    if ((buffer->context != beside->context || buffer->bytes < bytes) &&
        !replace(beside, bytes, buffer)) {
        workspace_put_back(gpu);
        return PATH_VIA_HOST_NO_WORKSPACE;
    }
    buffer->kit = beside->kit;
    return PATH_NONE;
}

void workspace_put_back(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    gpu->workspace.taken = false;
    pthread_mutex_unlock(&gpu->lock);
}

void workspace_forget(const struct gpu_context *context, bool alive)
{
    struct gpu *gpu = context->gpu;
    gpu->workspace.retry = 0; /* a reset frees memory */
    if (gpu->workspace.buffer.context != context)
        return;
    if (alive)
        driver.cuMemFree(gpu->workspace.buffer.base);
    withdraw(gpu);
}
