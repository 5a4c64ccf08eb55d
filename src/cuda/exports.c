#include "src/cuda/exports.h"

#include "src/cuda/observer.h"
#include "src/cuda/state.h"

enum { NONE = -1 };

static uint64_t weight(const struct export *entry)
{
    return size_round_up(entry->bytes, GPU_MAPPED_BLOCK);
}

static struct publication *publications(const struct gpu *gpu)
{
    return exports_published(&gpu->runtime->arena, gpu->runtime->node_rank);
}

_Atomic uint32_t *exports_holders(const struct gpu *gpu, int export)
{
    return &publications(gpu)[export].holders;
}

/* Peers map an export only in a call that uses it, so between calls the count can only fall. */
static bool is_held(const struct gpu *gpu, int index)
{
    return gpu->exports.has_page &&
           atomic_load_explicit(exports_holders(gpu, index), memory_order_acquire) != 0;
}

static void publish(const struct gpu *gpu, int index, uint64_t id)
{
    atomic_store_explicit(&publications(gpu)[index].id, id, memory_order_release);
}

static void unpublish(const struct gpu *gpu, int index)
{
    publish(gpu, index, 0);
    if (is_held(gpu, index))
        service_signal(gpu_retirements(gpu));
}

static bool has_page(struct gpu *gpu)
{
    if (!gpu->exports.has_page)
        gpu->exports.has_page =
            arena_allocate(&gpu->runtime->arena, publications(gpu), SEGMENT_EXPORTS_BYTES);
    return gpu->exports.has_page;
}

/* The entry stays, since a free must still wait for the peers. */
static void retire(struct gpu *gpu, int index)
{
    struct export *entry = &gpu->exports.entries[index];
    if (entry->published) {
        gpu->exports.published_bytes -= weight(entry);
        unpublish(gpu, index);
    }
    entry->published = false;
    entry->calls = entry->moved = 0;
}

static bool is_replaceable(const struct gpu *gpu, int index)
{
    const struct export *entry = &gpu->exports.entries[index];
    return entry->users == 0 && !entry->published && !is_held(gpu, index);
}

static bool is_retirable(const struct gpu *gpu, int index)
{
    return gpu->exports.entries[index].users == 0 && gpu->exports.entries[index].published;
}

/* The one that has gone unused the longest, of those that qualify. */
static int stalest(const struct gpu *gpu, bool (*qualifies)(const struct gpu *, int index))
{
    const struct export *entries = gpu->exports.entries;
    int found = NONE;
    for (int index = 0; index < gpu->exports.end; index++)
        if ((found == NONE || entries[index].last_use < entries[found].last_use) &&
            qualifies(gpu, index))
            found = index;
    return found;
}

static bool retire_stalest(struct gpu *gpu)
{
    int index = stalest(gpu, is_retirable);
    if (index != NONE)
        retire(gpu, index);
    return index != NONE;
}

static int find(const struct exports *exports, uint64_t id)
{
    for (int index = 0; index < exports->end; index++)
        if (exports->ids[index] == id)
            return index;
    return NONE;
}

static int admit(struct gpu *gpu, const struct gpu_buffer *buffer)
{
    struct exports *exports = &gpu->exports;
    int index = stalest(gpu, is_replaceable);
    if ((index == NONE || exports->ids[index] != 0) && exports->end < EXPORT_WORKSPACE)
        index = exports->end++;
    if (index == NONE && retire_stalest(gpu))
        index = stalest(gpu, is_replaceable);
    if (index == NONE)
        return NONE;
    exports->ids[index] = buffer->id;
    exports->entries[index] = (struct export){.base = buffer->base, .bytes = buffer->bytes};
    return index;
}

static bool make_room(struct gpu *gpu, uint64_t bytes)
{
    uint64_t cap = gpu->runtime->inputs.settings.gpu_cache;
    if (bytes > cap)
        return false;
    while (gpu->exports.published_bytes > cap - bytes)
        if (!retire_stalest(gpu))
            return false;
    return has_page(gpu);
}

