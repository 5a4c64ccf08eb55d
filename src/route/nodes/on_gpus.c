/* A node whose ranks can map each other's GPU buffers folds and spreads there, so that only each
 * leader's share passes through the host. Other nodes see no difference. If all do so, an
 * engine may take the shares where they lie. */
#include "src/route/gpu/route.h"
#include "src/route/nodes/engine.h"

/* An obstacle that the meeting did not show makes the call dearer than one through the host. */
static void stop_keeping(struct node_stage *stage)
{
    stage->keeps = false;
    stage->multinode->gpu_retry = stage->multinode->calls + RETRY_AFTER_CALLS;
}

enum status on_gpus_fold(struct node_stage *stage)
{
    enum status status = gpu_direct_alone(stage->team, stage->call, NULL);
    stage->folded = stage->keeps = status == STATUS_OK;
    if (status != STATUS_OK)
        stop_keeping(stage);
    if (status == STATUS_OK || status == STATUS_BLOCKED || status == STATUS_TIMEOUT)
        return status == STATUS_TIMEOUT ? status : STATUS_OK;
    stage->trouble |= RECORD_FAILED;
    return STATUS_OK;
}

/* A rank that is alone on its node copies, since the MPI works in place on all leaders or none. */
static bool has_fold_in_place(struct node_stage *stage)
{
    const struct call *call = stage->call;
    if (stage->team->size > 1 || call->send == call->receive)
        return stage->team->size == 1 || stage->folded;
    stage->failed = !gpu_buffer_copy(&stage->gpu->send, &stage->gpu->receive, call_bytes(call));
    return !stage->failed;
}

enum status on_gpus_cross(struct node_stage *stage)
{
    const struct call *call = stage->call;
    unsigned votes = has_fold_in_place(stage) ? 0 : VOTE_UNSUITED;
    const enum status status = node_stage_vote(stage, &votes);
    if (status != STATUS_OK || votes != 0)
        return status != STATUS_OK ? status : STATUS_BLOCKED;
    if (stage->memory == NULL)
        return STATUS_OK;
    const struct range share = range_part((struct range){0, call->count}, stage->plan.share,
                                          (size_t)stage->multinode->placement.leader);
    const size_t stride = NODES_GPU_PIECE / call_element_size(call);
    for (size_t index = 0; range_part(share, stride, index).count > 0; index++) {
        const struct call piece = call_part(call, range_part(share, stride, index));
        engine_reduce(ALGORITHM_ENGINE_MPI_GPU, stage,
                      &(struct reduction){piece.receive, piece.receive, piece.count, call->type,
                                          call->op, REDUCTION_TO_ALL, true});
    }
    return STATUS_OK;
}

static enum status spread_through_host(struct node_stage *stage)
{
    enum status status = STATUS_OK;
    bool works = true;
    stop_keeping(stage);
    for (size_t chunk = 0; status == STATUS_OK && works && chunk < stage->plan.chunks; chunk++) {
        status = node_stage_gather(stage, chunk);
        works = !stage->failed;
        if (status == STATUS_OK)
            status = node_stage_spread(stage, chunk, &works);
    }
    return status == STATUS_OK ? node_stage_agree(stage) : status;
}

enum status on_gpus_spread(struct node_stage *stage)
{
    int owners[PLACEMENT_MOST_LEADERS];
    for (int leader = 0; leader < stage->plan.leaders; leader++)
        owners[leader] = node_stage_leader_rank(stage, leader);
    struct call in_place = *stage->call;
    in_place.send = in_place.receive;
    enum status status =
        gpu_direct_alone(stage->team, &in_place,
                         &(struct gpu_owners){stage->plan.leaders, owners, stage->plan.share});
    return status == STATUS_BLOCKED ? spread_through_host(stage) : status;
}
