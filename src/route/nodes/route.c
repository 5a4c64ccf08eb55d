/* The `nodes` route. A node meets, and then for each chunk it gathers, an engine reduces among the
 * leaders, and it spreads. What a node cannot do, all learn before anything is written: with the
 * first chunk or, in a large call, by a vote. */
#include "src/route/nodes/route.h"

#include "src/route/nodes/engine.h"
#include "src/shm/meeting.h"
#include "src/shm/run_ahead.h"

enum { TROUBLES = RECORD_NO_STAGING | RECORD_INVALID | RECORD_UNKNOWN_MEMORY | RECORD_FAILED };

static enum status meet(struct node_stage *stage, struct run *run)
{
    unsigned flags = stage->call->invalid ? RECORD_INVALID : gpu_offer(stage->gpu);
    flags |= node_stage_offer(stage, flags == 0 && !stage->plan.votes_first);
    /* No peer acts on this offer. */
    stage->team->buffers_offered = false;
    struct everyone everyone = {flags, flags, true};
    enum status status = stage->team->size > 1
                             ? meeting_join(stage->team, stage->call, flags, &everyone)
                             : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    stage->trouble = everyone.any & TROUBLES;
    stage->posted = everyone.any == 0 && !stage->plan.votes_first;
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

static enum algorithm host_engine(const struct run *run)
{
    return plan_host_engine(&run->inputs->settings, run->call, run->facts.lacks_communicator)
        .algorithm;
}

/* Every leader of every node stops after the same chunk. */
static enum status run_chunks(struct node_stage *stage, enum algorithm engine, bool *crossed)
{
    enum status status = STATUS_OK;
    for (size_t chunk = 0; status == STATUS_OK && *crossed && chunk < stage->plan.chunks; chunk++) {
        if ((status = node_stage_gather(stage, chunk)) != STATUS_OK)
            return status;
        *crossed = stage->memory == NULL || engine_cross_chunk(engine, stage, chunk);
        status = node_stage_spread(stage, chunk, crossed);
    }
    if (status == STATUS_OK && *crossed && call_shifts(stage->call))
        node_stage_move_share(stage);
    return status;
}

/* Ranks that are all alone on their nodes have nothing to gather or spread. MPI must not see
 * padding. */
static bool needs_no_copies(const struct node_stage *stage)
{
    const struct nodes_layout *layout = &stage->multinode->placement.layout;
    return layout_ranks_are_alone(layout) && stage->call->shares == NULL &&
           stage->plan.type == stage->call->type && !fold_type_is_padded(stage->call->type);
}

static void cross_in_buffers(struct node_stage *stage, enum algorithm engine)
{
    const struct range all = {0, stage->call->count};
    const size_t stride = engine == ALGORITHM_ENGINE_MPI
                              ? NODES_ALONE_PIECE / call_element_size(stage->call)
                              : stage->plan.chunk;
    for (size_t index = 0; range_part(all, stride, index).count > 0; index++) {
        const struct call part = call_part(stage->call, range_part(all, stride, index));
        engine_reduce(engine, stage,
                      &(struct reduction){part.send, part.receive, part.count, part.type, part.op,
                                          REDUCTION_TO_ALL, false});
    }
}

static void do_without_gpu_engine(struct run *run)
{
    run->facts.engine_obstacle = REASON_ENGINE_BUFFERS;
    run_decide(run);
}

/* After a vote, for a call in which some rank has GPU buffers. A node that fails on the way keeps
 * in step, and tells the others at the end. */
static enum status execute_on_gpus(struct node_stage *stage, struct run *run)
{
    enum status status = STATUS_OK;
    if (run->decision.algorithm == ALGORITHM_ENGINE_NCCL &&
        (status = engine_start(ALGORITHM_ENGINE_NCCL, run)) != STATUS_OK)
        return status;
    if (run->decision.algorithm == ALGORITHM_ENGINE_NCCL) {
        engine_reduce(ALGORITHM_ENGINE_NCCL, stage, NULL);
        return STATUS_OK;
    }
    if (run->facts.any & RECORD_ON_GPU && plan_folds_on_gpus(run->inputs, run->call, &run->facts))
        status = on_gpus_fold(stage);
    if (status == STATUS_OK && run->decision.algorithm == ALGORITHM_ENGINE_MPI_GPU &&
        (status = on_gpus_cross(stage)) == STATUS_BLOCKED) {
        do_without_gpu_engine(run);
        status = STATUS_OK;
    }
    if (status == STATUS_OK && run->decision.algorithm != ALGORITHM_ENGINE_MPI_GPU)
        status = run_chunks(stage, host_engine(run), &(bool){true});
    unsigned votes = stage->trouble != 0 || stage->failed ? VOTE_TROUBLE : 0;
    if (status != STATUS_OK || (status = node_stage_vote(stage, &votes)) != STATUS_OK)
        return status;
    if (votes != 0)
        return STATUS_GPU_FAILED;
    return stage->keeps ? on_gpus_spread(stage) : STATUS_OK;
}

static enum status vote_and_execute(struct node_stage *stage, struct run *run, bool *crossed)
{
    const enum algorithm engine = run->decision.algorithm;
    const bool suits = engine_is_for_gpus(engine) && engine_takes_buffers(engine, run);
    unsigned votes = (stage->trouble != 0 ? VOTE_TROUBLE : 0) | (suits ? 0 : VOTE_UNSUITED) |
                     (run->facts.any & RECORD_ON_GPU ? VOTE_ON_GPU : 0);
    const enum status status = node_stage_vote(stage, &votes);
    *crossed = !(votes & VOTE_TROUBLE);
    if (status != STATUS_OK || !*crossed)
        return status;
    if (votes & VOTE_DIFFERS)
        return multinode_compare(stage->multinode, stage->call);
    if (votes & VOTE_UNSUITED && engine_is_for_gpus(engine))
        do_without_gpu_engine(run);
    if (votes & VOTE_ON_GPU)
        return execute_on_gpus(stage, run);
    if (!needs_no_copies(stage))
        return run_chunks(stage, engine, crossed);
    cross_in_buffers(stage, engine);
    return STATUS_OK;
}

/* Nodes agree on the host's engine, wherever their buffers lie. */
static enum status execute(struct node_stage *stage, struct run *run, bool *crossed)
{
    enum status status = engine_start(host_engine(run), run);
    if (status != STATUS_OK)
        return status;
    if (stage->plan.votes_first)
        return vote_and_execute(stage, run, crossed);
    status = run_chunks(stage, host_engine(run), crossed);
    return status == STATUS_OK && *crossed && run->facts.any & RECORD_ON_GPU
               ? node_stage_agree(stage)
               : status;
}

static void release(struct node_stage *stage, bool staging_was_read)
{
    if (stage->has_staging && staging_was_read)
        staging_finish(stage->team, true);
    else if (stage->has_staging)
        staging_put_back(stage->team);
    if (stage->memory != NULL)
        leader_put_back(stage->memory);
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
                               .plan = multinode_plan(multinode, call->type, call->op, call->count),
                               .streams = streams(run)};
    const int leader = multinode->placement.leader;
    if (leader != PLACEMENT_NO_LEADER && leader < stage.plan.leaders &&
        (stage.memory = leader_take_memory()) == NULL)
        multinode_require(multinode, STATUS_NO_MEMORY);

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

void nodes_decide(struct run *run, struct multinode_team *multinode, const struct call *call)
{
    struct team *team = multinode->team;
    run_begin(run, multinode->runtime, team, call);
    run->multinode = multinode;
    run->facts.layout = team != NULL ? multinode->placement.layout
                                     : (struct nodes_layout){.nodes = multinode->group->size};
    /* Not the team's own: a rank that is alone on its node needs no mailbox. */
    run->facts.unshared = team != NULL ? REASON_NONE : REASON_NO_MAILBOX;
    if (multinode->calls < multinode->retry)
        run->facts.obstacle = REASON_UNKNOWN_MEMORY;
    run_decide(run);
}

enum status nodes_begin(struct run *run, struct multinode_team *multinode, const struct call *call,
                        bool *is_done)
{
    struct team *team = multinode->team;
    nodes_decide(run, multinode, call);
    if (team == NULL || (run->decision.route == ROUTE_MPI &&
                         plan_nodes_refusal(run->inputs, &run->facts.layout, call) != REASON_NONE))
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
