#include "src/cuda/replay.h"

#include "src/cuda/idle.h"
#include "src/plan/thresholds.h"

#include <string.h>

/* The driver only reads the arguments. */
static CUDA_KERNEL_NODE_PARAMS node_for(const struct replayed_launch *launch, void **argument)
{
    *argument = (void *)&launch->arguments;
    return (CUDA_KERNEL_NODE_PARAMS){.func = launch->function,
                                     .gridDimX = launch->shape.blocks,
                                     .gridDimY = 1,
                                     .gridDimZ = 1,
                                     .blockDimX = launch->shape.threads,
                                     .blockDimY = 1,
                                     .blockDimZ = 1,
                                     .kernelParams = argument};
}

void replay_destroy(struct replay *replay)
{
    if (replay->instance != NULL)
        driver.cuGraphExecDestroy(replay->instance);
    if (replay->graph != NULL)
        driver.cuGraphDestroy(replay->graph);
    *replay = (struct replay){0};
}

static bool make(struct replay *replay, const struct replayed_launch *launch)
{
    void *argument = NULL;
    const CUDA_KERNEL_NODE_PARAMS node = node_for(launch, &argument);
    CUgraph graph = NULL;
    CUgraphExec instance = NULL;
    if (driver.cuGraphCreate(&graph, 0) != CUDA_SUCCESS)
        return false;
    replay->graph = graph;
    if (driver.cuGraphAddKernelNode(&replay->node, graph, NULL, 0, &node) != CUDA_SUCCESS ||
        driver.cuGraphInstantiateWithFlags(&instance, graph, 0) != CUDA_SUCCESS)
        return false;
    replay->instance = instance;
    replay->held = *launch;
    return true;
}

static bool hold(struct replay *replay, const struct replayed_launch *launch)
{
    const struct replayed_launch *held = &replay->held;
    if (held->function == launch->function && held->shape.blocks == launch->shape.blocks &&
        held->shape.threads == launch->shape.threads &&
        memcmp(&held->arguments, &launch->arguments, launch->argument_bytes) == 0)
        return true;
    void *argument = NULL;
    const CUDA_KERNEL_NODE_PARAMS node = node_for(launch, &argument);
    const bool works = driver.cuGraphExecKernelNodeSetParams(replay->instance, replay->node,
                                                             &node) == CUDA_SUCCESS;
    replay->held = *launch;
    if (!works)
        replay->held.function = NULL;
    return works;
}

bool replay_launch(struct replay *replay, struct gpu_context *context,
                   const struct replayed_launch *launch, CUstream stream)
{
    if (replay->instance != NULL)
        return hold(replay, launch) &&
               driver.cuGraphLaunch(replay->instance, stream) == CUDA_SUCCESS;
    /* The driver may allocate for a graph, up to its first launch. */
    if (++replay->plain_launches % GPU_GRAPH_COST_LAUNCHES != 0 || !context_is_observed(context) ||
        !idle_begin(context, 0))
        return false;
    const bool works =
        make(replay, launch) && driver.cuGraphLaunch(replay->instance, stream) == CUDA_SUCCESS;
    if (!works)
        replay_destroy(replay);
    idle_end();
    return works;
}

void replay_expect(struct replay *replay, const struct replayed_launch *launch)
{
    (void)hold(replay, launch);
}
