/* gpu-direct with one executor on each of several GPUs. Each executor maps everyone's buffers, and
 * folds its slice of them. Unlike a lone executor it cannot launch at once: a round first says that
 * all are ready, and with checks on another says that all slices have passed. The last round says
 * "done". */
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
static enum status appoint(const struct peers *peers, bool ready, int slices, enum path *obstacle)
{
    struct team *team = peers->run->team;
    int *executors = team->gpus.executors;
    enum status status = meeting_agree(team, ready ? VOTE_READY : 0);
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
    if (all_ready && !(missed && plan_spreads_mappings(&team->runtime->inputs, team->size,
                                                       ++team->gpu_missed_elections)))
        return STATUS_OK;

    team->gpu_missed_elections = 0;
    if (!all_ready)
        return executor_set_up(peers, own_slice(team, executors, slices) != NO_SLICE, obstacle);
    enum path spreading = PATH_NONE;
    status = executor_set_up(peers, true, &spreading);
    if (spreading == PATH_NONE)
        memcpy(executors, elected, (size_t)slices * sizeof(*executors));
    return status;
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

static enum status run_slices(const struct peers *peers, int slices, enum path *path)
{
    const struct gpu_run *run = peers->run;
    struct team *team = run->team;
    int index = own_slice(team, team->gpus.executors, slices);
    struct range slice = {0};
    if (index != NO_SLICE)
        slice = slice_of(run->call, slices, index);

    enum status status = STATUS_OK;
    unsigned flags = 0;
    bool unseen = false;
    if (run->call->check != FOLD_CHECK_OFF)
        status =
            executor_agree(team, index != NO_SLICE ? executor_prescan(peers, slice) : 0, &unseen);
    if (status == STATUS_OK && !unseen && index != NO_SLICE)
        flags = executor_write(peers, slice, FOLD_CHECK_OFF);
    /* Before the round, also after a failed prescan: a peer may free its buffers once it returns.
     */
    peers_put_back(peers);
    if (status == STATUS_TIMEOUT)
        return status;
    bool unwritten = false;
    enum status ending = executor_agree(team, flags, &unwritten);
    if (ending != STATUS_OK || status != STATUS_OK || !(unseen || unwritten))
        return ending != STATUS_OK ? ending : status;

    executor_fall_back(run, PATH_VIA_HOST_GPU_FULL, path);
    if (unseen || run->owners != NULL)
        return STATUS_OK;
    *path = PATH_GPU_SLICED_IN_PART;
    return redo_withdrawn(peers, slices);
}

enum status slices_execute(const struct peers *peers, bool ready, int slices, enum path *path)
{
    enum path obstacle = PATH_NONE;
    enum status status = appoint(peers, ready, slices, &obstacle);
    if (status != STATUS_OK)
        return status;
    if (obstacle != PATH_NONE) {
        executor_fall_back(peers->run, obstacle, path);
        return STATUS_OK;
    }
    if (*path == PATH_GPU_MAPPED)
        *path = PATH_GPU_SLICED;
    return run_slices(peers, slices, path);
}
