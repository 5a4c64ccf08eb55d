#include "src/route/gpu/peers.h"

#include "src/cuda/deferred.h"
#include "src/cuda/idle.h"
#include "src/cuda/mappings.h"
#include "src/cuda/state.h"
#include "src/route/gpu/descriptors.h"
#include "src/shm/meeting.h"

#include <stdlib.h>

/* Behind the peers lie the lists of peers_at, the handles, and the requests for descriptors. */
_Static_assert(sizeof(struct peer) + sizeof(CUdeviceptr) * OFFER_BUFFERS + sizeof(struct handles) +
                       sizeof(struct descriptor_request) <=
                   TEAM_SCRATCH_PER_RANK,
               "the scratch memory holds a rank's part");

static CUdeviceptr *list_of(const struct gpu_run *run, int buffer)
{
    const size_t size = (size_t)run->team->size;
    return (CUdeviceptr *)(peers_of(run) + size) + (size_t)buffer * size;
}

/* Where the call's last byte ends in the allocation that a peer offers. A small call asks this for
 * every peer, so the caller works out `span`, the input's, once. */
static inline uint64_t reach_of(const struct gpu_run *run, int rank, int buffer, size_t span)
{
    const struct call *call = run->call;
    if (buffer == OFFER_RECEIVE && (call->shares != NULL || call->enqueued != NULL))
        span = fold_span(call->type, call_received(call, rank));
    if (buffer == OFFER_SEND && call->move != NULL)
        span = shares_of(&call->move->blocks, rank).count;
    uint64_t reach = 0;
    if (span > 0 &&
        __builtin_add_overflow(peers_of(run)[rank].offer.buffers[buffer].offset, span, &reach))
        return UINT64_MAX;
    return reach;
}

static struct mapping_key key_of(const struct gpu_run *run, int rank, int buffer)
{
    const struct gpu_offer *offer = &peers_of(run)[rank].offer;
    return (struct mapping_key){run->team->members[rank].node_rank, offer->exports[buffer],
                                offer->buffers[buffer].id};
}

/* A peer wrote the index. Any that names no export counts as GPU_NO_EXPORT. */
static bool is_cached(struct mapping_key key)
{
    return key.export >= 0 && key.export < EXPORTS;
}

static bool place(const struct gpu_run *run, int rank, int buffer, CUdeviceptr base)
{
    peers_of(run)[rank].addresses[buffer] =
        base == 0 ? 0 : base + peers_of(run)[rank].offer.buffers[buffer].offset;
    return base != 0;
}

bool peers_are_mapped(const struct gpu_run *run)
{
    bool all = true;
    for (int rank = 0; rank < run->team->size; rank++)
        all &= peers_of(run)[rank].addresses[OFFER_SEND] != 0 &&
               peers_of(run)[rank].addresses[OFFER_RECEIVE] != 0;
    return all;
}

bool peers_offer_segments(const struct gpu_run *run)
{
    bool any = false;
    for (int rank = 0; rank < run->team->size; rank++)
        for (int buffer = 0; buffer < OFFER_BUFFERS; buffer++)
            any |= vmm_is_segment(peers_of(run)[rank].offer.buffers[buffer].id);
    return any;
}

void peers_take(struct gpu_run *run)
{
    const struct team *team = run->team;
    const size_t span = fold_span(run->call->type, call_supplied(run->call));
    run->has_peers = true;
    pthread_mutex_lock(&team->runtime->gpu->lock);
    for (int rank = 0; rank < team->size; rank++) {
        peers_of(run)[rank].offer = *offer_of(team, rank);
        for (int buffer = 0; rank != team->rank && buffer < OFFER_BUFFERS; buffer++) {
            if (!mappings_can_keep(run->send.context, peers_of(run)[rank].offer.exports[buffer]))
                peers_of(run)[rank].offer.exports[buffer] = GPU_NO_EXPORT;
            struct mapping_key key = key_of(run, rank, buffer);
            uint64_t reach = reach_of(run, rank, buffer, span);
            (void)place(run, rank, buffer,
                        is_cached(key) ? mappings_take(run->send.context, key, reach) : 0);
        }
    }
    pthread_mutex_unlock(&team->runtime->gpu->lock);
    peers_of(run)[team->rank].addresses[OFFER_SEND] = run->send.address;
    peers_of(run)[team->rank].addresses[OFFER_RECEIVE] = run->receive.address;
    peers_of(run)[team->rank].imports = NULL;
}

