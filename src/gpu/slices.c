/* Each executor maps everyone's buffers, and folds its slice of them. Unlike a lone executor it
 * cannot launch at once: a round first says that all are ready, and with checks on another says
 * that all slices have passed. The last round says "done". */
#include "src/gpu/slices.h"

#include "src/gpu/executor.h"

#include <string.h>

enum { NO_SLICE = -1 };

static int own_slice(const struct team *team, const int *executors, int slices)
{
    int gpu = team->gpu_roster.own;
    return gpu < slices && executors[gpu] == team->rank ? gpu : NO_SLICE;
}

/* As in direct.c: an elected rank that is not ready leaves the launch to the previous executor,
 * until that has happened often enough to pay for mappings on all ranks. */
static enum status appoint(const struct peers *peers, bool ready, int slices, enum path *obstacle)
{
    struct team *team = peers->run->team;
    int *executors = team->gpu_roster.executors;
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
    if (all_ready && !(missed && plan_spreads_mappings(&team->runtime->basis, team->size,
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

static enum status run_slices(const struct peers *peers, int slices)
{
    struct team *team = peers->run->team;
    const struct call *call = peers->run->call;
    int index = own_slice(team, team->gpu_roster.executors, slices);
    struct range slice = {0};
    if (index != NO_SLICE)
        slice = gpu_plan_slice(call->type, call->count, slices, index);

    enum status status = STATUS_OK;
    unsigned flags = 0;
    if (call->check != FOLD_CHECK_OFF)
        status = meeting_agree(team, index != NO_SLICE ? executor_look(peers, slice) : 0);
    if (status == STATUS_OK && index != NO_SLICE)
        flags = executor_write(peers, slice, FOLD_CHECK_OFF);
    /* Before the round, also after a failed look: a peer may free its buffers once it returns. */
    peers_put_back(peers);
    if (status == STATUS_TIMEOUT)
        return status;
    enum status ending = meeting_agree(team, flags);
    return ending != STATUS_OK ? ending : status;
}

enum status slices_execute(const struct peers *peers, bool ready, int slices, enum path *path)
{
    enum path obstacle = PATH_NONE;
    enum status status = appoint(peers, ready, slices, &obstacle);
    if (status != STATUS_OK)
        return status;
    if (obstacle != PATH_NONE) {
        executor_fall_back(peers->run->team, obstacle, path);
        return STATUS_OK;
    }
    if (*path == PATH_GPU_MAPPED)
        *path = PATH_GPU_SLICED;
    return run_slices(peers, slices);
}
