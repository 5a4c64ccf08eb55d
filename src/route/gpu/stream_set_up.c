#include "src/route/gpu/stream_set_up.h"

#include "src/cuda/channel_memory.h"
#include "src/cuda/enqueue.h"
#include "src/cuda/totals.h"

#include <string.h>

enum { VOTE_UNMAPPED = RECORD_SPARE, VOTE_NOT_REOPENED = RECORD_SPARE };

enum reason stream_prepare(struct gpu_run *run)
{
    struct gpu_context *context = run->send.context;
    const struct enqueued *call = run->call->enqueued;
    if (call->handle == NULL && !enqueue_can_use(context, call->stream))
        return REASON_OTHER_CONTEXT;
    const enum reason obstacle =
        call->terms != NULL ? totals_obstacle(context, call, run->call->receive) : REASON_NONE;
    if (obstacle != REASON_NONE)
        return obstacle;
    run->channel = channel_find(run->team, context, call, &run->channel_serial);
    return module_load_for_streams(context);
}

/* Each rank allocates one of the channel's memories, and maps all others'. `obstacle` comes in as
 * this rank's, and goes out as the greatest. */
static enum status share(const struct gpu_run *run, enum channel_memory memory,
                         enum reason *obstacle)
{
    struct team *team = run->team;
    struct channel_card mine = {0};
    struct channel_card cards[CHANNEL_MOST_RANKS];
    context_enter(run->send.context);
    if (*obstacle == REASON_NONE)
        *obstacle = channel_allocate(run->channel, memory, &run->send, &mine);
    context_leave();
    mine.obstacle = (int32_t)*obstacle;
    enum status status =
        team->runtime->transport->allgather(team->group, &mine, cards, sizeof(mine));
    for (int rank = 0; status == STATUS_OK && rank < team->size; rank++)
        *obstacle = reason_later(*obstacle, (enum reason)cards[rank].obstacle);
    if (status != STATUS_OK || *obstacle != REASON_NONE)
        return status;
    context_enter(run->send.context);
    *obstacle = channel_map(run->channel, memory, cards);
    if (*obstacle == REASON_NONE && memory == CHANNEL_OWN && call_is_captured(run->call))
        *obstacle = channel_give_to_graph(run->channel, run->call->enqueued->graph);
    context_leave();
    return offer_vote(team, obstacle, &(unsigned){0});
}

static bool all_offer_one_channel(const struct gpu_run *run)
{
    bool all = run->channel_serial != 0;
    for (int rank = 0; all && rank < run->team->size; rank++)
        all = peers_of(run)[rank].offer.channel == run->channel_serial;
    return all;
}

/* Gives the run the spare channel that the first rank picks, if all ranks can have it. */
static enum status reopen_spare(struct gpu_run *run)
{
    struct team *team = run->team;
    uint64_t serial = team->rank == 0 ? channel_find_spare(team) : 0;
    memcpy(meeting_next(team)->payload, &serial, sizeof(serial));
    enum status status = meeting_round(team);
    if (status != STATUS_OK)
        return status;
    memcpy(&serial, team_slot(team, 0)->payload, sizeof(serial));
    if (serial == 0)
        return STATUS_OK;
    struct channel *channel = channel_reopen(team, serial, run->call->enqueued);
    context_enter(run->send.context);
    const bool works = channel != NULL && channel->context == run->send.context &&
                       channel_give_to_graph(channel, run->call->enqueued->graph) == REASON_NONE;
    context_leave();
    unsigned flags = works ? 0 : VOTE_NOT_REOPENED;
    status = meeting_vote(team, flags, &flags);
    if (status == STATUS_OK && flags == 0)
        run->channel = channel;
    else if (channel != NULL)
        channel_release(channel);
    return status;
}

enum status stream_set_up_channel(struct gpu_run *run)
{
    if (all_offer_one_channel(run))
        return STATUS_OK;
    run->channel = NULL;
    enum reason obstacle = REASON_NONE;
    enum status status = call_is_captured(run->call) ? reopen_spare(run) : STATUS_OK;
    if (status == STATUS_OK && run->channel == NULL) {
        run->channel = channel_begin(run->team, run->send.context, run->call->enqueued);
        obstacle = run->channel != NULL ? REASON_NONE : REASON_MANY_CHANNELS;
        status = share(run, CHANNEL_OWN, &obstacle);
    }
    if (status == STATUS_OK && obstacle == REASON_NONE && run->channel != NULL) {
        /* The route may run again, by another algorithm. */
        run->channel_serial = run->channel->serial;
        for (int rank = 0; rank < run->team->size; rank++)
            peers_of(run)[rank].offer.channel = run->channel_serial;
        return STATUS_OK;
    }
    if (run->channel != NULL)
        channel_release(run->channel);
    run->facts->obstacle = obstacle;
    return status == STATUS_OK ? STATUS_BLOCKED : status;
}

/* Without it, the small stage serves. */
enum status stream_set_up_stage(const struct gpu_run *run)
{
    struct channel *channel = run->channel;
    const struct call *call = run->call;
    const size_t elements = size_max(call_supplied(call), call_received(call, run->team->rank));
    if (channel->has_tried_large_stage || fold_span(call->type, elements) <= STREAM_SMALL_STAGE)
        return STATUS_OK;
    enum reason obstacle = REASON_NONE;
    const enum status status = share(run, CHANNEL_LARGE_STAGE, &obstacle);
    channel->has_tried_large_stage = true;
    channel->has_large_stage = status == STATUS_OK && obstacle == REASON_NONE;
    return status;
}

enum status stream_set_up_mappings(const struct gpu_run *run)
{
    const bool executes = stream_own_slice(run, stream_slices(run, run->call->count)) != NO_SLICE;
    /* Before the vote: once an executor has returned, it may close what no graph holds. */
    if (call_is_captured(run->call)) {
        channel_hold(run->channel, run->send.export);
        channel_hold(run->channel, run->receive.export);
    }
    unsigned flags = executes && !peers_are_mapped(run) ? VOTE_UNMAPPED : 0;
    enum status status = meeting_vote(run->team, flags, &flags);
    enum reason obstacle = REASON_NONE;
    if (status == STATUS_OK && flags != 0)
        status = executor_set_up(run, executes, &obstacle);
    if (status != STATUS_OK || obstacle == REASON_NONE)
        return status;
    /* The channel is mapped, so its stage can serve. */
    status = executor_fall_back(run, obstacle);
    run->facts->offer = decision_for(ROUTE_GPU_WORKSPACE, obstacle);
    run->facts->obstacle = REASON_NONE;
    return status;
}
