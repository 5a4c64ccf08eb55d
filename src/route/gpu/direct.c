/* The gpu-direct route: an executor maps everyone's buffers, and launches one kernel for all. A
 * large message on several GPUs is cut into slices, with an executor on each GPU.
 *
 * All ranks elect the executors from the meeting's offers, and the next round says who is ready. A
 * lone executor that is ready launches at once, so that round also says "done". If nobody can take
 * a slice, handles travel and mappings open, and a vote comes before the launch. */
#include "src/base/fiber.h"
#include "src/cuda/launch.h"
#include "src/route/gpu/executor.h"

#include <string.h>

/* Beside the record flags, in this route's own rounds. */
enum { VOTE_READY = RECORD_SPARE };

static int slices_of(const struct gpu_run *run)
{
    return plan_slices(&run->team->runtime->inputs, run->call, run->facts);
}

static struct range slice_of(const struct call *call, int slices, int index)
{
    return gpu_plan_slice(call->type, call->count, slices, index);
}

/* By slice. They stay from call to call. */
static int *executors_of(struct team *team, int slices)
{
    return slices > 1 ? team->gpus.executors : &team->gpu_executor;
}

static int own_slice(struct team *team, int slices)
{
    const int index = slices > 1 ? team->gpus.own : 0;
    return index < slices && executors_of(team, slices)[index] == team->rank ? index : NO_SLICE;
}

/* Of the last round. */
static bool is_ready(const struct team *team, int rank)
{
    return (team_slot(team, rank)->record.flags & VOTE_READY) != 0;
}

/* A lone executor may be on any GPU. */
static bool can_succeed(const struct gpu_run *run, int slices, int rank, int previous)
{
    return slices == 1 || peers_of(run)[rank].offer.gpu == peers_of(run)[previous].offer.gpu;
}

/* On a time-sliced card, the context of the rank that came last is the one that is running. */
static int elect(const struct gpu_run *run, int slices, int previous)
{
    const struct peer *peers = peers_of(run);
    int last = previous;
    for (int rank = 0; rank < run->team->size; rank++)
        if (peers[rank].offer.arrival > peers[last].offer.arrival &&
            can_succeed(run, slices, rank, previous))
            last = rank;
    return peers[last].offer.arrival - peers[previous].offer.arrival > GPU_SAME_SLICE_NS ? last
                                                                                         : previous;
}

/* If nobody is ready, new buffers go to the rank that has the kernels already. */
static int find_ready(const struct gpu_run *run, int slices, int previous)
{
    for (int step = 0; step < run->team->size; step++) {
        const int rank = (previous + step) % run->team->size;
        if (is_ready(run->team, rank) && can_succeed(run, slices, rank, previous))
            return rank;
    }
    return previous;
}

/* Right after the round that says who is ready. An elected rank that is not leaves the launch to
 * another, until that has happened often enough to pay for mappings on all ranks. */
static enum status appoint(const struct gpu_run *run, int slices)
{
    struct team *team = run->team;
    int *executors = executors_of(team, slices);
    int elected[GPU_PLAN_MOST_GPUS];
    bool all_ready = true;
    bool missed = false;
    for (int i = 0; i < slices; i++) {
        elected[i] = elect(run, slices, executors[i]);
        executors[i] =
            is_ready(team, elected[i]) ? elected[i] : find_ready(run, slices, executors[i]);
        all_ready &= is_ready(team, executors[i]);
        missed |= executors[i] != elected[i];
    }
    if (all_ready && !(missed && plan_spreads_mappings(team->size, ++team->gpu_missed_elections)))
        return STATUS_OK;

    team->gpu_missed_elections = 0;
    enum reason obstacle = REASON_NONE;
    enum status status =
        executor_set_up(run, all_ready || own_slice(team, slices) != NO_SLICE, &obstacle);
    if (all_ready && obstacle == REASON_NONE)
        memcpy(executors, elected, (size_t)slices * sizeof(*executors));
    return status != STATUS_OK || all_ready || obstacle == REASON_NONE
               ? status
               : executor_fall_back(run, obstacle);
}

