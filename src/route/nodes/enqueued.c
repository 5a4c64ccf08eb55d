/* Calls on a stream across nodes. The ranks vote on the host, and NCCL enqueues. */
#include "src/cuda/nccl.h"
#include "src/route/nodes/engine.h"
#include "src/route/nodes/route.h"

static unsigned locate_buffers(struct run *run)
{
    const struct call *call = run->call;
    struct gpu *gpu = run->multinode->runtime->gpu;
    enum memory (*locate)(struct gpu *, const void *, struct gpu_buffer *) =
        call_is_captured(call) ? gpu_buffer_locate_captured : gpu_buffer_locate;
    if (call->invalid)
        return VOTE_TROUBLE;
    return !call->enqueued->is_unusable && locate(gpu, call->send, &run->gpu.send) == MEMORY_GPU &&
                   locate(gpu, call->receive, &run->gpu.receive) == MEMORY_GPU &&
                   engine_takes_buffers(run->decision.algorithm, run)
               ? 0
               : VOTE_UNSUITED;
}

/* Every call votes, or a mismatch with one that NCCL does not take would go unnamed. */
static enum status try_engine(struct run *run)
{
    const enum algorithm engine = run->decision.algorithm;
    unsigned found = run->decision.route == ROUTE_NODES ? locate_buffers(run) : 0;
    enum status status = multinode_compare_and_vote(run->multinode, run->call, &found);
    if (status != STATUS_OK || run->decision.route != ROUTE_NODES)
        return status;
    if (found != 0) {
        run->facts.engine_obstacle = found & VOTE_TROUBLE ? REASON_INVALID : REASON_ENGINE_BUFFERS;
        run_decide(run);
        return STATUS_OK;
    }
    status = engine_start(engine, run);
    if (status == STATUS_OK && run->decision.route == ROUTE_NODES)
        engine_reduce(
            engine,
            &(struct node_stage){.multinode = run->multinode, .call = run->call, .gpu = &run->gpu},
            NULL);
    return status;
}

enum status nodes_enqueue(struct run *run, struct multinode_team *multinode,
                          const struct call *call)
{
    nodes_decide(run, multinode, call);
    const enum status status =
        engine_asked(&run->inputs->settings) == ALGORITHM_ENGINE_NCCL ? try_engine(run) : STATUS_OK;
    /* A call that blocks comes after those that NCCL has. */
    if (status == STATUS_OK && multinode->nccl != NULL)
        multinode_require(multinode, nccl_look_back(multinode->nccl, run_will_block(run)));
    return status;
}
