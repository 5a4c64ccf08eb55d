/* What the gpu-stream route needs before it can enqueue. The three steps are collective. If one
 * returns STATUS_BLOCKED, the facts say what is left to choose from. */
#ifndef ALLFOLD_ROUTE_GPU_STREAM_SET_UP_H
#define ALLFOLD_ROUTE_GPU_STREAM_SET_UP_H

#include "src/route/gpu/executor.h"

/* Before the meeting: loads the kernels, and finds the channel. Returns an obstacle. */
enum reason stream_prepare(struct gpu_run *run);

enum status stream_set_up_channel(struct gpu_run *run);
enum status stream_set_up_stage(const struct gpu_run *run);
enum status stream_set_up_mappings(const struct gpu_run *run);

static inline int stream_slices(const struct gpu_run *run, size_t count)
{
    return gpu_plan_slices(&run->team->runtime->inputs.settings, run->team->gpus.count,
                           count * fold_traits(run->call->type)->size);
}

static inline int stream_own_slice(const struct team *team, int slices)
{
    const struct team_gpus *gpus = &team->gpus;
    return gpus->own < slices && gpus->first_ranks[gpus->own] == team->rank ? gpus->own : NO_SLICE;
}

#endif
