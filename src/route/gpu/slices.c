/* gpu-direct with one executor on each of several GPUs. Each executor maps everyone's buffers, and
 * folds its slice of them. Unlike a lone executor it cannot launch at once: a round first says that
 * all are ready. The last round says "done". */
#include "src/cuda/launch.h"
#include "src/route/gpu/algorithms.h"
#include "src/route/gpu/executor.h"

#include <string.h>

enum { NO_SLICE = -1 };

static int own_slice(const struct team *team, const int *executors, int slices)
{
    int gpu = team->gpus.own;
    return gpu < slices && executors[gpu] == team->rank ? gpu : NO_SLICE;
}

/* As in direct.c: an elected rank that is not ready leaves the launch to the previous executor,
 * until that has happened often enough to pay for mappings on all ranks. */
static enum status appoint(const struct peers *peers, int slices)
{
    struct team *team = peers->run->team;
    int *executors = team->gpus.executors;
    enum status status = meeting_agree(team, executor_can_launch(peers) ? VOTE_READY : 0);
    if (status != STATUS_OK)
        return status;

    int elected[GPU_PLAN_MOST_GPUS];
    bool all_ready = true;
    bool missed = false;
    for (int gpu = 0; gpu < slices; gpu++) {
        elected[gpu] = executor_elect(peers, executors[gpu], false);
        if (executor_is_ready(team, elected[gpu]))
            executors[gpu] = elected[gpu];
        all_ready &= executor_is_ready(team, executors[gpu]);
        missed |= executors[gpu] != elected[gpu];
    }
    if (all_ready && !(missed && plan_spreads_mappings(team->size, ++team->gpu_missed_elections)))
        return STATUS_OK;

    team->gpu_missed_elections = 0;
    enum reason obstacle = REASON_NONE;
    status = executor_set_up(peers, all_ready || own_slice(team, executors, slices) != NO_SLICE,
                             &obstacle);
    if (all_ready && obstacle == REASON_NONE)
        memcpy(executors, elected, (size_t)slices * sizeof(*executors));
    return status != STATUS_OK || all_ready || obstacle == REASON_NONE
               ? status
               : executor_fall_back(peers->run, obstacle);
}

static struct range slice_of(const struct call *call, int slices, int index)
{
    return gpu_plan_slice(call->type, call->count, slices, index);
}

/* Right after the last round. The other slices are written, and in place their inputs are gone. */
static enum status redo_withdrawn(const struct peers *peers, int slices)
{
    const struct team *team = peers->run->team;
    bool withdrawn[GPU_PLAN_MOST_GPUS];
    for (int gpu = 0; gpu < slices; gpu++)
        withdrawn[gpu] =
            team_slot(team, team->gpus.executors[gpu])->record.flags & LAUNCH_WITHDRAWN;
    enum status status = STATUS_OK;
    for (int gpu = 0; status == STATUS_OK && gpu < slices; gpu++)
        if (withdrawn[gpu])
            status = executor_redo_via_host(peers, slice_of(peers->run->call, slices, gpu));
    return status;
}

/* Returns the record flags of `work` on this rank's slice, if it has one. */
static unsigned on_own_slice(const struct peers *peers, int slices,
                             unsigned (*work)(const struct peers *, struct range))
{
    const struct team *team = peers->run->team;
    int index = own_slice(team, team->gpus.executors, slices);
    return index != NO_SLICE ? work(peers, slice_of(peers->run->call, slices, index)) : 0;
}

enum status slices_prescan(const struct peers *peers, int slices)
{
    enum status status = appoint(peers, slices);
    if (status == STATUS_OK)
        status = executor_agree(peers->run, on_own_slice(peers, slices, executor_prescan));
    if (status == STATUS_OK || status == STATUS_TIMEOUT)
        return status;
    /* Before a last round: a peer may free its buffers once it returns. */
    peers_put_back(peers);
    return meeting_round(peers->run->team) == STATUS_OK ? status : STATUS_TIMEOUT;
}

enum status slices_execute(const struct peers *peers, int slices)
{
    enum status status = appoint(peers, slices);
    if (status != STATUS_OK)
        return status;
    const unsigned flags = on_own_slice(peers, slices, executor_write);
    peers_put_back(peers); /* likewise */
    status = executor_agree(peers->run, flags);
    return status == STATUS_BLOCKED && peers->run->owners == NULL ? redo_withdrawn(peers, slices)
                                                                  : status;
}
