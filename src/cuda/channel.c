#include "src/cuda/channel.h"

#include "src/cuda/channel_memory.h"
#include "src/cuda/deferred.h"
#include "src/cuda/idle.h"
#include "src/cuda/state.h"

#include <stdlib.h>
#include <string.h>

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
    atomic_store_explicit(&channel_own_slot(channel)->state, (uint8_t)state, memory_order_release);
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
    struct channel_slot *slots = channel_slots_of(gpu, gpu->runtime->node_rank);
    bool taken[ARENA_CHANNELS_PER_RANK] = {false};
    for (const struct channel *channel = gpu->channels; channel != NULL; channel = channel->next)
        taken[channel_own_slot(channel) - slots] = true;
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
    const bool works = channel_own_slot(channel) != NULL && gpu_join_service(gpu);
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
    if (arena_allocate(&runtime->arena, channel_slots_of(gpu, 0),
                       arena_channels_bytes(runtime->node_size)) &&
        enlist(gpu, channel))
        return channel;
    free(channel);
    return NULL;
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
        atomic_store_explicit(&channel_own_slot(channel)->state, CHANNEL_OPEN,
                              memory_order_relaxed);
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
    struct allfold_channel_status *status = &channel_own_slot(channel)->status;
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
        atomic_load_explicit(&channel_own_slot(channel)->holders, memory_order_acquire) != 0)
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
    if (__atomic_load_n(&channel_own_slot(channel)->status.finding, __ATOMIC_RELAXED) != 0)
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
        atomic_store_explicit(&channel_own_slot(channel)->has_ended, true, memory_order_relaxed);
        if (channel->owner != CHANNEL_OF_HANDLE)
            release(gpu, channel);
        (void)hand_over(channel, false);
        (void)hand_over(channel, true);
        memset(channel->memories, 0, sizeof(channel->memories));
        channel->context = NULL;
    }
    channel_slots_forget(context, alive);
}

void channels_destroy(struct gpu *gpu)
{
    while (gpu->channels != NULL)
        destroy(&gpu->channels);
}
