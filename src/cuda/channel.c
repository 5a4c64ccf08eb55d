#include "src/cuda/channel.h"

#include "src/cuda/deferred.h"
#include "src/cuda/idle.h"
#include "src/cuda/mappings.h"
#include "src/cuda/state.h"
#include "src/cuda/streams.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { INBOX_SLOTS = STREAM_PUSH_UP_TO / sizeof(uint32_t) };

static struct channel_slot *slots_of(const struct gpu *gpu, int node_rank)
{
    return (struct channel_slot *)arena_channels(&gpu->runtime->arena, gpu->runtime->node_size) +
           (size_t)node_rank * ARENA_CHANNELS_PER_RANK;
}

static struct channel_slot *own_slot(const struct channel *channel)
{
    return channel->slots[channel->rank];
}

/* The small stage follows the inbox. */
static size_t protocol_bytes(int ranks)
{
    return sizeof(struct allfold_channel) +
           INBOX_SLOTS * (sizeof(uint32_t) + 2 * (size_t)ranks * sizeof(uint64_t));
}

CUdeviceptr channel_stage(const struct channel *channel, enum channel_memory memory, int rank)
{
    return channel->memories[memory][rank] +
           (memory == CHANNEL_OWN ? protocol_bytes(channel->size) : 0);
}

CUdeviceptr channel_address_of(const struct channel *channel, const void *in_slot)
{
    const struct gpu_context *context = channel->context;
    return context->slots_address +
           (size_t)((const char *)in_slot - (const char *)slots_of(context->gpu, 0));
}

struct allfold_device_comm channel_comm(const struct channel *channel)
{
    struct allfold_device_comm comm = {.rank = channel->rank,
                                       .size = channel->size,
                                       .slots = INBOX_SLOTS,
                                       .timeout_ns = deadline_timeout(),
                                       .status =
                                           channel_address_of(channel, &own_slot(channel)->status)};
    memcpy(comm.channels, channel->memories[CHANNEL_OWN], sizeof(comm.channels));
    return comm;
}

static enum channel_owner owner_for(const struct enqueued *call)
{
    if (call->handle != NULL)
        return CHANNEL_OF_HANDLE;
    return call->graph != NULL ? CHANNEL_OF_GRAPH : CHANNEL_OF_TEAM;
}

/* Needs the lock. */
static struct channel *newest_for(const struct team *team, const struct enqueued *call)
{
    struct channel *channel = call->handle == NULL ? team->runtime->gpu->channels : NULL;
    while (channel != NULL && (channel->team != team || channel->owner != owner_for(call) ||
                               channel->capture != call->capture))
        channel = channel->next;
    return channel != NULL && channel->state == CHANNEL_OPEN ? channel : NULL;
}

struct channel *channel_find(const struct team *team, const struct gpu_context *context,
                             const struct enqueued *call, uint64_t *serial)
{
    struct gpu *gpu = team->runtime->gpu;
    pthread_mutex_lock(&gpu->lock);
    struct channel *channel = newest_for(team, call);
    if (channel != NULL && context != NULL && channel->context != context)
        channel = NULL;
    *serial = channel != NULL ? channel->serial : 0;
    pthread_mutex_unlock(&gpu->lock);
    return channel;
}

/* Needs the lock. Moves it on, unless it has come that far. */
static void advance(struct gpu *gpu, struct channel *channel, enum channel_state state)
{
    if (channel->state >= state)
        return;
    channel->state = state;
    atomic_store_explicit(&own_slot(channel)->state, (uint8_t)state, memory_order_release);
    for (int export = 0; export < EXPORTS; export ++)
        if (channel->holds[export])
            exports_let_go(gpu, export);
    memset(channel->holds, 0, sizeof(channel->holds));
    service_signal(gpu_retirements(gpu));
}

static void release(struct gpu *gpu, struct channel *channel)
{
    advance(gpu, channel, CHANNEL_RELEASED);
}

static bool is_spare(const struct channel *channel)
{
    return channel->state == CHANNEL_SPARE || channel->state == CHANNEL_SPARE_WAS_IDLE;
}

