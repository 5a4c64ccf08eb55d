/* The `nodes` route. A node meets, and then three stages overlap: it gathers one chunk while the
 * one before crosses, and spreads that while the next crosses. What a node cannot do, all learn in
 * the first inter-node allreduce, before anything is written; they then vote on what to do. */
#include "src/route/nodes/route.h"

#include "src/route/nodes/node_stage.h"
#include "src/run.h"
#include "src/shm/meeting.h"
#include "src/shm/run_ahead.h"

enum { TROUBLES = RECORD_NO_STAGING | RECORD_INVALID | RECORD_UNKNOWN_MEMORY | RECORD_FAILED };

static enum status fold_in_rank_order(struct multinode_team *multinode, const struct call *call,
                                      enum path reason, enum path *path)
{
    struct team *whole = multinode_whole(multinode);
    if (whole == NULL)
        return STATUS_NO_MEMORY;
    whole->unshared = reason;
    enum status status = allreduce_run(whole, call, path);
    if (path_route(*path) == ROUTE_GPU_VIA_HOST)
        *path = PATH_VIA_HOST_IN_ORDER;
    return status;
}

static enum status meet(struct node_stage *stage, struct everyone *everyone)
{
    unsigned flags = stage->call->invalid ? RECORD_INVALID : gpu_offer(&stage->gpu);
    flags |= node_stage_offer(stage, flags == 0);
    /* No peer acts on this offer. */
    stage->team->buffers_offered = false;
    *everyone = (struct everyone){flags, flags, true};
    enum status status =
        stage->team->size > 1 ? meeting_join(stage->team, stage->call, flags, everyone) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    stage->trouble = everyone->any & TROUBLES;
    stage->posted = everyone->any == 0;
    return everyone->agree ? STATUS_OK : nodes_mismatch_report(stage);
}

static enum status vote_first(struct node_stage *stage, bool *crossed)
{
    unsigned stopped = 0;
    if (stage->multinode->placement.leader == 0) {
        leader_begin(&stage->leader, SCHEDULE_DOUBLING, 0, 0, stage->trouble != 0);
        stopped = leader_finish(&stage->leader) ? 0 : RECORD_SPARE;
    }
    enum status status = meeting_vote(stage->team, stopped, &stopped);
    stage->posted = false;
    *crossed = stopped == 0;
    return status;
}

static enum status gather(struct node_stage *stage, size_t chunk)
{
    return chunk < stage->plan.chunks ? node_stage_gather(stage, chunk) : STATUS_OK;
}

static void begin_schedule(struct node_stage *stage, size_t chunk)
{
    const struct nodes_plan *plan = &stage->plan;
    if (stage->is_leader && chunk < plan->chunks)
        leader_begin(
            &stage->leader, plan->algorithm, chunk,
            plan_chunk(plan, stage->call->count, stage->multinode->placement.leader, chunk).count,
            stage->trouble != 0 || stage->failed);
}

/* Every leader of every node stops after the same chunk. */
static enum status run_chunks(struct node_stage *stage, bool *crossed)
{
    enum status status = gather(stage, 0);
    if (status == STATUS_OK)
        begin_schedule(stage, 0);
    for (size_t chunk = 0; status == STATUS_OK && *crossed && chunk < stage->plan.chunks; chunk++) {
        status = gather(stage, chunk + 1);
        if (status != STATUS_OK)
            break;
        *crossed = !stage->is_leader || leader_finish(&stage->leader);
        begin_schedule(stage, chunk + 1);
        status = node_stage_spread(stage, chunk, crossed);
    }
    if (status == STATUS_OK && stage->is_leader)
        leader_finish(&stage->leader);
    return status;
}

/* A rank that is alone on its node has nothing to gather or spread. MPI must not see padding. */
static bool needs_no_copies(const struct node_stage *stage)
{
    return stage->team->size == 1 && !stage->gpu.located && stage->trouble == 0 &&
           call_wanted(stage->call).count == stage->call->count &&
           stage->plan.algorithm == SCHEDULE_DOUBLING && !fold_type_is_padded(stage->call->type);
}

/* After trouble it still joins one inter-node allreduce, which the other nodes have begun by then.
 */
static bool cross_in_buffers(struct node_stage *stage)
{
    bool crossed = true;
    for (size_t chunk = 0; chunk < stage->plan.chunks; chunk++) {
        const struct call part =
            call_part(stage->call, plan_chunk(&stage->plan, stage->call->count, 0, chunk));
        bool last = !crossed;
        leader_begin_in_buffers(&stage->leader, part.send, part.receive, part.count, last);
        crossed = leader_finish(&stage->leader);
        if (last)
            break;
    }
    return crossed;
}

static enum status execute(struct node_stage *stage, const struct everyone *everyone, bool *crossed)
{
    bool on_gpus = on_gpus_is_possible(stage, everyone);
    enum status status = stage->plan.votes_first ? vote_first(stage, crossed) : STATUS_OK;
    if (status == STATUS_OK && *crossed && on_gpus)
        status = on_gpus_fold(stage);
    if (status == STATUS_OK && *crossed && needs_no_copies(stage))
        *crossed = cross_in_buffers(stage);
    else if (status == STATUS_OK && *crossed)
        status = run_chunks(stage, crossed);
    if (status == STATUS_OK && *crossed && call_shifts(stage->call))
        node_stage_move_share(stage);
    if (status == STATUS_OK && *crossed && (everyone->any & RECORD_ON_GPU))
        status = node_stage_agree(stage);
    return status == STATUS_OK && *crossed && stage->keeps ? on_gpus_spread(stage) : status;
}

