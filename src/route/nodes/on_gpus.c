#include "src/route/nodes/on_gpus.h"

#include "src/route/gpu/route.h"
#include "src/run.h"

bool on_gpus_is_possible(const struct relay *relay, const struct everyone *everyone)
{
    return plan_nodes_may_fold_on_gpus(&relay->plan, relay->call, relay->team->size) &&
           relay->trouble == 0 && relay->span->calls >= relay->span->gpu_retry &&
           (everyone->all & RECORD_ON_GPU) &&
           path_route(plan_choose(everyone, PATH_NONE, gpu_obstacle(relay->team))) ==
               ROUTE_GPU_DIRECT;
}

/* An obstacle that the meeting did not show makes the call dearer than one through the host. */
static void stop_keeping(struct relay *relay)
{
    relay->keeps = false;
    relay->span->gpu_retry = plan_gpu_retry(&relay->team->runtime->basis, relay->span->calls);
}

enum status on_gpus_fold(struct relay *relay)
{
    enum path path = PATH_NONE;
    enum status status = allreduce_run(relay->team, relay->call, &path);
    /* If the driver cannot place a buffer this time, nothing has been folded. */
    relay->folded = relay->keeps = path_route(path) != ROUTE_MPI;
    if (status != STATUS_OK || path_route(path) != ROUTE_GPU_DIRECT)
        stop_keeping(relay);
    if (status == STATUS_OK || status == STATUS_TIMEOUT)
        return status;
    relay->trouble |= RECORD_FAILED;
    return STATUS_OK;
}

static enum status spread_through_host(struct relay *relay)
{
    enum status status = STATUS_OK;
    bool works = true;
    stop_keeping(relay);
    for (size_t chunk = 0; status == STATUS_OK && works && chunk < relay->plan.chunks; chunk++) {
        status = relay_gather(relay, chunk);
        works = !relay->failed;
        if (status == STATUS_OK)
            status = relay_spread(relay, chunk, &works);
    }
    return status == STATUS_OK ? relay_agree(relay) : status;
}

enum status on_gpus_spread(struct relay *relay)
{
    int owners[PLACEMENT_MOST_LANES];
    for (int lane = 0; lane < relay->plan.lanes; lane++)
        owners[lane] = relay_carrier(relay, lane);
    bool done = false;
    enum status status =
        gpu_spread(relay->team, relay->call, relay->plan.lanes, owners, relay->plan.share, &done);
    return status == STATUS_OK && !done ? spread_through_host(relay) : status;
}