/* Of a spare channel. */
static bool all_have_reached(const struct channel *channel, enum channel_state state)
{
    bool all = true;
    for (int rank = 0; rank < channel->size; rank++)
        all &= atomic_load_explicit(&channel->slots[rank]->state, memory_order_acquire) >= state;
    return all;
}

void channel_release(struct channel *channel)
{
    struct gpu *gpu = channel->context->gpu;
    pthread_mutex_lock(&gpu->lock);
    release(gpu, channel);
    pthread_mutex_unlock(&gpu->lock);
}

/* Needs the lock. */
static struct channel_slot *free_slot(const struct gpu *gpu)
{
    struct channel_slot *slots = slots_of(gpu, gpu->runtime->node_rank);
    bool taken[ARENA_CHANNELS_PER_RANK] = {false};
    for (const struct channel *channel = gpu->channels; channel != NULL; channel = channel->next)
        taken[own_slot(channel) - slots] = true;
    for (int index = 0; index < ARENA_CHANNELS_PER_RANK; index++)
        if (!taken[index])
            return memset(&slots[index], 0, sizeof(*slots));
    return NULL;
}

/* Without the service thread, nothing would end a wait for a dead peer. */
static bool enlist(struct gpu *gpu, struct channel *channel)
{
    pthread_mutex_lock(&gpu->lock);
    (void)gpu_start_service(channel->context);
    channel->slots[channel->rank] = free_slot(gpu);
    const bool works =
        own_slot(channel) != NULL && service_start(&gpu->service, gpu_retirements(gpu));
    if (works) {
        channel->id = ++gpu->channels_made;
        channel->next = gpu->channels;
        gpu->channels = channel;
    }
    pthread_mutex_unlock(&gpu->lock);
    service_signal(gpu_retirements(gpu));
    return works;
}

struct channel *channel_begin(struct team *team, struct gpu_context *context,
                              const struct enqueued *call)
{
    struct gpu *gpu = context->gpu;
    const struct runtime *runtime = gpu->runtime;
    const uint64_t serial = ++team->channels_made;
    pthread_mutex_lock(&gpu->lock);
    struct channel *last = newest_for(team, call);
    if (last != NULL && last->owner == CHANNEL_OF_TEAM)
        release(gpu, last);
    pthread_mutex_unlock(&gpu->lock);
    channels_close(gpu);
    (void)deferred_run(context, 0);

    struct channel *channel = malloc(sizeof(*channel));
    if (channel == NULL)
        return NULL;
    *channel = (struct channel){.context = context,
                                .team = team,
                                .serial = serial,
                                .owner = owner_for(call),
                                .capture = call->capture,
                                .rank = team->rank,
                                .size = team->size};
    gpu_state_publish(gpu);
    if (arena_allocate(&runtime->arena, slots_of(gpu, 0),
                       arena_channels_bytes(runtime->node_size)) &&
        enlist(gpu, channel))
        return channel;
    free(channel);
    return NULL;
}

/* Each context registers a view of its own, since a registration ends with the context. */
static bool register_slots(struct gpu_context *context)
{
    const struct runtime *runtime = context->gpu->runtime;
    const size_t bytes = arena_channels_bytes(runtime->node_size);
    static pthread_mutex_t once = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&once);
    if (context->slots_view == NULL) {
        void *view = arena_map_again(&runtime->arena, slots_of(context->gpu, 0), bytes);
        if (view != NULL &&
            driver.cuMemHostRegister(view, bytes, CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS)
            context->slots_view = view;
        else if (view != NULL)
            munmap(view, bytes);
    }
    const bool works = context->slots_address != 0 ||
                       (context->slots_view != NULL &&
                        driver.cuMemHostGetDevicePointer(&context->slots_address,
                                                         context->slots_view, 0) == CUDA_SUCCESS);
    pthread_mutex_unlock(&once);
    return works;
}

