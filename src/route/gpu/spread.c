/* gpu_spread is a gpu-direct call in place whose executors copy instead of folding. They are those
 * of an allreduce of the same size, so after one they have the mappings and the kernel. */
#include "src/route/gpu/algorithms.h"
#include "src/shm/meeting.h"

static enum status meet_and_copy(struct gpu_run *run, bool *done)
{
    struct team *team = run->team;
    struct everyone everyone;
    enum status status = meeting_join(team, run->call, gpu_offer(run), &everyone);
    if (status == STATUS_OK)
        status = everyone.agree ? record_status(everyone.any) : meeting_report_mismatch(team);
    if (status != STATUS_OK || !(everyone.all & RECORD_ON_GPU))
        return status;
    enum path path = plan_choose(&everyone, PATH_NONE, gpu_obstacle(team));
    if (path_route(path) == ROUTE_GPU_DIRECT)
        status = gpu_direct_execute(run, &path);
    *done = status == STATUS_OK && path_route(path) == ROUTE_GPU_DIRECT;
    return status;
}

enum status gpu_spread(struct team *team, const struct call *call, int owners, const int *owner,
                       size_t stride, bool *done)
{
    enum status status = team_health(team);
    *done = status == STATUS_OK && (call->count == 0 || team->size == 1);
    if (status != STATUS_OK || *done)
        return status;

    const struct gpu_owners list = {owners, owner, stride};
    struct call in_place = *call;
    in_place.send = call->receive;
    in_place.check = FOLD_CHECK_OFF;
    struct gpu_run run;
    gpu_begin(team, &in_place, &run);
    run.owners = &list;
    status = meet_and_copy(&run, done);
    if (run.located)
        gpu_release(&run);
    return status;
}