const CUdeviceptr *peers_at(const struct gpu_run *run, int buffer, size_t element)
{
    CUdeviceptr *list = list_of(run, buffer);
    size_t offset = element * fold_traits(run->call->type)->size;
    for (int rank = 0; rank < run->team->size; rank++)
        list[rank] = peers_of(run)[rank].addresses[buffer] + offset;
    return list;
}

enum status peers_gather_handles(const struct gpu_run *run, const struct handles *mine,
                                 const struct handles **all)
{
    struct team *team = run->team;
    struct handles *handles = (struct handles *)list_of(run, OFFER_BUFFERS);
    enum status status = meeting_allgather(team, mine, handles, sizeof(*mine));
    bool valid = status == STATUS_OK;
    for (int rank = 0; rank < team->size; rank++)
        valid = valid && handles[rank].valid;
    *all = valid ? handles : NULL;
    return status;
}

static const struct gpu_buffer *own_buffer(const struct gpu_run *run, int buffer)
{
    return buffer == OFFER_SEND ? &run->send : &run->receive;
}

static struct vmm_import **imports_of(const struct gpu_run *run)
{
    return &peers_of(run)[run->team->rank].imports;
}

/* A segment that holds both buffers travels once, as the first's. */
static int first_in_allocation(const struct gpu_run *run, int rank, int buffer)
{
    const struct offered_buffer *buffers = peers_of(run)[rank].offer.buffers;
    return buffers[buffer].id == buffers[OFFER_SEND].id ? OFFER_SEND : buffer;
}

static struct vmm_import *import_of(const struct gpu_run *run, int rank, int buffer)
{
    struct vmm_import *imports = *imports_of(run);
    return imports == NULL
               ? NULL
               : &imports[rank * OFFER_BUFFERS + first_in_allocation(run, rank, buffer)];
}

static void release_imports(const struct gpu_run *run)
{
    if (*imports_of(run) == NULL)
        return;
    context_enter(run->send.context);
    for (int index = 0; index < run->team->size * OFFER_BUFFERS; index++)
        vmm_import_release(&(*imports_of(run))[index]);
    context_leave();
}

/* Empty, for a segment that this rank has yet to map; else NULL. */
static struct vmm_import *begin_import(const struct gpu_run *run, int rank, int buffer)
{
    if (peers_of(run)[rank].addresses[buffer] != 0)
        return NULL;
    if (*imports_of(run) == NULL)
        *imports_of(run) =
            calloc((size_t)run->team->size * OFFER_BUFFERS, sizeof(struct vmm_import));
    struct vmm_import *import = import_of(run, rank, buffer);
    if (import != NULL)
        import->bytes = 0;
    return import;
}

static enum status pass_segments(const struct gpu_run *run, bool wanted, const struct handles **all)
{
    const struct handles *handles = *all;
    struct descriptor_request *requests = (struct descriptor_request *)(handles + run->team->size);
    enum status status = STATUS_OK;
    bool sent = true;
    release_imports(run);
    for (int rank = 0; rank < run->team->size; rank++)
        for (int buffer = 0; status == STATUS_OK && sent && buffer < OFFER_BUFFERS; buffer++)
            if (handles[rank].pieces[buffer] != 0)
                status = descriptors_pass(run, requests, rank, own_buffer(run, buffer)->base,
                                          handles[rank].pieces[buffer],
                                          wanted ? begin_import(run, rank, buffer) : NULL, &sent);
    if (status != STATUS_OK || !sent)
        *all = NULL;
    return status;
}

enum status peers_exchange_handles(const struct gpu_run *run, bool wanted,
                                   const struct handles **all)
{
    struct handles mine = {.valid = true};
    context_enter(run->send.context);
    for (int buffer = 0; mine.valid && buffer < OFFER_BUFFERS; buffer++) {
        const struct gpu_buffer *own = own_buffer(run, buffer);
        mine.bytes[buffer] = own->bytes;
        if (!vmm_is_segment(own->id))
            mine.valid = driver.cuIpcGetMemHandle(&mine.of[buffer], own->base) == CUDA_SUCCESS;
        else if (first_in_allocation(run, run->team->rank, buffer) == buffer)
            mine.pieces[buffer] = vmm_count_pieces(own);
    }
    context_leave();
    enum status status = peers_gather_handles(run, &mine, all);
    return *all != NULL ? pass_segments(run, wanted, all) : status;
}