static enum status vote_and_appoint(const struct gpu_run *run, int slices)
{
    enum status status = meeting_agree(run->team, executor_can_launch(run) ? VOTE_READY : 0);
    return status == STATUS_OK ? appoint(run, slices) : status;
}

/* meeting_agree on an executor's flags. It falls back if a launch was withdrawn. */
static enum status agree(const struct gpu_run *run, unsigned flags)
{
    enum status status = meeting_vote(run->team, flags, &flags);
    if (status == STATUS_OK)
        status = record_status(flags);
    return status == STATUS_OK && flags & LAUNCH_WITHDRAWN
               ? executor_fall_back(run, REASON_GPU_FULL)
               : status;
}

/* Right after the last round. The other slices are written, and in place their inputs are gone. */
static enum status redo_withdrawn(const struct gpu_run *run, int slices)
{
    const struct team *team = run->team;
    bool withdrawn[GPU_PLAN_MOST_GPUS];
    for (int gpu = 0; gpu < slices; gpu++)
        withdrawn[gpu] =
            team_slot(team, team->gpus.executors[gpu])->record.flags & LAUNCH_WITHDRAWN;
    enum status status = STATUS_OK;
    for (int gpu = 0; status == STATUS_OK && gpu < slices; gpu++)
        if (withdrawn[gpu])
            status = executor_redo_via_host(run, slice_of(run->call, slices, gpu));
    return status;
}

static enum status write_slices(struct gpu_run *run, int slices)
{
    const int own = own_slice(run->team, slices);
    const unsigned flags =
        own != NO_SLICE ? executor_write(run, slice_of(run->call, slices, own)) : 0;
    /* Before the round: a peer may free its buffers as soon as it returns. */
    peers_put_back(run);
    enum status status = agree(run, flags);
    return status == STATUS_BLOCKED && slices > 1 && !gpu_run_copies(run)
               ? redo_withdrawn(run, slices)
               : status;
}

static enum status execute_whole(struct gpu_run *run)
{
    struct team *team = run->team;
    const int elected = elect(run, 1, team->gpu_executor);
    unsigned flags = executor_can_launch(run) ? VOTE_READY : 0;
    if (run->call->is_task)
        fiber_current->can_rest = flags != 0 || team->rank != elected;
    if (flags != 0 && team->rank == elected)
        flags |= executor_write(run, (struct range){0, run->call->count});

    enum status status = agree(run, flags);
    if (status == STATUS_OK && !is_ready(team, elected))
        return (status = appoint(run, 1)) == STATUS_OK ? write_slices(run, 1) : status;
    if (status == STATUS_OK || status == STATUS_BLOCKED)
        team->gpu_executor = elected;
    return status;
}

enum status gpu_direct_execute(struct gpu_run *run)
{
    const int slices = slices_of(run);
    enum status status = slices > 1 ? vote_and_appoint(run, slices) : execute_whole(run);
    if (status == STATUS_OK && slices > 1)
        status = write_slices(run, slices);
    if (status == STATUS_OK && run->call->shares != NULL)
        status = executor_move_shares(run, slices);
    peers_put_back(run);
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
    struct gpu_run *gpu = &run->gpu;
    const int slices = slices_of(gpu);
    enum status status = vote_and_appoint(gpu, slices);
    const int own = own_slice(run->team, slices);
    if (status == STATUS_OK)
        status = agree(
            gpu, own != NO_SLICE ? executor_prescan(gpu, slice_of(run->call, slices, own)) : 0);
    if (status == STATUS_OK || status == STATUS_TIMEOUT)
        return status;
    /* Before a last round: a peer may free its buffers once it returns. */
    peers_put_back(gpu);
    return meeting_round(run->team) == STATUS_OK ? status : STATUS_TIMEOUT;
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
