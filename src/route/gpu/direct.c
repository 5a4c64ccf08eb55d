/* The gpu-direct route: one rank maps everyone's buffers, and launches one kernel for all. Large
 * messages on several GPUs go to slices.c.
 *
 * All ranks elect the executor from the meeting's offers. If it is ready, it launches at once, and
 * the next round says "done". If not, that round says who else is ready; if nobody is, handles
 * travel and mappings open, and a vote comes before the launch. */
#include "src/route/gpu/algorithms.h"
#include "src/route/gpu/executor.h"

enum { NOBODY = -1 };

static unsigned fold(const struct peers *peers)
{
    return executor_write(peers, (struct range){0, peers->run->call->count});
}

static enum status fold_on(const struct peers *peers, int executor)
{
    struct team *team = peers->run->team;
    unsigned flags = team->rank == executor ? fold(peers) : 0;
    /* Before the round: a peer may free its buffers as soon as it returns. */
    peers_put_back(peers);
    team->gpu_executor = executor;
    return executor_agree(peers->run, flags);
}

static int find_ready(const struct team *team)
{
    for (int step = 0; step < team->size; step++)
        if (executor_is_ready(team, (team->gpu_executor + step) % team->size))
            return (team->gpu_executor + step) % team->size;
    return NOBODY;
}

static enum status fold_after_miss(const struct peers *peers, int elected)
{
    struct team *team = peers->run->team;
    int ready = find_ready(team);
    if (ready != NOBODY && !plan_spreads_mappings(team->size, ++team->gpu_missed_elections))
        return fold_on(peers, ready);

    /* New buffers go to the rank that has the kernels already. */
    bool spread = ready != NOBODY;
    int executor = spread ? elected : team->gpu_executor;
    enum reason obstacle = REASON_NONE;
    team->gpu_missed_elections = 0;
    enum status status = executor_set_up(peers, spread || team->rank == executor, &obstacle);
    if (status != STATUS_OK)
        return status;
    if (obstacle == REASON_NONE || spread)
        return fold_on(peers, obstacle == REASON_NONE ? executor : ready);
    return executor_fall_back(peers->run, obstacle);
}

static enum status execute_whole(const struct peers *peers)
{
    struct team *team = peers->run->team;
    int elected = executor_elect(peers, team->gpu_executor, true);
    unsigned flags = executor_can_launch(peers) ? VOTE_READY : 0;
    if (flags != 0 && team->rank == elected)
        flags |= fold(peers);

    enum status status = executor_agree(peers->run, flags);
    if (status == STATUS_OK && !executor_is_ready(team, elected))
        return fold_after_miss(peers, elected);
    if (status == STATUS_OK || status == STATUS_BLOCKED)
        team->gpu_executor = elected;
    return status;
}

static int slices_of(const struct gpu_run *run)
{
    return gpu_plan_slices(&run->team->runtime->inputs.settings, run->facts->gpus,
                           call_bytes(run->call));
}

enum status gpu_direct_execute(struct gpu_run *run)
{
    const struct peers peers = peers_of(run);
    const int slices = slices_of(run);
    enum status status = slices > 1 ? slices_execute(&peers, slices) : execute_whole(&peers);
    if (status == STATUS_OK && run->call->shares != NULL)
        status = executor_move_shares(&peers, slices);
    peers_put_back(&peers);
    return status;
}

enum status gpu_direct_route(struct run *run)
{
    enum status status = gpu_direct_execute(&run->gpu);
    run->decision.reason = reason_later(run->decision.reason, run->facts.obstacle);
    return status;
}

enum status gpu_direct_prescan(struct run *run)
{
    const struct peers peers = peers_of(&run->gpu);
    return slices_prescan(&peers, slices_of(&run->gpu));
}

/* The executors of a copy are those of a fold of the same size, so after one they have the mappings
 * and the kernel. */
enum status gpu_direct_alone(struct team *team, const struct call *call,
                             const struct gpu_owners *owners)
{
    struct run run;
    run_begin(&run, team->runtime, team, call);
    run.gpu.owners = owners;
    enum status status = meeting_open(team, call, gpu_offer(&run.gpu), &run.facts);
    if (status == STATUS_OK && run.facts.all & RECORD_ON_GPU)
        status = gpu_read_offers(&run.gpu);
    run_decide(&run);
    if (status == STATUS_OK)
        status = run.decision.route == ROUTE_GPU_DIRECT ? gpu_direct_route(&run) : STATUS_BLOCKED;
    if (run.gpu.located)
        gpu_release(&run.gpu);
    return status;
}