static enum reason prepare(struct channel *channel, const struct gpu_buffer *beside)
{
    if (!register_slots(channel->context))
        return REASON_NO_CHANNEL;
    CUresult result =
        driver.cuMemsetD8Async(channel->memories[CHANNEL_OWN][channel->rank], 0,
                               protocol_bytes(channel->size), beside->stream_set->stream);
    if (result == CUDA_SUCCESS)
        result = streams_await(beside);
    if (result == CUDA_SUCCESS && channel->owner == CHANNEL_OF_GRAPH)
        result = driver.cuEventCreate(&channel->last_captured, CU_EVENT_DISABLE_TIMING);
    return result == CUDA_SUCCESS ? REASON_NONE : REASON_NO_CHANNEL;
}

enum reason channel_allocate(struct channel *channel, enum channel_memory memory,
                             const struct gpu_buffer *beside, struct channel_card *card)
{
    const struct gpu *gpu = channel->context->gpu;
    const size_t bytes = memory == CHANNEL_OWN ? protocol_bytes(channel->size) + STREAM_SMALL_STAGE
                                               : STREAM_LARGE_STAGE;
    CUdeviceptr address = 0;
    card->process = process_self();
    card->slot = (int32_t)(own_slot(channel) - slots_of(gpu, gpu->runtime->node_rank));
    if (driver.cuMemAlloc(&address, size_round_up(bytes, GPU_MAPPED_BLOCK)) != CUDA_SUCCESS)
        return REASON_NO_CHANNEL;
    channel->memories[memory][channel->rank] = address;
    if (driver.cuIpcGetMemHandle(&card->handle, address) != CUDA_SUCCESS)
        return REASON_EXPORT_FAILED;
    return memory == CHANNEL_OWN ? prepare(channel, beside) : REASON_NONE;
}

/* In another PID namespace a peer does not show, and cannot be watched. */
static void introduce(struct channel *channel, int rank, const struct channel_card *card)
{
    struct gpu *gpu = channel->context->gpu;
    const bool shows = process_fate(&card->process) != FATE_DEAD;
    pthread_mutex_lock(&gpu->lock);
    channel->slots[rank] = slots_of(gpu, channel->team->members[rank].node_rank) + card->slot;
    channel->processes[rank] = shows ? card->process : (struct process){0};
    pthread_mutex_unlock(&gpu->lock);
}

enum reason channel_map(struct channel *channel, enum channel_memory memory,
                        const struct channel_card *cards)
{
    for (int rank = 0; rank < channel->size; rank++) {
        CUdeviceptr address = 0;
        if (rank == channel->rank)
            continue;
        if (mapping_open(&cards[rank].handle, &address) != CUDA_SUCCESS)
            return REASON_OPEN_FAILED;
        if (memory == CHANNEL_OWN)
            introduce(channel, rank, &cards[rank]);
        channel->memories[memory][rank] = address;
        atomic_fetch_add_explicit(&channel->slots[rank]->holders, 1, memory_order_relaxed);
    }
    return REASON_NONE;
}

/* On a thread of the driver's, where no CUDA call is allowed, and perhaps after MPI_Finalize. */
static void CUDA_CB end_with_graph(void *id)
{
    struct gpu *gpu = gpu_state_acquire();
    if (gpu == NULL)
        return;
    pthread_mutex_lock(&gpu->lock);
    for (struct channel *channel = gpu->channels; channel != NULL; channel = channel->next)
        if (channel->id == (uintptr_t)id)
            advance(gpu, channel, channel->team != NULL ? CHANNEL_SPARE : CHANNEL_RELEASED);
    pthread_mutex_unlock(&gpu->lock);
    gpu_state_release();
}

enum reason channel_give_to_graph(struct channel *channel, CUgraph graph)
{
    CUuserObject object = NULL;
    void *id = (void *)channel->id; /* NOLINT(performance-no-int-to-ptr) */
    if (driver.cuUserObjectCreate(&object, id, end_with_graph, 1,
                                  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) != CUDA_SUCCESS)
        return REASON_GRAPH_REFUSES;
    const CUresult result =
        driver.cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    /* Else the object is left: its release would end the channel under the caller. */
    return result == CUDA_SUCCESS ? REASON_NONE : REASON_GRAPH_REFUSES;
}

