#include "src/gpu/exports.h"

#include "src/gpu/state.h"

enum { NONE = -1 };

static uint64_t weight(const struct export *entry)
{
    return plan_mapping_weight(entry->bytes);
}

static void publish(const struct gpu *gpu, int index, uint64_t id)
{
    const struct runtime *runtime = gpu->runtime;
    atomic_store_explicit(&exports_published(&runtime->arena, runtime->node_rank)[index], id,
                          memory_order_release);
}

static void unpublish(const struct gpu *gpu, int index)
{
    publish(gpu, index, 0);
    atomic_fetch_add_explicit(&arena_header(&gpu->runtime->arena)->retirements, 1,
                              memory_order_release);
}

static bool has_page(struct gpu *gpu)
{
    const struct runtime *runtime = gpu->runtime;
    if (!gpu->exports.has_page)
        gpu->exports.has_page =
            arena_allocate(&runtime->arena, exports_published(&runtime->arena, runtime->node_rank),
                           HOME_EXPORTS_BYTES);
    return gpu->exports.has_page;
}

static void retire(struct gpu *gpu, int index)
{
    struct exports *exports = &gpu->exports;
    if (exports->entries[index].published) {
        exports->published_bytes -= weight(&exports->entries[index]);
        unpublish(gpu, index);
    }
    exports->ids[index] = 0;
    exports->entries[index] = (struct export){0};
}

static void retire_if_freed(struct gpu *gpu, int index)
{
    const struct export *entry = &gpu->exports.entries[index];
    if (entry->published && entry->users == 0 &&
        driver_buffer_id(entry->base) != gpu->exports.ids[index])
        retire(gpu, index);
}

/* The idle one that has gone unused the longest, among the published or the others. */
static int stalest(const struct exports *exports, bool published)
{
    int found = NONE;
    for (int index = 0; index < exports->end; index++) {
        const struct export *entry = &exports->entries[index];
        if (entry->users == 0 && entry->published == published &&
            (found == NONE || entry->last_use < exports->entries[found].last_use))
            found = index;
    }
    return found;
}

static int find(const struct exports *exports, uint64_t id)
{
    for (int index = 0; index < exports->end; index++)
        if (exports->ids[index] == id)
            return index;
    return NONE;
}

/* What lay at a new allocation's addresses is gone, and its mapping could keep the new one shut. */
static void retire_beneath(struct gpu *gpu, const struct gpu_buffer *buffer)
{
    const struct exports *exports = &gpu->exports;
    for (int index = 0; index < exports->end; index++) {
        const struct export *entry = &exports->entries[index];
        if (entry->users == 0 && entry->base < buffer->base + buffer->bytes &&
            buffer->base < entry->base + entry->bytes)
            retire(gpu, index);
    }
}

static int admit(struct gpu *gpu, const struct gpu_buffer *buffer)
{
    struct exports *exports = &gpu->exports;
    retire_beneath(gpu, buffer);
    int index = find(exports, 0);
    if (index == NONE && exports->end < EXPORT_WORKSPACE)
        index = exports->end++;
    if (index == NONE)
        index = stalest(exports, false);
    if (index == NONE)
        index = stalest(exports, true);
    if (index == NONE)
        return NONE;
    retire(gpu, index);
    exports->ids[index] = buffer->id;
    exports->entries[index] = (struct export){.base = buffer->base, .bytes = buffer->bytes};
    return index;
}

static bool make_room(struct gpu *gpu, uint64_t bytes)
{
    struct exports *exports = &gpu->exports;
    uint64_t cap = gpu->runtime->basis.settings.gpu_cache;
    if (bytes > cap)
        return false;
    for (int index = 0; index < exports->end; index++)
        retire_if_freed(gpu, index);
    while (exports->published_bytes > cap - bytes) {
        int index = stalest(exports, true);
        if (index == NONE)
            return false;
        retire(gpu, index);
    }
    return has_page(gpu);
}

static enum path without_cache(const struct gpu *gpu, const struct gpu_buffer *buffer, size_t bytes)
{
    return plan_without_cache(&gpu->runtime->basis, bytes, buffer->bytes);
}

static enum path take(struct gpu *gpu, struct gpu_buffer *buffer, size_t bytes)
{
    struct exports *exports = &gpu->exports;
    int index = find(exports, buffer->id);
    if (index == NONE)
        index = admit(gpu, buffer);
    if (index == NONE)
        return without_cache(gpu, buffer, bytes);
    struct export *entry = &exports->entries[index];
    entry->last_use = ++exports->uses;
    if (!entry->published) {
        entry->calls++;
        entry->moved += bytes;
        if (!plan_has_earned_mapping(&gpu->runtime->basis, entry->calls, entry->moved))
            return PATH_VIA_HOST_UNEARNED;
        if (!make_room(gpu, weight(entry)))
            return without_cache(gpu, buffer, bytes);
        entry->published = true;
        exports->published_bytes += weight(entry);
        publish(gpu, index, buffer->id);
    }
    entry->users++;
    buffer->export = index;
    return PATH_NONE;
}

enum path exports_take(struct gpu *gpu, struct gpu_buffer *buffer, size_t bytes)
{
    pthread_mutex_lock(&gpu->lock);
    enum path path = take(gpu, buffer, bytes);
    pthread_mutex_unlock(&gpu->lock);
    return path;
}

void exports_put_back(struct gpu *gpu, struct gpu_buffer *buffer)
{
    if (buffer->context == NULL || buffer->export == GPU_NO_EXPORT)
        return;
    pthread_mutex_lock(&gpu->lock);
    gpu->exports.entries[buffer->export].users--;
    pthread_mutex_unlock(&gpu->lock);
    buffer->export = GPU_NO_EXPORT;
}

bool exports_publish_workspace(struct gpu *gpu, const struct gpu_buffer *buffer)
{
    if (!has_page(gpu))
        return false;
    retire_beneath(gpu, buffer);
    publish(gpu, EXPORT_WORKSPACE, buffer->id);
    return true;
}

void exports_retire_workspace(struct gpu *gpu)
{
    unpublish(gpu, EXPORT_WORKSPACE);
}

void exports_retire_idle(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    for (int index = 0; index < gpu->exports.end; index++)
        if (gpu->exports.entries[index].users == 0)
            retire(gpu, index);
    pthread_mutex_unlock(&gpu->lock);
}

void exports_patrol(struct gpu *gpu)
{
    struct exports *exports = &gpu->exports;
    pthread_mutex_lock(&gpu->lock);
    if (exports->end > 0) {
        exports->patrolled = (exports->patrolled + 1) % exports->end;
        retire_if_freed(gpu, exports->patrolled);
    }
    pthread_mutex_unlock(&gpu->lock);
}
