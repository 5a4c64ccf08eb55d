/* A node whose ranks can map each other's GPU buffers folds and spreads there, so that only each
 * leader's share passes through the host. Other nodes see no difference. */
#include "src/route/gpu/route.h"
#include "src/route/nodes/node_stage.h"
#include "src/run.h"

bool on_gpus_is_possible(const struct node_stage *stage, const struct everyone *everyone)
{
    return plan_nodes_may_fold_on_gpus(&stage->plan, stage->call, stage->team->size) &&
           stage->trouble == 0 && stage->multinode->calls >= stage->multinode->gpu_retry &&
           (everyone->all & RECORD_ON_GPU) &&
           path_route(plan_choose(everyone, PATH_NONE, gpu_obstacle(stage->team))) ==
               ROUTE_GPU_DIRECT;
}

/* An obstacle that the meeting did not show makes the call dearer than one through the host. */
static void stop_keeping(struct node_stage *stage)
{
    stage->keeps = false;
    stage->multinode->gpu_retry =
        plan_gpu_retry(&stage->team->runtime->inputs, stage->multinode->calls);
}

enum status on_gpus_fold(struct node_stage *stage)
{
    enum path path = PATH_NONE;
    enum status status = allreduce_run(stage->team, stage->call, &path);
    /* If the driver cannot place a buffer this time, nothing has been folded. */
    stage->folded = stage->keeps = path_route(path) != ROUTE_MPI;
    if (status != STATUS_OK || path_route(path) != ROUTE_GPU_DIRECT)
        stop_keeping(stage);
    if (status == STATUS_OK || status == STATUS_TIMEOUT)
        return status;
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
    bool done = false;
    enum status status =
        gpu_spread(stage->team, stage->call, stage->plan.leaders, owners, stage->plan.share, &done);
    return status == STATUS_OK && !done ? spread_through_host(stage) : status;
}
