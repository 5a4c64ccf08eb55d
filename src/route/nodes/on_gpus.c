/* A node whose ranks can map each other's GPU buffers folds and spreads there, so that only each
 * leader's share passes through the host. Other nodes see no difference. */
#include "src/route/gpu/route.h"
#include "src/route/nodes/node_stage.h"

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
