#include "src/gpu/state.h"

#include "src/gpu/other_openers.h"
#include "src/gpu/presence.h"

#include <stdlib.h>

struct gpu *gpu_create(struct runtime *runtime)
{
    struct gpu *gpu = calloc(1, sizeof(*gpu));
    if (gpu != NULL) {
        gpu->runtime = runtime;
        pthread_mutex_init(&gpu->lock, NULL);
        other_openers_serve(gpu);
    }
    return gpu;
}

void gpu_destroy(struct gpu *gpu)
{
    if (gpu == NULL)
        return;
    other_openers_serve(NULL);
    context_release_all(gpu);
    pthread_mutex_destroy(&gpu->lock);
    free(gpu);
}

void gpu_drop_mappings(struct gpu *gpu)
{
    exports_retire_idle(gpu);
    context_unmap_all(gpu);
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
