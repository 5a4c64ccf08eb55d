#include "src/cuda/mappings.h"

#include "src/cuda/deferred.h"
#include "src/cuda/state.h"

#include <stdlib.h>

CUresult mapping_open(const CUipcMemHandle *handle, CUdeviceptr *base)
{
    return driver.cuIpcOpenMemHandle(base, *handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
}

void mapping_close(struct gpu_context *context, CUdeviceptr base)
{
    deferred_submit(context, (struct deferred){.action = DEFERRED_CLOSE, .base = base});
}

static struct deferred closing_of(const struct mapping *mapping, _Atomic uint32_t *holders)
{
    const uint64_t reserved = vmm_is_segment(mapping->id) ? mapping->bytes : 0;
    return (struct deferred){.action = DEFERRED_CLOSE,
                             .base = mapping->base,
                             .reserved = reserved,
                             .mapped = reserved,
                             .holders = holders};
}

void mapping_close_export(struct gpu_context *context, uint64_t id, CUdeviceptr base,
                          uint64_t bytes)
{
    deferred_submit(context,
                    closing_of(&(struct mapping){.id = id, .base = base, .bytes = bytes}, NULL));
}

static struct publication *publication_of(const struct gpu_context *context, int node_rank,
                                          int export)
{
    return &exports_published(&context->gpu->runtime->arena, node_rank)[export];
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

    CUdeviceptr opened = 0;
    if (mapping_open(handle, &opened) != CUDA_SUCCESS)
        return 0;
    return mappings_keep(context, key, reach, opened, bytes);
}

CUdeviceptr mappings_keep(struct gpu_context *context, struct mapping_key key, uint64_t reach,
                          CUdeviceptr opened, uint64_t bytes)
{
    pthread_mutex_lock(&context->gpu->lock);
    struct mapping *mapping = find_or_make(context, key);
    bool kept = mapping != NULL && mapping->base == 0 &&
                (gpu_start_service(context) || key.export == EXPORT_WORKSPACE);
    if (kept) {
        *mapping = (struct mapping){key.id, opened, bytes, 0};
        atomic_fetch_add_explicit(&publication_of(context, key.node_rank, key.export)->holders, 1,
                                  memory_order_relaxed);
    }
    CUdeviceptr base = take(mapping, key.id, reach);
    pthread_mutex_unlock(&context->gpu->lock);
    /* Most likely another thread was faster. The driver counts opens. */
    if (!kept)
        mapping_close_export(context, key.id, opened, bytes);
    return base;
}

void mappings_put_back(struct gpu_context *context, struct mapping_key key)
{
    find(context, key)->users--;
}

static bool stays(const struct mapping *mapping, const struct publication *publication,
                  enum retire which)
{
    if (which == RETIRE_ALL ||
        atomic_load_explicit(&publication->id, memory_order_acquire) != mapping->id)
        return false;
    return which == RETIRE_UNPUBLISHED ||
           atomic_load_explicit(&publication->graphs, memory_order_relaxed) != 0;
}

/* Needs the lock. Returns whether none is left that should have gone. */
static bool sweep(struct gpu_context *context, enum retire which)
{
    bool clean = true;
    for (int rank = 0; context->mappings != NULL && rank < context->gpu->runtime->node_size; rank++)
        for (int index = 0; context->mappings[rank] != NULL && index < EXPORTS; index++) {
            struct mapping *mapping = &context->mappings[rank][index];
            struct publication *publication = publication_of(context, rank, index);
            if (mapping->base == 0 || stays(mapping, publication, which))
                continue;
            if (mapping->users == 0 &&
                deferred_add(context, closing_of(mapping, &publication->holders)))
                *mapping = (struct mapping){0};
            else
                clean = false;
        }
    return clean;
}

bool mappings_sweep(struct gpu_context *context)
{
    bool clean = true;
    pthread_mutex_lock(&context->gpu->lock);
    if (context->mappings != NULL) {
        uint32_t retirements =
            atomic_load_explicit(gpu_retirements(context->gpu), memory_order_acquire);
        clean = retirements == context->retirements || sweep(context, RETIRE_UNPUBLISHED);
        if (clean)
            context->retirements = retirements;
    }
    pthread_mutex_unlock(&context->gpu->lock);
    return clean;
}

void mappings_retire(struct gpu_context *context, enum retire which)
{
    pthread_mutex_lock(&context->gpu->lock);
    (void)sweep(context, which);
    pthread_mutex_unlock(&context->gpu->lock);
}

void mappings_close_segments(struct gpu_context *context)
{
    for (int rank = 0; context->mappings != NULL && rank < context->gpu->runtime->node_size; rank++)
        for (int index = 0; context->mappings[rank] != NULL && index < EXPORTS; index++)
            if (vmm_is_segment(context->mappings[rank][index].id))
                (void)deferred_add(context, closing_of(&context->mappings[rank][index], NULL));
    deferred_close_segments(context);
}

void mappings_forget(struct gpu_context *context)
{
    for (int rank = 0; context->mappings != NULL && rank < context->gpu->runtime->node_size;
         rank++) {
        struct mapping *mappings = context->mappings[rank];
        for (int index = 0; mappings != NULL && index < EXPORTS; index++) {
            if (mappings[index].base != 0)
                atomic_fetch_sub_explicit(&publication_of(context, rank, index)->holders, 1,
                                          memory_order_release);
        }
        free(mappings);
    }
    free((void *)context->mappings);
    context->mappings = NULL;
}
