/* The gpu-direct route: one rank maps everyone's buffers, and launches one kernel for all. Large
 * messages on several GPUs go to slices.c.
 *
 * All ranks elect the executor from the meeting's offers. If it is ready, it launches at once, and
 * the next round says "done". If not, that round says who else is ready; if nobody is, handles
 * travel and mappings open, and a vote comes before the launch. */
#include "src/route/gpu/algorithms.h"
#include "src/route/gpu/executor.h"
#include "src/route/gpu/team_gpus.h"

enum { NOBODY = -1 };

static unsigned fold(const struct peers *peers)
{
    const struct call *call = peers->run->call;
    return executor_write(peers, (struct range){0, call->count}, call->check);
}

static enum status conclude(const struct peers *peers, unsigned flags, enum path *path)
{
    bool withdrawn = false;
    enum status status = executor_agree(peers->run->team, flags, &withdrawn);
    if (withdrawn)
        executor_fall_back(peers->run, PATH_VIA_HOST_GPU_FULL, path);
    return status;
}

static enum status fold_on(const struct peers *peers, int executor, enum path *path)
{
    struct team *team = peers->run->team;
    unsigned flags = team->rank == executor ? fold(peers) : 0;
    /* Before the round: a peer may free its buffers as soon as it returns. */
    peers_put_back(peers);
    team->gpu_executor = executor;
    return conclude(peers, flags, path);
}

static int find_ready(const struct team *team)
{
    for (int step = 0; step < team->size; step++)
        if (executor_is_ready(team, (team->gpu_executor + step) % team->size))
            return (team->gpu_executor + step) % team->size;
    return NOBODY;
}

static enum status fold_after_miss(const struct peers *peers, int elected, enum path *path)
{
    struct team *team = peers->run->team;
    int ready = find_ready(team);
    if (ready != NOBODY &&
        !plan_spreads_mappings(&team->runtime->inputs, team->size, ++team->gpu_missed_elections))
        return fold_on(peers, ready, path);

    /* New buffers go to the rank that has the kernels already. */
    bool spread = ready != NOBODY;
    int executor = spread ? elected : team->gpu_executor;
    enum path obstacle = PATH_NONE;
    team->gpu_missed_elections = 0;
    enum status status = executor_set_up(peers, spread || team->rank == executor, &obstacle);
    if (status != STATUS_OK)
        return status;
    if (obstacle == PATH_NONE || spread)
        return fold_on(peers, obstacle == PATH_NONE ? executor : ready, path);
    executor_fall_back(peers->run, obstacle, path);
    return STATUS_OK;
}

static enum status execute_whole(const struct peers *peers, bool ready, enum path *path)
{
    struct team *team = peers->run->team;
    int elected = executor_elect(peers, team->gpu_executor, true);
    unsigned flags = ready ? VOTE_READY : 0;
    if (ready && team->rank == elected)
        flags |= fold(peers);

    enum status status = conclude(peers, flags, path);
    if (status == STATUS_OK && executor_is_ready(team, elected))
        team->gpu_executor = elected;
    else if (status == STATUS_OK)
        status = fold_after_miss(peers, elected, path);
    return status;
}

enum status gpu_direct_execute(struct gpu_run *run, enum path *path)
{
    struct peers peers;
    bool ready = peers_take(run, &peers) && executor_has_kernels(run);
    enum status status = team_gpus_update(&peers, path);
    if (status == STATUS_OK && path_route(*path) == ROUTE_GPU_DIRECT) {
        int slices = gpu_plan_slices(&run->team->runtime->inputs.settings, run->team->gpus.count,
                                     call_bytes(run->call));
        status = slices > 1 ? slices_execute(&peers, ready, slices, path)
                            : execute_whole(&peers, ready, path);
        if (status == STATUS_OK && run->call->shares != NULL &&
            path_route(*path) == ROUTE_GPU_DIRECT)
            status = executor_move_shares(&peers, slices);
    }
    peers_put_back(&peers);
    return status;
}
