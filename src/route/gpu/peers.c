#include "src/route/gpu/peers.h"

#include "src/cuda/deferred.h"
#include "src/cuda/idle.h"
#include "src/cuda/mappings.h"
#include "src/cuda/state.h"

_Static_assert(sizeof(struct gpu_offer) + sizeof(CUdeviceptr) * 2 * OFFER_BUFFERS +
                       sizeof(struct handles) <=
                   TEAM_SCRATCH_PER_RANK,
               "the scratch memory holds a rank's part");

static size_t input_span(const struct peers *peers)
{
    return fold_span(peers->run->call->type, peers->run->call->count);
}

/* Where the call's last byte ends in the allocation that a peer offers. A small call asks this for
 * every peer, so the caller works out `span`, the input's, once. */
static inline uint64_t reach_of(const struct peers *peers, int rank, int buffer, size_t span)
{
    const struct call *call = peers->run->call;
    if (buffer == OFFER_RECEIVE && call->shares != NULL)
        span = fold_span(call->type, call_share(call, rank).count);
    uint64_t reach = 0;
    if (span > 0 &&
        __builtin_add_overflow(peers->offers[rank].buffers[buffer].offset, span, &reach))
        return UINT64_MAX;
    return reach;
}

static struct mapping_key key_of(const struct peers *peers, int rank, int buffer)
{
    const struct gpu_offer *offer = &peers->offers[rank];
    return (struct mapping_key){peers->run->team->members[rank].node_rank, offer->exports[buffer],
                                offer->buffers[buffer].id};
}

/* A peer wrote the index. Any that names no export counts as GPU_NO_EXPORT. */
static bool is_cached(struct mapping_key key)
{
    return key.export >= 0 && key.export < EXPORTS;
}

static bool place(const struct peers *peers, int rank, int buffer, CUdeviceptr base)
{
    peers->addresses[buffer][rank] =
        base == 0 ? 0 : base + peers->offers[rank].buffers[buffer].offset;
    return base != 0;
}

struct peers peers_of(struct gpu_run *run)
{
    const int size = run->team->size;
    struct gpu_offer *offers = (struct gpu_offer *)run->team->scratch;
    CUdeviceptr *lists = (CUdeviceptr *)(offers + size);
    const size_t length = (size_t)size;
    return (struct peers){.run = run,
                          .offers = offers,
                          .addresses = {lists, lists + length},
                          .shifted = {lists + 2 * length, lists + 3 * length},
                          .handles = (struct handles *)(lists + 4 * length)};
}

bool peers_are_mapped(const struct peers *peers)
{
    bool all = true;
    for (int rank = 0; rank < peers->run->team->size; rank++)
        all &=
            peers->addresses[OFFER_SEND][rank] != 0 && peers->addresses[OFFER_RECEIVE][rank] != 0;
    return all;
}

struct peers peers_take(struct gpu_run *run)
{
    const struct team *team = run->team;
    const struct peers taken = peers_of(run);
    const struct peers *peers = &taken;
    const size_t span = input_span(peers);
    run->has_peers = true;
    pthread_mutex_lock(&team->runtime->gpu->lock);
    for (int rank = 0; rank < team->size; rank++) {
        peers->offers[rank] = *offer_of(team, rank);
        for (int buffer = 0; rank != team->rank && buffer < OFFER_BUFFERS; buffer++) {
            if (!mappings_can_keep(run->send.context, peers->offers[rank].exports[buffer]))
                peers->offers[rank].exports[buffer] = GPU_NO_EXPORT;
            struct mapping_key key = key_of(peers, rank, buffer);
            uint64_t reach = reach_of(peers, rank, buffer, span);
            (void)place(peers, rank, buffer,
                        is_cached(key) ? mappings_take(run->send.context, key, reach) : 0);
        }
    }
    pthread_mutex_unlock(&team->runtime->gpu->lock);
    peers->addresses[OFFER_SEND][team->rank] = run->send.address;
    peers->addresses[OFFER_RECEIVE][team->rank] = run->receive.address;
    return taken;
}

const CUdeviceptr *peers_at(const struct peers *peers, int buffer, size_t element)
{
    size_t offset = element * fold_traits(peers->run->call->type)->size;
    for (int rank = 0; rank < peers->run->team->size; rank++)
        peers->shifted[buffer][rank] = peers->addresses[buffer][rank] + offset;
    return peers->shifted[buffer];
}

