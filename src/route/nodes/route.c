/* The `nodes` route. A node meets, and then three stages overlap: it gathers one chunk while the
 * one before crosses, and spreads that while the next crosses. What a node cannot do, all learn in
 * the first inter-node allreduce, before anything is written; they then vote on what to do. */
#include "src/route/nodes/route.h"

#include "src/route/nodes/node_stage.h"
#include "src/shm/meeting.h"
#include "src/shm/run_ahead.h"

enum { TROUBLES = RECORD_NO_STAGING | RECORD_INVALID | RECORD_UNKNOWN_MEMORY | RECORD_FAILED };

static enum status meet(struct node_stage *stage, struct run *run)
{
    unsigned flags = stage->call->invalid ? RECORD_INVALID : gpu_offer(stage->gpu);
    flags |= node_stage_offer(stage, flags == 0);
    /* No peer acts on this offer. */
    stage->team->buffers_offered = false;
    struct everyone everyone = {flags, flags, true};
    enum status status = stage->team->size > 1
                             ? meeting_join(stage->team, stage->call, flags, &everyone)
                             : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    stage->trouble = everyone.any & TROUBLES;
    stage->posted = everyone.any == 0;
    if (!everyone.agree)
        return nodes_mismatch_report(stage);
    run->facts.any = everyone.any;
    run->facts.all = everyone.all;
    if (everyone.all & RECORD_ON_GPU && stage->team->size > 1 && stage->trouble == 0 &&
        stage->multinode->calls >= stage->multinode->gpu_retry)
        run->facts.offer = gpu_slowest_offer(stage->team);
    if (everyone.any & RECORD_ON_GPU)
        run_decide(run);
    return STATUS_OK;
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
    return stage->team->size == 1 && !stage->gpu->located && stage->trouble == 0 &&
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

static enum status execute(struct node_stage *stage, const struct run *run, bool *crossed)
{
    bool on_gpus = run->decision.reason == REASON_FOLDS_ON_GPUS;
    enum status status = stage->plan.votes_first ? vote_first(stage, crossed) : STATUS_OK;
    if (status == STATUS_OK && *crossed && on_gpus)
        status = on_gpus_fold(stage);
    if (status == STATUS_OK && *crossed && needs_no_copies(stage))
        *crossed = cross_in_buffers(stage);
    else if (status == STATUS_OK && *crossed)
        status = run_chunks(stage, crossed);
    if (status == STATUS_OK && *crossed && call_shifts(stage->call))
        node_stage_move_share(stage);
    if (status == STATUS_OK && *crossed && (run->facts.any & RECORD_ON_GPU))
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
    if (stage->gpu->located)
        gpu_release(stage->gpu);
}

/* All ranks come here, or none. */
static enum status resolve_trouble(struct run *run, unsigned trouble)
{
    struct multinode_team *multinode = run->multinode;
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
    /* Finding that out costs as much as a small call. */
    if (!ballot[KNOWN])
        multinode->retry = multinode->calls + RETRY_AFTER_CALLS;
    run->facts.obstacle = ballot[VALID] ? REASON_NO_STAGING : REASON_INVALID;
    if (!ballot[KNOWN])
        run->facts.obstacle = REASON_UNKNOWN_MEMORY;
    return STATUS_BLOCKED;
}

static bool streams(const struct run *run)
{
    const size_t bytes = call_bytes(run->call);
    if (run->call->send == run->call->receive || run->team->size == 1 || bytes < HOST_TOPOLOGY_FROM)
        return false;
    runtime_learn_topology(run->team->runtime);
    return plan_streams(run->inputs, run->team->size, bytes);
}

enum status nodes_route(struct run *run)
{
    struct multinode_team *multinode = run->multinode;
    const struct call *call = run->call;
    struct node_stage stage = {.multinode = multinode,
                               .team = run->team,
                               .call = call,
                               .gpu = &run->gpu,
                               .plan = multinode_plan(multinode, call->type, call->count),
                               .streams = streams(run)};
    stage.is_leader = multinode->placement.leader != PLACEMENT_NO_LEADER &&
                      multinode->placement.leader < stage.plan.leaders;
    if (stage.is_leader)
        leader_open(&stage.leader, multinode, call);

    bool crossed = true;
    enum status status = meet(&stage, run);
    bool contributes = status == STATUS_OK && stage.trouble == 0;
    multinode->out_of_step = status != STATUS_OK;
    multinode->team->deadline = DEADLINE_LATE;
    if (status == STATUS_OK)
        status = execute(&stage, run, &crossed);
    multinode->team->deadline = DEADLINE_PLAIN;
    if (run->decision.reason == REASON_FOLDS_ON_GPUS && !stage.keeps)
        run->decision.reason = REASON_GPUS_VIA_HOST;
    release(&stage, contributes);
    if (status != STATUS_OK || crossed)
        return status;
    return resolve_trouble(run, stage.trouble | (stage.failed ? RECORD_FAILED : 0));
}

enum status nodes_begin(struct run *run, struct multinode_team *multinode, const struct call *call,
                        bool *is_done)
{
    struct team *team = multinode->team;
    run_begin(run, multinode->runtime, team, call);
    run->multinode = multinode;
    run->facts.nodes = team != NULL ? multinode->placement.nodes : multinode->group->size;
    /* Not the team's own: a rank that is alone on its node needs no mailbox. */
    run->facts.unshared = team != NULL ? REASON_NONE : REASON_NO_MAILBOX;
    run->facts.leaders = multinode->placement.leaders;
    if (multinode->calls < multinode->retry)
        run->facts.obstacle = REASON_UNKNOWN_MEMORY;
    run_decide(run);
    if (team == NULL || (run->decision.route == ROUTE_MPI &&
                         plan_nodes_refusal(&run->inputs->settings, call) != REASON_NONE))
        return STATUS_OK;
    team->calls = multinode->calls;
    team->call_id = multinode->call_id;
    enum status status = team_health(team);
    if (status != STATUS_OK || multinode->out_of_step)
        return status != STATUS_OK ? status : nodes_mismatch_refuse(multinode);
    if (run->decision.route == ROUTE_MPI || (run->decision.route == ROUTE_NODES && call->count > 0))
        return STATUS_OK;
    *is_done = call->count == 0;
    if (*is_done && call->invalid)
        run->decision = decision_for(ROUTE_MPI, REASON_INVALID);
    if (!*is_done || !run_ahead_is_possible(team))
        return nodes_mismatch_meet(multinode, call);
    run_ahead_skip(team);
    return STATUS_OK;
}

enum status nodes_hand_over(struct run *run)
{
    struct team *whole = multinode_whole(run->multinode);
    if (whole == NULL)
        return STATUS_NO_MEMORY;
    whole->unshared = run->decision.reason;
    run_begin(run, whole->runtime, whole, run->call);
    return team_health(whole);
}
