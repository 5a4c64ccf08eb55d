#include "src/cuda/channel_watch.h"

#include "src/cuda/card_use.h"
#include "src/cuda/idle.h"
#include "src/cuda/observer.h"
#include "src/cuda/state.h"

/* In place of a stream's `waiting`: as long as it stays, the stream is in the same wait. */
enum { SEEN = CHANNEL_STREAM_WAITS + ALLFOLD_PHASES };

/* These words are plain, since kernels share their declaration. */
static uint32_t load(const uint32_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes it */
static bool replace(uint32_t *word, uint32_t expected, uint32_t value)
{
    return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}

void channel_fail(const struct channel *channel, uint32_t failure)
{
    for (int rank = 0; rank < channel->size; rank++)
        (void)replace(&channel->slots[rank]->status.failure, 0, failure);
}

static void fail_for(const struct channel *channel, uint32_t cause, int missed)
{
    channel_fail(channel, cause | (uint32_t)channel->rank << 8 | (uint32_t)missed);
}

/* A stream clears the flags again, so each of its later waits needs this too. */
static void end_streams_wait(struct gpu *gpu, struct channel *channel)
{
    struct channel_slot *slot = channel_own_slot(channel);
    bool any = false;
    for (int phase = 0; phase < ALLFOLD_PHASES; phase++)
        for (int rank = 0; rank < channel->size; rank++)
            any |= replace(&slot->flags[phase][rank], 0, 1);
    if (!any)
        return;
    channel->waits_since = clock_ns();
    service_signal(gpu_retirements(gpu));
}

/* Kernels keep their own time. */
static void keep_streams_time(const struct channel *channel)
{
    const struct channel_slot *slot = channel_own_slot(channel);
    const uint64_t waited = clock_ns() - channel->waits_since;
    if (deadline_timeout() == 0 || waited >> channel->waits_in_phase <= deadline_timeout())
        return;
    for (int rank = 0; rank < channel->size; rank++)
        if (load(&slot->awaited) >> rank & 1 &&
            load(&slot->flags[channel->waits_in_phase][rank]) == 0 &&
            load(&slot->status.waiting) == SEEN)
            fail_for(channel, ALLFOLD_FAILURE_TIMEOUT, rank);
}

static void look_at_wait(struct channel *channel, uint32_t waiting)
{
    uint32_t *word = &channel_own_slot(channel)->status.waiting;
    const bool is_stream = waiting >= CHANNEL_STREAM_WAITS;
    if (waiting != SEEN)
        (void)replace(word, waiting, is_stream ? SEEN : 0);
    if (waiting != SEEN && is_stream) {
        channel->waits_since = clock_ns();
        channel->waits_in_phase = (waiting - CHANNEL_STREAM_WAITS) % ALLFOLD_PHASES;
        return;
    }
    for (int rank = 0; rank < channel->size; rank++)
        if (process_fate(&channel->processes[rank]) == FATE_DEAD)
            fail_for(channel, ALLFOLD_FAILURE_DEAD, rank);
    if (is_stream)
        keep_streams_time(channel);
}

/* Returns whether to come again soon. */
static bool watch(struct gpu *gpu, struct channel *channel)
{
    const struct allfold_channel_status *status = &channel_own_slot(channel)->status;
    const uint32_t waiting = load(&status->waiting);
    if (waiting != 0 && load(&status->failure) == 0)
        look_at_wait(channel, waiting);
    if (load(&status->failure) == 0)
        return false;
    end_streams_wait(gpu, channel);
    return clock_ns() - channel->waits_since < NS_PER_SECOND;
}

enum service_pace channels_watch(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    enum service_pace pace = gpu->channels != NULL ? SERVICE_NOW_AND_THEN : SERVICE_ON_SIGNAL;
    for (struct channel *channel = gpu->channels; channel != NULL; channel = channel->next)
        if (channel->context != NULL && watch(gpu, channel))
            pace = SERVICE_SOON;
    pthread_mutex_unlock(&gpu->lock);
    return pace;
}

enum { NOBODY = -1 };

/* A peer whose kernel has long been waiting in a channel of the context's. */
static int stalled_peer(const struct gpu_context *context, const struct channel *channel)
{
    if (channel->context != context || channel->state != CHANNEL_OPEN ||
        load(&channel_own_slot(channel)->status.failure) != 0)
        return NOBODY;
    for (int rank = 0; rank < channel->size; rank++)
        if (channel->slots[rank] != NULL &&
            load(&channel->slots[rank]->status.waiting) == ALLFOLD_STALLS)
            return rank;
    return NOBODY;
}

/* Whether a peer stalls, and not since this rank waits for a third. A `cause` ends that. */
static bool holds_up_a_peer(const struct gpu_context *context, uint32_t cause)
{
    struct gpu *gpu = context->gpu;
    bool waits = false;
    bool any = false;
    pthread_mutex_lock(&gpu->lock);
    for (const struct channel *channel = gpu->channels; channel != NULL; channel = channel->next) {
        const struct allfold_channel_status *status = &channel_own_slot(channel)->status;
        waits |= load(&status->waiting) != 0 && load(&status->failure) == 0;
    }
    for (const struct channel *channel = gpu->channels; !waits && channel != NULL;
         channel = channel->next) {
        const int peer = stalled_peer(context, channel);
        any |= peer != NOBODY;
        if (peer != NOBODY && cause != 0)
            channel_fail(channel, cause | (uint32_t)peer << 8 | (uint32_t)channel->rank);
    }
    pthread_mutex_unlock(&gpu->lock);
    return any;
}

/* What may keep the context's work from running, or 0. Of another's launch there is no proof, so a
 * timeout that the user has set decides instead. */
static uint32_t suspected_cause(struct gpu_context *context)
{
    const struct card_use use = card_use_before_wait(context);
    if (use.ranks < 2 || !use.may_be_needed_whole)
        return 0;
    if (card_use_needs_whole(context))
        return CHANNEL_FAILURE_DEADLOCK;
    return deadline_timeout() == 0 ? CHANNEL_FAILURE_CARD_HELD : 0;
}

/* A rank that is late on the host has an idle context, and one whose work goes on tends to launch
 * more. One look can miss a stall, whose own service thread keeps clearing the word, so only a
 * second without one ends the run. */
void channels_end_deadlock(struct gpu_context *context)
{
    const uint32_t cause = holds_up_a_peer(context, 0) ? suspected_cause(context) : 0;
    if (cause == 0)
        return;
    const uint64_t now = clock_ns();
    const unsigned launches = observer->launches();
    const bool goes_on = cause == CHANNEL_FAILURE_CARD_HELD && launches != context->stuck_launches;
    if (now - context->stuck_until > NS_PER_SECOND || goes_on || !idle_is_in_doubt(context))
        context->stuck_since = now;
    context->stuck_until = now;
    context->stuck_launches = launches;
    if (now - context->stuck_since > ALLFOLD_STALL_SECONDS * NS_PER_SECOND)
        (void)holds_up_a_peer(context, cause);
}

uint32_t channels_failure(const struct team *team)
{
    struct gpu *gpu = team->runtime->gpu;
    uint32_t failure = 0;
    pthread_mutex_lock(&gpu->lock);
    for (const struct channel *channel = gpu->channels; failure == 0 && channel != NULL;
         channel = channel->next)
        if (channel->team == team)
            failure = load(&channel_own_slot(channel)->status.failure);
    pthread_mutex_unlock(&gpu->lock);
    return failure;
}

int channels_take_findings(const struct team *team, uint64_t findings[ARENA_CHANNELS_PER_RANK])
{
    struct gpu *gpu = team->runtime->gpu;
    int count = 0;
    pthread_mutex_lock(&gpu->lock);
    for (const struct channel *channel = gpu->channels; channel != NULL; channel = channel->next) {
        uint64_t *word = &channel_own_slot(channel)->status.finding;
        if (channel->team == team && __atomic_load_n(word, __ATOMIC_RELAXED) != 0)
            findings[count++] = __atomic_exchange_n(word, 0, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&gpu->lock);
    return count;
}