enum status peers_gather_handles(const struct peers *peers, const struct handles *mine, bool *valid)
{
    const struct team *team = peers->run->team;
    enum status status =
        team->runtime->transport->allgather(team->group, mine, peers->handles, sizeof(*mine));
    *valid = status == STATUS_OK;
    for (int rank = 0; rank < team->size; rank++)
        *valid = *valid && peers->handles[rank].valid;
    return status;
}

enum status peers_exchange_handles(const struct peers *peers, bool *valid)
{
    const struct gpu_run *run = peers->run;
    struct handles mine = {.bytes = {run->send.bytes, run->receive.bytes}};
    context_enter(run->send.context);
    mine.valid =
        driver.cuIpcGetMemHandle(&mine.of[OFFER_SEND], run->send.base) == CUDA_SUCCESS &&
        driver.cuIpcGetMemHandle(&mine.of[OFFER_RECEIVE], run->receive.base) == CUDA_SUCCESS;
    context_leave();
    return peers_gather_handles(peers, &mine, valid);
}

static CUdeviceptr open_one(const struct peers *peers, int rank, int buffer)
{
    struct gpu_context *context = peers->run->send.context;
    const CUipcMemHandle *handle = &peers->handles[rank].of[buffer];
    struct mapping_key key = key_of(peers, rank, buffer);
    uint64_t bytes = peers->handles[rank].bytes[buffer];
    uint64_t reach = reach_of(peers, rank, buffer, input_span(peers));
    if (reach > bytes)
        return 0;
    return is_cached(key) ? mappings_open(context, key, reach, handle, bytes)
                          : mapping_open_once(handle);
}

static bool maps_any_once(const struct peers *peers)
{
    bool any = false;
    for (int rank = 0; rank < peers->run->team->size; rank++)
        for (int buffer = 0; buffer < OFFER_BUFFERS; buffer++)
            any |= peers->addresses[buffer][rank] == 0 && !is_cached(key_of(peers, rank, buffer));
    return any;
}

enum reason peers_open(const struct peers *peers)
{
    struct gpu_context *context = peers->run->send.context;
    /* Such a mapping must be closed before the call returns. */
    if (maps_any_once(peers) && !idle_now(context))
        return REASON_NOT_IDLE;
    /* Else a context that is never idle would come to hold all that its peers free. */
    (void)mappings_sweep(context);
    if (deferred_run(context, IDLE_PATIENCE_NS) && deferred_has_closes(context))
        return REASON_NOT_IDLE;
    for (int rank = 0; rank < peers->run->team->size; rank++)
        for (int buffer = 0; buffer < OFFER_BUFFERS; buffer++)
            if (peers->addresses[buffer][rank] == 0 &&
                !place(peers, rank, buffer, open_one(peers, rank, buffer)))
                return REASON_OPEN_FAILED;
    return REASON_NONE;
}

/* Those that are kept, or the others. Returns whether any of the other kind remain. */
static bool let_go(const struct peers *peers, bool cached)
{
    bool remain = false;
    struct gpu_context *context = peers->run->send.context;
    const struct team *team = peers->run->team;
    for (int rank = 0; rank < team->size; rank++)
        for (int buffer = 0; rank != team->rank && buffer < OFFER_BUFFERS; buffer++) {
            CUdeviceptr address = peers->addresses[buffer][rank];
            struct mapping_key key = key_of(peers, rank, buffer);
            if (address == 0 || is_cached(key) != cached) {
                remain |= address != 0;
                continue;
            }
            peers->addresses[buffer][rank] = 0;
            if (cached)
                mappings_put_back(context, key);
            else
                mapping_close(context, address - peers->offers[rank].buffers[buffer].offset);
        }
    return remain;
}

void peers_put_back(const struct peers *peers)
{
    struct gpu *gpu = peers->run->team->runtime->gpu;
    if (!peers->run->has_peers)
        return;
    peers->run->has_peers = false;
    pthread_mutex_lock(&gpu->lock);
    bool remain = let_go(peers, true);
    pthread_mutex_unlock(&gpu->lock);
    if (remain)
        let_go(peers, false);
}
