/* The way of a call: describe, meet, plan, execute, release. */
#include "src/run.h"

#include "src/route/gpu/route.h"
#include "src/route/host/route.h"
#include "src/shm/meeting.h"
#include "src/shm/run_ahead.h"

#include <string.h>

static unsigned describe(struct team *team, const struct call *call, struct host_run *host,
                         struct gpu_run *gpu)
{
    if (call->invalid)
        return RECORD_INVALID;
    unsigned flags = gpu_offer(gpu);
    return flags != 0 ? flags : host_offer(team, call, host);
}

static enum status meet(struct team *team, const struct call *call, unsigned flags,
                        struct everyone *everyone)
{
    enum status status = meeting_join(team, call, flags, everyone);
    if (status != STATUS_OK)
        return status;
    if (!everyone->agree)
        return meeting_report_mismatch(team);
    return record_status(everyone->any);
}

/* The round that comes before a weighted sum. */
static enum status gather_weights(struct team *team, const struct call *call)
{
    const struct scaling *scaling = call->scaling;
    memcpy(meeting_next(team)->payload, &scaling->own, sizeof(scaling->own));
    struct everyone everyone;
    enum status status = meeting_join(team, call, 0, &everyone);
    if (status != STATUS_OK)
        return status;
    if (!everyone.agree)
        return meeting_report_mismatch(team);
    for (int rank = 0; rank < team->size; rank++)
        memcpy(&scaling->weights[rank], team_slot(team, rank)->payload, sizeof(scaling->own));
    return STATUS_OK;
}

static enum status execute(struct host_run *host, struct gpu_run *gpu,
                           const struct everyone *everyone, enum path *path)
{
    enum route route = path_route(*path);
    if (route == ROUTE_HOST || route == ROUTE_EXCHANGE) {
        enum status status = host_execute(host, everyone, *path);
        *path = host->plan.path;
        return status;
    }
    host_withdraw(host);
    return route == ROUTE_MPI ? STATUS_OK : gpu_execute(gpu, path);
}

enum status allreduce_run(struct team *team, const struct call *call, enum path *path)
{
    enum status status = team_health(team);
    if (status != STATUS_OK)
        return status;
    if (call->count == 0 && run_ahead_is_possible(team)) {
        run_ahead_skip(team);
        *path = call->invalid    ? PATH_MPI_INVALID
                : team->size > 1 ? PATH_HOST_BOARD
                                 : PATH_HOST_COPY;
        return STATUS_OK;
    }
    if (call->shares != NULL && run_ahead_is_possible(team)) {
        const struct plan_team facts = team_facts(team);
        if (plan_only_root_waits(&team->runtime->inputs, &facts, call))
            return small_reduce_run(team, call, path);
    }
    if (call_operator(call) == CALL_WEIGHTED_SUM)
        status = gather_weights(team, call);
    if (status != STATUS_OK)
        return status;

    struct host_run host = {0};
    struct gpu_run gpu;
    struct everyone everyone;
    gpu_begin(team, call, &gpu);
    status = meet(team, call, describe(team, call, &host, &gpu), &everyone);
    if (status == STATUS_OK) {
        enum path obstacle = everyone.all & RECORD_ON_GPU ? gpu_obstacle(team) : PATH_NONE;
        *path = plan_choose(&everyone, host.plan.path, obstacle);
        status = execute(&host, &gpu, &everyone, path);
    } else {
        host_withdraw(&host);
    }
    if (gpu.located)
        gpu_release(&gpu);
    meeting_prepare_next(team, *path == PATH_HOST_BOARD ? call_bytes(call) : 0);
    if (team->ahead.first_left != 0 && status == STATUS_OK && path_route(*path) != ROUTE_MPI)
        status = run_ahead_audit(team);
    return status;
}