/* A graph outlasts its launches, and a launch that a peer has not matched ends only by failing. So
 * without a failure, all ranks have made the same calls, and the protocol can go on from there. */
static bool can_serve_again(const struct channel *channel)
{
    bool can = is_spare(channel) && all_have_reached(channel, CHANNEL_SPARE);
    for (int rank = 0; can && rank < channel->size; rank++)
        can = __atomic_load_n(&channel->slots[rank]->status.failure, __ATOMIC_RELAXED) == 0;
    return can;
}

uint64_t channel_find_spare(const struct team *team)
{
    struct gpu *gpu = team->runtime->gpu;
    pthread_mutex_lock(&gpu->lock);
    const struct channel *channel = gpu->channels;
    while (channel != NULL && (channel->team != team || !can_serve_again(channel)))
        channel = channel->next;
    const uint64_t serial = channel != NULL ? channel->serial : 0;
    pthread_mutex_unlock(&gpu->lock);
    return serial;
}

/* A finding that is still to be reported stays in its slot. */
struct channel *channel_reopen(struct team *team, uint64_t serial, const struct enqueued *call)
{
    struct gpu *gpu = team->runtime->gpu;
    pthread_mutex_lock(&gpu->lock);
    struct channel **link = &gpu->channels;
    while (*link != NULL &&
           ((*link)->team != team || (*link)->serial != serial || !is_spare(*link)))
        link = &(*link)->next;
    struct channel *channel = *link;
    if (channel != NULL) {
        *link = channel->next;
        channel->next = gpu->channels;
        gpu->channels = channel;
        channel->capture = call->capture;
        channel->calls = 0;
        channel->state = CHANNEL_OPEN;
        atomic_store_explicit(&own_slot(channel)->state, CHANNEL_OPEN, memory_order_relaxed);
    }
    pthread_mutex_unlock(&gpu->lock);
    return channel;
}

/* Returns whether there are any. */
static bool advance_spares(const struct gpu_context *context, enum channel_state state)
{
    struct gpu *gpu = context->gpu;
    bool any = false;
    pthread_mutex_lock(&gpu->lock);
    for (struct channel *channel = gpu->channels; channel != NULL; channel = channel->next)
        if (channel->context == context && channel->state == CHANNEL_SPARE) {
            advance(gpu, channel, state);
            any = true;
        }
    pthread_mutex_unlock(&gpu->lock);
    return any;
}

bool channels_note_idle(struct gpu_context *context)
{
    if (!advance_spares(context, CHANNEL_SPARE))
        return false;
    if (!idle_begin(context, 0))
        return true;
    (void)advance_spares(context, CHANNEL_SPARE_WAS_IDLE);
    idle_end();
    return false;
}

void channel_hold(struct channel *channel, int export)
{
    struct gpu *gpu = channel->context->gpu;
    if (export == GPU_NO_EXPORT || channel->holds[export])
        return;
    pthread_mutex_lock(&gpu->lock);
    channel->holds[export] = true;
    exports_hold(gpu, export);
    pthread_mutex_unlock(&gpu->lock);
}

void gpu_forget_team(struct gpu *gpu, const struct team *team)
{
    pthread_mutex_lock(&gpu->lock);
    for (struct channel *channel = gpu->channels; channel != NULL; channel = channel->next) {
        if (channel->team != team)
            continue;
        channel->team = NULL;
        if (channel->owner == CHANNEL_OF_TEAM || is_spare(channel))
            release(gpu, channel);
    }
    pthread_mutex_unlock(&gpu->lock);
}

bool gpu_free_handle(struct gpu *gpu, const struct allfold_device_comm *handle)
{
    pthread_mutex_lock(&gpu->lock);
    struct channel *channel = gpu->channels;
    while (channel != NULL && (channel->owner != CHANNEL_OF_HANDLE ||
                               channel->state != CHANNEL_OPEN || channel->id != handle->id))
        channel = channel->next;
    if (channel != NULL)
        release(gpu, channel);
    pthread_mutex_unlock(&gpu->lock);
    return channel != NULL;
}

