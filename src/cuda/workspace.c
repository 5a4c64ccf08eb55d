#include "src/cuda/workspace.h"

#include "src/cuda/deferred.h"
#include "src/cuda/idle.h"
#include "src/cuda/state.h"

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
            plan_has_earned_workspace(&gpu->runtime->inputs, workspace->calls, workspace->moved);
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
static bool exists(const struct gpu_buffer *buffer)
{
    return buffer->context != NULL && driver_buffer_id(buffer->base) == buffer->id;
}

static void release(const struct gpu_buffer *buffer)
{
    if (exists(buffer))
        deferred_submit(buffer->context,
                        (struct deferred){.action = DEFERRED_FREE, .base = buffer->base});
}

/* Once `bytes` more are taken. */
static bool has_ample_memory(const struct gpu_context *context, size_t bytes)
{
    size_t free = 0;
    size_t total = 0;
    context_enter(context);
    bool known = driver.cuMemGetInfo(&free, &total) == CUDA_SUCCESS;
    context_leave();
    return known && free >= bytes + total / GPU_SPARED_PART;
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

/* Needs it to be taken. Peers close their mappings by themselves. */
static void give_back(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    const struct gpu_buffer old = gpu->workspace.buffer;
    if (old.context != NULL)
        withdraw(gpu);
    pthread_mutex_unlock(&gpu->lock);
    release(&old);
}

static void try_later(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    gpu->workspace.retry = gpu->workspace.calls + RETRY_AFTER_CALLS;
    pthread_mutex_unlock(&gpu->lock);
}

/* `buffer` is the old one, which goes first, so that the two never add up. */
static enum reason replace(const struct gpu_buffer *beside, size_t bytes, struct gpu_buffer *buffer)
{
    struct gpu *gpu = beside->context->gpu;
    if (exists(buffer) && !idle_now(buffer->context))
        return REASON_NOT_IDLE;
    give_back(gpu);

    bytes = plan_workspace_bytes(&gpu->runtime->inputs, bytes);
    bool allocated = has_ample_memory(beside->context, bytes) && allocate(beside, bytes, buffer);
    pthread_mutex_lock(&gpu->lock);
    bool published = allocated && exports_publish_workspace(gpu, buffer);
    if (published)
        gpu->workspace = (struct workspace){.buffer = *buffer, .taken = true};
    pthread_mutex_unlock(&gpu->lock);
    if (published)
        return REASON_NONE;
    if (allocated)
        release(buffer);
    try_later(gpu);
    return REASON_NO_WORKSPACE;
}

enum reason workspace_take(const struct gpu_buffer *beside, size_t bytes, struct gpu_buffer *buffer)
{
    struct gpu *gpu = beside->context->gpu;
    struct workspace *workspace = &gpu->workspace;
    pthread_mutex_lock(&gpu->lock);
    bool busy = workspace->taken;
    bool due = workspace->calls >= workspace->retry;
    bool reviews = !busy && ++workspace->uses % RETRY_AFTER_CALLS == 0;
    workspace->taken = true;
    *buffer = workspace->buffer;
    pthread_mutex_unlock(&gpu->lock);
    if (busy)
        return REASON_BUSY;

    enum reason obstacle = REASON_NONE;
    if (buffer->context != beside->context || buffer->bytes < bytes) {
        obstacle = due ? replace(beside, bytes, buffer) : REASON_NO_WORKSPACE;
    } else if (reviews && !has_ample_memory(buffer->context, 0)) {
        give_back(gpu);
        try_later(gpu);
        obstacle = REASON_NO_WORKSPACE;
    }
    if (obstacle != REASON_NONE)
        workspace_put_back(gpu);
    buffer->stream_set = beside->stream_set;
    return obstacle;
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
