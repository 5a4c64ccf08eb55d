#include "src/gpu/mappings.h"

#include "src/gpu/state.h"

#include <stdlib.h>

CUresult mapping_open(const CUipcMemHandle *handle, CUdeviceptr *base)
{
    return driver.cuIpcOpenMemHandle(base, *handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
}

CUdeviceptr mapping_open_once(const CUipcMemHandle *handle)
{
    CUdeviceptr base = 0;
    return mapping_open(handle, &base) == CUDA_SUCCESS ? base : 0;
}

void mapping_close(const struct gpu_context *context, CUdeviceptr base)
{
    context_enter(context);
    driver.cuIpcCloseMemHandle(base);
    context_leave();
}

static struct mapping *find(const struct gpu_context *context, struct mapping_key key)
{
    if (context->mappings == NULL || context->mappings[key.node_rank] == NULL)
        return NULL;
    return &context->mappings[key.node_rank][key.export];
}

static struct mapping *find_or_make(struct gpu_context *context, struct mapping_key key)
{
    if (context->mappings == NULL)
        context->mappings = (struct mapping **)calloc((size_t)context->gpu->runtime->node_size,
                                                      sizeof(struct mapping *));
    if (context->mappings != NULL && context->mappings[key.node_rank] == NULL)
        context->mappings[key.node_rank] = calloc(EXPORTS, sizeof(struct mapping));
    return find(context, key);
}

static CUdeviceptr take(struct mapping *mapping, uint64_t id, uint64_t reach)
{
    if (mapping == NULL || mapping->base == 0 || mapping->id != id || mapping->bytes < reach)
        return 0;
    mapping->users++;
    return mapping->base;
}

CUdeviceptr mappings_take(struct gpu_context *context, struct mapping_key key, uint64_t reach)
{
    return take(find(context, key), key.id, reach);
}

CUdeviceptr mappings_open(struct gpu_context *context, struct mapping_key key, uint64_t reach,
                          const CUipcMemHandle *handle, uint64_t bytes)
{
    pthread_mutex_lock(&context->gpu->lock);
    CUdeviceptr base = mappings_take(context, key, reach);
    pthread_mutex_unlock(&context->gpu->lock);
    if (base != 0)
        return base;

    CUdeviceptr opened = mapping_open_once(handle);
    if (opened == 0)
        return 0;
    pthread_mutex_lock(&context->gpu->lock);
    struct mapping *mapping = find_or_make(context, key);
    bool kept = mapping != NULL && mapping->base == 0;
    if (kept)
        *mapping = (struct mapping){key.id, opened, bytes, 0};
    base = take(mapping, key.id, reach);
    pthread_mutex_unlock(&context->gpu->lock);
    /* Another thread was faster. The driver counts opens. */
    if (!kept)
        mapping_close(context, opened);
    return base;
}

void mappings_put_back(struct gpu_context *context, struct mapping_key key)
{
    find(context, key)->users--;
}

static void close_unlocked(struct gpu_context *context, struct mapping *mapping)
{
    CUdeviceptr base = mapping->base;
    *mapping = (struct mapping){0};
    pthread_mutex_unlock(&context->gpu->lock);
    mapping_close(context, base);
    pthread_mutex_lock(&context->gpu->lock);
}

/* False if a retired mapping is still in use by another thread. */
static bool sweep_peer(struct gpu_context *context, int node_rank)
{
    const _Atomic uint64_t *published = exports_published(&context->gpu->runtime->arena, node_rank);
    struct mapping *mappings = context->mappings[node_rank];
    bool clean = true;
    for (int index = 0; mappings != NULL && index < EXPORTS; index++) {
        struct mapping *mapping = &mappings[index];
        if (mapping->base == 0 ||
            atomic_load_explicit(&published[index], memory_order_acquire) == mapping->id)
            continue;
        if (mapping->users == 0)
            close_unlocked(context, mapping);
        else
            clean = false;
    }
    return clean;
}

void mappings_sweep(struct gpu_context *context)
{
    const struct runtime *runtime = context->gpu->runtime;
    pthread_mutex_lock(&context->gpu->lock);
    if (context->mappings != NULL) {
        uint64_t retirements =
            atomic_load_explicit(&arena_header(&runtime->arena)->retirements, memory_order_acquire);
        bool clean = true;
        for (int rank = 0; retirements != context->retirements && rank < runtime->node_size; rank++)
            clean &= sweep_peer(context, rank);
        if (clean)
            context->retirements = retirements;
    }
    pthread_mutex_unlock(&context->gpu->lock);
}

bool mappings_close_idle(struct gpu_context *context)
{
    bool closed = false;
    pthread_mutex_lock(&context->gpu->lock);
    for (int rank = 0; context->mappings != NULL && rank < context->gpu->runtime->node_size; rank++)
        for (int index = 0; context->mappings[rank] != NULL && index < EXPORTS; index++) {
            struct mapping *mapping = &context->mappings[rank][index];
            if (mapping->base != 0 && mapping->users == 0) {
                close_unlocked(context, mapping);
                closed = true;
            }
        }
    pthread_mutex_unlock(&context->gpu->lock);
    return closed;
}

void mappings_forget(struct gpu_context *context, bool close)
{
    for (int rank = 0; context->mappings != NULL && rank < context->gpu->runtime->node_size;
         rank++) {
        struct mapping *mappings = context->mappings[rank];
        for (int index = 0; close && mappings != NULL && index < EXPORTS; index++)
            if (mappings[index].base != 0)
                driver.cuIpcCloseMemHandle(mappings[index].base);
        free(mappings);
    }
    free((void *)context->mappings);
}