static CUdeviceptr open_segment(const struct gpu_run *run, struct mapping_key key, uint64_t reach,
                                const struct vmm_import *import, uint64_t bytes)
{
    struct gpu_context *context = run->send.context;
    pthread_mutex_lock(&context->gpu->lock);
    CUdeviceptr base = is_cached(key) ? mappings_take(context, key, reach) : 0;
    pthread_mutex_unlock(&context->gpu->lock);
    if (base != 0 || import == NULL || import->bytes != bytes)
        return base;
    base = vmm_import_map(context, import);
    return base != 0 && is_cached(key) ? mappings_keep(context, key, reach, base, bytes) : base;
}

static CUdeviceptr open_one(const struct gpu_run *run, int rank, int buffer,
                            const struct handles *handles)
{
    struct gpu_context *context = run->send.context;
    const CUipcMemHandle *handle = &handles->of[buffer];
    struct mapping_key key = key_of(run, rank, buffer);
    uint64_t bytes = handles->bytes[buffer];
    uint64_t reach =
        reach_of(run, rank, buffer, fold_span(run->call->type, call_supplied(run->call)));
    if (reach > bytes)
        return 0;
    if (vmm_is_segment(key.id))
        return open_segment(run, key, reach, import_of(run, rank, buffer), bytes);
    if (is_cached(key))
        return mappings_open(context, key, reach, handle, bytes);
    CUdeviceptr base = 0;
    return mapping_open(handle, &base) == CUDA_SUCCESS ? base : 0;
}

static bool maps_any_once(const struct gpu_run *run)
{
    bool any = false;
    for (int rank = 0; rank < run->team->size; rank++)
        for (int buffer = 0; buffer < OFFER_BUFFERS; buffer++)
            any |=
                peers_of(run)[rank].addresses[buffer] == 0 && !is_cached(key_of(run, rank, buffer));
    return any;
}

static enum reason open_all(const struct gpu_run *run, const struct handles *handles)
{
    struct gpu_context *context = run->send.context;
    /* Such a mapping must be closed before the call returns. */
    if (maps_any_once(run) && !idle_now(context))
        return REASON_NOT_IDLE;
    /* Else a context that is never idle would come to hold all that its peers free. A capture
     * is never idle, and its graph would be staged for good. */
    (void)mappings_sweep(context);
    if (!call_is_captured(run->call) && deferred_run(context, IDLE_PATIENCE_NS) &&
        deferred_has_closes(context))
        return REASON_NOT_IDLE;
    for (int rank = 0; rank < run->team->size; rank++)
        for (int buffer = 0; buffer < OFFER_BUFFERS; buffer++)
            if (peers_of(run)[rank].addresses[buffer] == 0 &&
                !place(run, rank, buffer, open_one(run, rank, buffer, &handles[rank])))
                return REASON_OPEN_FAILED;
    return REASON_NONE;
}

enum reason peers_open(const struct gpu_run *run, const struct handles *handles)
{
    const enum reason obstacle = open_all(run, handles);
    release_imports(run);
    return obstacle;
}

static void close_one(const struct gpu_run *run, int rank, int buffer, CUdeviceptr address)
{
    const struct offered_buffer *offered = &peers_of(run)[rank].offer.buffers[buffer];
    const struct vmm_import *import = import_of(run, rank, buffer);
    mapping_close_export(run->send.context, offered->id, address - offered->offset,
                         import != NULL ? import->bytes : 0);
}

/* Those that are kept, or the others. Returns whether any of the other kind remain. */
static bool let_go(const struct gpu_run *run, bool cached)
{
    bool remain = false;
    struct gpu_context *context = run->send.context;
    const struct team *team = run->team;
    for (int rank = 0; rank < team->size; rank++)
        for (int buffer = 0; rank != team->rank && buffer < OFFER_BUFFERS; buffer++) {
            CUdeviceptr address = peers_of(run)[rank].addresses[buffer];
            struct mapping_key key = key_of(run, rank, buffer);
            if (address == 0 || is_cached(key) != cached) {
                remain |= address != 0;
                continue;
            }
            peers_of(run)[rank].addresses[buffer] = 0;
            if (cached)
                mappings_put_back(context, key);
            else
                close_one(run, rank, buffer, address);
        }
    return remain;
}

void peers_put_back(struct gpu_run *run)
{
    struct gpu *gpu = run->team->runtime->gpu;
    if (!run->has_peers)
        return;
    run->has_peers = false;
    pthread_mutex_lock(&gpu->lock);
    bool remain = let_go(run, true);
    pthread_mutex_unlock(&gpu->lock);
    if (remain)
        let_go(run, false);
    release_imports(run);
    free(*imports_of(run));
    *imports_of(run) = NULL;
}
