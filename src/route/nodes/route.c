/* The `nodes` route. A node meets, and then three stages overlap: it gathers one chunk while the
 * one before crosses, and spreads that while the next crosses. What a node cannot do, all learn in
 * the first crossing, before anything is written; they then vote on what to do. */
#include "src/route/nodes/route.h"

#include "src/route/nodes/mismatch.h"
#include "src/route/nodes/on_gpus.h"
#include "src/run.h"
#include "src/shm/meeting.h"
#include "src/shm/run_ahead.h"

enum { TROUBLES = RECORD_NO_STAGING | RECORD_INVALID | RECORD_UNKNOWN_MEMORY | RECORD_FAILED };

static enum status fold_in_rank_order(struct span *span, const struct call *call, enum path reason,
                                      enum path *path)
{
    struct team *whole = span_whole(span);
    if (whole == NULL)
        return STATUS_NO_MEMORY;
    whole->unshared = reason;
    enum status status = allreduce_run(whole, call, path);
    if (path_route(*path) == ROUTE_GPU_VIA_HOST)
        *path = PATH_VIA_HOST_IN_ORDER;
    return status;
}

static enum status meet(struct relay *relay, struct everyone *everyone)
{
    unsigned flags = relay->call->invalid ? RECORD_INVALID : gpu_offer(&relay->gpu);
    flags |= relay_offer(relay, flags == 0);
    /* No peer acts on this offer. */
    relay->team->buffers_offered = false;
    *everyone = (struct everyone){flags, flags, true};
    enum status status =
        relay->team->size > 1 ? meeting_join(relay->team, relay->call, flags, everyone) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    relay->trouble = everyone->any & TROUBLES;
    relay->posted = everyone->any == 0;
    return everyone->agree ? STATUS_OK : nodes_mismatch_report(relay);
}

static enum status vote_first(struct relay *relay, bool *crossed)
{
    unsigned stopped = 0;
    if (relay->span->placement.lane == 0) {
        lane_begin(&relay->lane, CROSSING_DOUBLING, 0, 0, relay->trouble != 0);
        stopped = lane_finish(&relay->lane) ? 0 : RECORD_SPARE;
    }
    enum status status = meeting_vote(relay->team, stopped, &stopped);
    relay->posted = false;
    *crossed = stopped == 0;
    return status;
}

static enum status gather(struct relay *relay, size_t chunk)
{
    return chunk < relay->plan.chunks ? relay_gather(relay, chunk) : STATUS_OK;
}

static void begin_crossing(struct relay *relay, size_t chunk)
{
    const struct nodes_plan *plan = &relay->plan;
    if (relay->is_lane && chunk < plan->chunks)
        lane_begin(&relay->lane, plan->crossing, chunk,
                   plan_chunk(plan, relay->call->count, relay->span->placement.lane, chunk).count,
                   relay->trouble != 0 || relay->failed);
}

/* Every lane of every node stops after the same chunk. */
static enum status relay_chunks(struct relay *relay, bool *crossed)
{
    enum status status = gather(relay, 0);
    if (status == STATUS_OK)
        begin_crossing(relay, 0);
    for (size_t chunk = 0; status == STATUS_OK && *crossed && chunk < relay->plan.chunks; chunk++) {
        status = gather(relay, chunk + 1);
        if (status != STATUS_OK)
            break;
        *crossed = !relay->is_lane || lane_finish(&relay->lane);
        begin_crossing(relay, chunk + 1);
        status = relay_spread(relay, chunk, crossed);
    }
    if (status == STATUS_OK && relay->is_lane)
        lane_finish(&relay->lane);
    return status;
}

/* A rank that is alone on its node has nothing to gather or spread. MPI must not see padding. */
static bool needs_no_copies(const struct relay *relay)
{
    return relay->team->size == 1 && !relay->gpu.located && relay->trouble == 0 &&
           call_wanted(relay->call).count == relay->call->count &&
           relay->plan.crossing == CROSSING_DOUBLING && !fold_type_is_padded(relay->call->type);
}

/* After trouble it still joins one crossing, which the other nodes have begun by then. */
static bool cross_in_buffers(struct relay *relay)
{
    bool crossed = true;
    for (size_t chunk = 0; chunk < relay->plan.chunks; chunk++) {
        const struct call part =
            call_part(relay->call, plan_chunk(&relay->plan, relay->call->count, 0, chunk));
        bool last = !crossed;
        lane_begin_in_buffers(&relay->lane, part.send, part.receive, part.count, last);
        crossed = lane_finish(&relay->lane);
        if (last)
            break;
    }
    return crossed;
}

static enum status execute(struct relay *relay, const struct everyone *everyone, bool *crossed)
{
    bool on_gpus = on_gpus_is_possible(relay, everyone);
    enum status status = relay->plan.votes_first ? vote_first(relay, crossed) : STATUS_OK;
    if (status == STATUS_OK && *crossed && on_gpus)
        status = on_gpus_fold(relay);
    if (status == STATUS_OK && *crossed && needs_no_copies(relay))
        *crossed = cross_in_buffers(relay);
    else if (status == STATUS_OK && *crossed)
        status = relay_chunks(relay, crossed);
    if (status == STATUS_OK && *crossed && call_shifts(relay->call))
        relay_move_share(relay);
    if (status == STATUS_OK && *crossed && (everyone->any & RECORD_ON_GPU))
        status = relay_agree(relay);
    return status == STATUS_OK && *crossed && relay->keeps ? on_gpus_spread(relay) : status;
}

