/* What the gpu-stream route needs before it can enqueue. The three steps are collective. If one
 * returns STATUS_BLOCKED, the facts say what is left to choose from. */
#ifndef ALLFOLD_ROUTE_GPU_STREAM_SET_UP_H
#define ALLFOLD_ROUTE_GPU_STREAM_SET_UP_H

#include "src/cuda/channel.h"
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

/* Two ranks that take turns on a card take turns to fold too. Each then ends one call and begins
 * the next within a time slice, which halves the switches. But of two executors, each would report
 * a bad value, the second as it has spread. */
static inline int stream_executor(const struct gpu_run *run, int slice)
{
    const struct team_gpus *gpus = &run->team->gpus;
    return run->team->size == 2 && gpus->count == 1 && gpus->sharing.takes_turns &&
                   run->team->runtime->inputs.settings.check == FOLD_CHECK_OFF
               ? (int)(run->channel->calls % 2)
               : gpus->first_ranks[slice];
}

static inline int stream_own_slice(const struct gpu_run *run, int slices)
{
    const int own = run->team->gpus.own;
    return own < slices && stream_executor(run, own) == run->team->rank ? own : NO_SLICE;
}

#endif