static enum reason take(struct gpu *gpu, struct gpu_buffer *buffer, size_t bytes)
{
    struct exports *exports = &gpu->exports;
    int index = find(exports, buffer->id);
    if (index == NONE) {
        /* A segment is made of pieces that were seen, and says nothing of its context. */
        if (!vmm_is_segment(buffer->id)) {
            if (!observer->sees_allocations() || !observer->has_allocation(buffer->base))
                return REASON_UNSEEN;
            atomic_store_explicit(&buffer->context->observed, true, memory_order_relaxed);
        }
        index = admit(gpu, buffer);
    }
    if (index == NONE)
        return REASON_OVER_CACHE;
    struct export *entry = &exports->entries[index];
    entry->last_use = ++exports->uses;
    if (!entry->published) {
        entry->calls++;
        entry->moved += bytes;
        if (!plan_has_earned_mapping(&gpu->runtime->inputs, entry->calls, entry->moved,
                                     entry->bytes))
            return REASON_UNEARNED;
        if (!make_room(gpu, weight(entry)))
            return REASON_OVER_CACHE;
        entry->published = true;
        exports->published_bytes += weight(entry);
        publish(gpu, index, buffer->id);
    }
    entry->users++;
    buffer->export = index;
    return REASON_NONE;
}

enum reason exports_take(struct gpu *gpu, struct gpu_buffer *buffer, size_t bytes)
{
    pthread_mutex_lock(&gpu->lock);
    enum reason reason = take(gpu, buffer, bytes);
    pthread_mutex_unlock(&gpu->lock);
    return reason;
}

bool exports_find_segment(struct gpu *gpu, struct gpu_buffer *segment)
{
    const struct exports *exports = &gpu->exports;
    bool found = false;
    pthread_mutex_lock(&gpu->lock);
    for (int index = 0; !found && index < exports->end; index++) {
        found = vmm_is_segment(exports->ids[index]) &&
                exports->entries[index].base == segment->base &&
                exports->entries[index].bytes == segment->bytes;
        if (found)
            segment->id = exports->ids[index];
    }
    pthread_mutex_unlock(&gpu->lock);
    return found;
}

void exports_add_segment(struct gpu *gpu, struct gpu_buffer *segment)
{
    pthread_mutex_lock(&gpu->lock);
    segment->id = VMM_SEGMENT_ID | ++gpu->exports.segments;
    const int index = admit(gpu, segment);
    if (index != NONE)
        gpu->exports.entries[index].last_use = ++gpu->exports.uses;
    pthread_mutex_unlock(&gpu->lock);
}

bool exports_has_held_pieces(struct gpu *gpu)
{
    bool found = false;
    pthread_mutex_lock(&gpu->lock);
    for (int index = 0; !found && index < gpu->exports.end; index++)
        found = gpu->exports.entries[index].lost_piece && is_held(gpu, index);
    pthread_mutex_unlock(&gpu->lock);
    return found;
}

void exports_unpin(struct gpu *gpu, int export)
{
    gpu->exports.entries[export].users--;
}

void exports_hold(struct gpu *gpu, int export)
{
    gpu->exports.entries[export].users++;
    atomic_fetch_add_explicit(&publications(gpu)[export].graphs, 1, memory_order_relaxed);
}

void exports_let_go(struct gpu *gpu, int export)
{
    atomic_fetch_sub_explicit(&publications(gpu)[export].graphs, 1, memory_order_relaxed);
    exports_unpin(gpu, export);
}

void exports_put_back(struct gpu *gpu, int export)
{
    if (export == GPU_NO_EXPORT)
        return;
    pthread_mutex_lock(&gpu->lock);
    exports_unpin(gpu, export);
    pthread_mutex_unlock(&gpu->lock);
}

bool exports_publish_workspace(struct gpu *gpu, const struct gpu_buffer *buffer)
{
    if (!has_page(gpu))
        return false;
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

/* Needs the lock. */
static int revoke_entry(struct gpu *gpu, int index)
{
    struct export *entry = &gpu->exports.entries[index];
    retire(gpu, index);
    *entry = (struct export){.users = entry->users,
                             .lost_piece = vmm_is_segment(gpu->exports.ids[index])};
    gpu->exports.ids[index] = 0;
    if (!is_held(gpu, index))
        return GPU_NO_EXPORT;
    entry->users++;
    return index;
}

static bool is_revoked_by(const struct export *entry, uint64_t id, uint64_t base)
{
    if (vmm_is_segment(id))
        return base == EXPORTS_FREED ? driver_buffer_id(entry->base) == 0
                                     : base - entry->base < entry->bytes;
    return base == EXPORTS_FREED ? id != 0 && driver_buffer_id(entry->base) != id
                                 : entry->base == base;
}

int exports_revoke(struct gpu *gpu, uint64_t base)
{
    const struct exports *exports = &gpu->exports;
    int pinned = GPU_NO_EXPORT;
    pthread_mutex_lock(&gpu->lock);
    for (int index = 0; pinned == GPU_NO_EXPORT && index < exports->end; index++)
        if (is_revoked_by(&exports->entries[index], exports->ids[index], base))
            pinned = revoke_entry(gpu, index);
    pthread_mutex_unlock(&gpu->lock);
    return pinned;
}