/* Needs the lock. Hands over the peers' memories, or this rank's own. False if some are left. */
static bool hand_over(struct channel *channel, bool own)
{
    for (int memory = 0; memory < CHANNEL_MEMORIES; memory++)
        for (int rank = 0; rank < channel->size; rank++) {
            CUdeviceptr *address = &channel->memories[memory][rank];
            if (*address == 0 || own != (rank == channel->rank))
                continue;
            _Atomic uint32_t *holders = &channel->slots[rank]->holders;
            if (!deferred_add(channel->context,
                              (struct deferred){.action = own ? DEFERRED_FREE_OWN : DEFERRED_CLOSE,
                                                .base = *address,
                                                .of_channel = true,
                                                .event = own && memory == CHANNEL_OWN
                                                             ? channel->last_captured
                                                             : NULL,
                                                .holders = holders}))
                return false;
            if (own)
                atomic_fetch_add_explicit(holders, 1, memory_order_relaxed);
            *address = 0;
        }
    return true;
}

static bool has_news(const struct channel *channel)
{
    struct allfold_channel_status *status = &own_slot(channel)->status;
    return __atomic_load_n(&status->finding, __ATOMIC_RELAXED) != 0 ||
           __atomic_load_n(&status->failure, __ATOMIC_RELAXED) != 0;
}

/* What the peer allocates after its reset may not open while this maps the old addresses. */
static bool has_lost_a_peer(const struct channel *channel)
{
    bool any = false;
    for (int rank = 0; rank < channel->size; rank++)
        any |= channel->slots[rank] != NULL &&
               atomic_load_explicit(&channel->slots[rank]->has_ended, memory_order_relaxed);
    return any;
}

/* Needs the lock. Returns whether nothing is left of it. */
static bool close_further(struct gpu *gpu, struct channel *channel)
{
    if ((channel->owner == CHANNEL_OF_TEAM || is_spare(channel)) && has_lost_a_peer(channel))
        release(gpu, channel);
    if (is_spare(channel) && all_have_reached(channel, CHANNEL_SPARE_WAS_IDLE))
        release(gpu, channel);
    if (channel->state == CHANNEL_RELEASED && hand_over(channel, false))
        channel->state = CHANNEL_CLOSING;
    if (channel->state < CHANNEL_CLOSING ||
        atomic_load_explicit(&own_slot(channel)->holders, memory_order_acquire) != 0)
        return false;
    if (channel->state == CHANNEL_FREEING)
        return channel->team == NULL || !has_news(channel);
    if (hand_over(channel, true))
        channel->state = CHANNEL_FREEING;
    return false;
}

static void destroy(struct channel **link)
{
    struct channel *channel = *link;
    if (__atomic_load_n(&own_slot(channel)->status.finding, __ATOMIC_RELAXED) != 0)
        message_say("a call on a stream has met a bad value (ALLFOLD_CHECK), and no call has "
                    "followed it; allfold_stream_query would say where");
    *link = channel->next;
    free(channel);
}

void channels_close(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    for (struct channel **link = &gpu->channels; *link != NULL;)
        if (close_further(gpu, *link))
            destroy(link);
        else
            link = &(*link)->next;
    pthread_mutex_unlock(&gpu->lock);
}

void channels_forget(struct gpu_context *context, bool alive)
{
    struct gpu *gpu = context->gpu;
    for (struct channel *channel = gpu->channels; channel != NULL; channel = channel->next) {
        if (channel->context != context)
            continue;
        atomic_store_explicit(&own_slot(channel)->has_ended, true, memory_order_relaxed);
        if (channel->owner != CHANNEL_OF_HANDLE)
            release(gpu, channel);
        (void)hand_over(channel, false);
        (void)hand_over(channel, true);
        memset(channel->memories, 0, sizeof(channel->memories));
        channel->context = NULL;
    }
    if (context->slots_view != NULL && alive)
        driver.cuMemHostUnregister(context->slots_view);
    if (context->slots_view != NULL)
        munmap(context->slots_view, arena_channels_bytes(gpu->runtime->node_size));
    context->slots_view = NULL;
}

void channels_destroy(struct gpu *gpu)
{
    while (gpu->channels != NULL)
        destroy(&gpu->channels);
}