static void release(struct node_stage *stage, bool staging_was_read)
{
    if (stage->has_staging && staging_was_read)
        staging_finish(stage->team, true);
    else if (stage->has_staging)
        staging_put_back(stage->team);
    if (stage->is_leader)
        leader_close(&stage->leader);
    if (stage->gpu.located)
        gpu_release(&stage->gpu);
}

/* All ranks come here, or none. */
static enum status resolve_trouble(struct multinode_team *multinode, const struct call *call,
                                   unsigned trouble, enum path *path)
{
    enum { MATCHES, WORKS, VALID, KNOWN, BALLOT };
    int64_t ballot[BALLOT] = {[MATCHES] = !(trouble & TROUBLE_MISMATCH),
                              [WORKS] = !(trouble & RECORD_FAILED),
                              [VALID] = !(trouble & RECORD_INVALID),
                              [KNOWN] = !(trouble & RECORD_UNKNOWN_MEMORY)};
    enum status status = multinode->runtime->transport->least(multinode->group, ballot, BALLOT);
    if (status != STATUS_OK)
        return status;
    if (!ballot[MATCHES] || !ballot[WORKS])
        return ballot[MATCHES] ? STATUS_GPU_FAILED : STATUS_MISMATCH;
    if (ballot[VALID] && ballot[KNOWN])
        return fold_in_rank_order(multinode, call, PATH_EXCHANGE_NO_STAGING, path);
    /* Finding that out costs as much as a small call. */
    if (!ballot[KNOWN])
        multinode->retry = plan_nodes_retry(&multinode->runtime->inputs.settings, multinode->calls);
    *path = ballot[KNOWN] ? PATH_MPI_INVALID : PATH_MPI_UNKNOWN_MEMORY;
    return STATUS_OK;
}

static bool streams(struct team *team, const struct call *call)
{
    const struct plan_team facts = team_facts(team);
    if (call->send == call->receive ||
        !plan_needs_topology(&team->runtime->inputs, &facts, call_bytes(call)))
        return false;
    runtime_learn_topology(team->runtime);
    return plan_host(&team->runtime->inputs, &facts, call->type, call->count).stream;
}

static enum status fold_node_by_node(struct multinode_team *multinode, const struct call *call,
                                     enum path *path)
{
    struct node_stage stage = {.multinode = multinode,
                               .team = multinode->team,
                               .call = call,
                               .plan = multinode_plan(multinode, call->type, call->count),
                               .streams = streams(multinode->team, call)};
    stage.is_leader = multinode->placement.leader != PLACEMENT_NO_LEADER &&
                      multinode->placement.leader < stage.plan.leaders;
    if (stage.is_leader)
        leader_open(&stage.leader, multinode, call);
    gpu_begin(multinode->team, call, &stage.gpu);

    struct everyone everyone;
    bool crossed = true;
    enum status status = meet(&stage, &everyone);
    bool contributes = status == STATUS_OK && stage.trouble == 0;
    multinode->out_of_step = status != STATUS_OK;
    multinode->team->patient = true;
    if (status == STATUS_OK)
        status = execute(&stage, &everyone, &crossed);
    multinode->team->patient = false;
    *path = plan_nodes_path(&stage.plan, stage.gpu.located, stage.keeps);
    release(&stage, contributes);
    if (status != STATUS_OK || crossed)
        return status;
    return resolve_trouble(multinode, call, stage.trouble | (stage.failed ? RECORD_FAILED : 0),
                           path);
}

enum status nodes_allreduce(struct multinode_team *multinode, const struct call *call,
                            enum path *path)
{
    if (plan_nodes_leaves_to_mpi(&multinode->runtime->inputs.settings, call)) {
        *path = PATH_MPI_SHARES_ACROSS_NODES;
        return STATUS_OK;
    }
    if (multinode->team == NULL)
        return fold_in_rank_order(multinode, call, PATH_EXCHANGE_NO_BOARD, path);
    multinode->team->calls = multinode->calls;
    multinode->team->call_id = multinode->call_id;
    enum status status = team_health(multinode->team);
    if (status != STATUS_OK || multinode->out_of_step)
        return status != STATUS_OK ? status : nodes_mismatch_refuse(multinode);
    enum path order = plan_nodes_call_order(&multinode->runtime->inputs.settings, call);
    if (order == PATH_NONE && multinode->calls < multinode->retry) {
        *path = PATH_MPI_UNKNOWN_MEMORY;
        return STATUS_OK;
    }
    if (order == PATH_NONE && call->count > 0)
        return fold_node_by_node(multinode, call, path);
    *path = call->invalid ? PATH_MPI_INVALID : order != PATH_NONE ? order : PATH_NODES_DOUBLING;
    if (call->count == 0 && run_ahead_is_possible(multinode->team)) {
        run_ahead_skip(multinode->team);
        return STATUS_OK;
    }
    status = nodes_mismatch_meet(multinode, call);
    return status == STATUS_OK && order != PATH_NONE && call->count > 0
               ? fold_in_rank_order(multinode, call, order, path)
               : status;
}