static void release(struct relay *relay, bool staging_was_read)
{
    if (relay->has_staging && staging_was_read)
        staging_finish(relay->team, true);
    else if (relay->has_staging)
        staging_put_back(relay->team);
    if (relay->is_lane)
        lane_close(&relay->lane);
    if (relay->gpu.located)
        gpu_release(&relay->gpu);
}

/* All ranks come here, or none. */
static enum status resolve_trouble(struct span *span, const struct call *call, unsigned trouble,
                                   enum path *path)
{
    enum { MATCHES, WORKS, VALID, KNOWN, BALLOT };
    int64_t ballot[BALLOT] = {[MATCHES] = !(trouble & TROUBLE_MISMATCH),
                              [WORKS] = !(trouble & RECORD_FAILED),
                              [VALID] = !(trouble & RECORD_INVALID),
                              [KNOWN] = !(trouble & RECORD_UNKNOWN_MEMORY)};
    enum status status = span->runtime->transport->least(span->group, ballot, BALLOT);
    if (status != STATUS_OK)
        return status;
    if (!ballot[MATCHES] || !ballot[WORKS])
        return ballot[MATCHES] ? STATUS_GPU_FAILED : STATUS_MISMATCH;
    if (ballot[VALID] && ballot[KNOWN])
        return fold_in_rank_order(span, call, PATH_EXCHANGE_NO_STAGING, path);
    /* Finding that out costs as much as a small call. */
    if (!ballot[KNOWN])
        span->retry = plan_nodes_retry(&span->runtime->basis.settings, span->calls);
    *path = ballot[KNOWN] ? PATH_MPI_INVALID : PATH_MPI_UNKNOWN_MEMORY;
    return STATUS_OK;
}

static bool streams(struct team *team, const struct call *call)
{
    const struct plan_team facts = team_facts(team);
    if (call->send == call->receive ||
        !plan_needs_topology(&team->runtime->basis, &facts, call_bytes(call)))
        return false;
    runtime_learn_topology(team->runtime);
    return plan_host(&team->runtime->basis, &facts, call->type, call->count).stream;
}

static enum status fold_node_by_node(struct span *span, const struct call *call, enum path *path)
{
    struct relay relay = {.span = span,
                          .team = span->team,
                          .call = call,
                          .plan = span_plan(span, call->type, call->count),
                          .streams = streams(span->team, call)};
    relay.is_lane =
        span->placement.lane != PLACEMENT_NO_LANE && span->placement.lane < relay.plan.lanes;
    if (relay.is_lane)
        lane_open(&relay.lane, span, call);
    gpu_begin(span->team, call, &relay.gpu);

    struct everyone everyone;
    bool crossed = true;
    enum status status = meet(&relay, &everyone);
    bool contributes = status == STATUS_OK && relay.trouble == 0;
    span->out_of_step = status != STATUS_OK;
    span->team->patient = true;
    if (status == STATUS_OK)
        status = execute(&relay, &everyone, &crossed);
    span->team->patient = false;
    *path = plan_nodes_path(&relay.plan, relay.gpu.located, relay.keeps);
    release(&relay, contributes);
    if (status != STATUS_OK || crossed)
        return status;
    return resolve_trouble(span, call, relay.trouble | (relay.failed ? RECORD_FAILED : 0), path);
}

enum status nodes_allreduce(struct span *span, const struct call *call, enum path *path)
{
    if (plan_nodes_leaves_to_mpi(&span->runtime->basis.settings, call)) {
        *path = PATH_MPI_SHARES_ACROSS_NODES;
        return STATUS_OK;
    }
    if (span->team == NULL)
        return fold_in_rank_order(span, call, PATH_EXCHANGE_NO_BOARD, path);
    span->team->calls = span->calls;
    span->team->title = span->title;
    enum status status = team_health(span->team);
    if (status != STATUS_OK || span->out_of_step)
        return status != STATUS_OK ? status : nodes_mismatch_refuse(span);
    enum path order = plan_nodes_call_order(&span->runtime->basis.settings, call);
    if (order == PATH_NONE && span->calls < span->retry) {
        *path = PATH_MPI_UNKNOWN_MEMORY;
        return STATUS_OK;
    }
    if (order == PATH_NONE && call->count > 0)
        return fold_node_by_node(span, call, path);
    *path = call->invalid ? PATH_MPI_INVALID : order != PATH_NONE ? order : PATH_NODES_DOUBLING;
    if (call->count == 0 && run_ahead_is_possible(span->team)) {
        run_ahead_skip(span->team);
        return STATUS_OK;
    }
    status = nodes_mismatch_meet(span, call);
    return status == STATUS_OK && order != PATH_NONE && call->count > 0
               ? fold_in_rank_order(span, call, order, path)
               : status;
}
