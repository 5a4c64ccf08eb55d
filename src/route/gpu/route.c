/* A call's way through the GPU routes: offer, execute, release. */
#include "src/cuda/deferred.h"
#include "src/cuda/gpu.h"
#include "src/cuda/idle.h"
#include "src/cuda/mappings.h"
#include "src/cuda/state.h"
#include "src/route/gpu/algorithms.h"
#include "src/route/gpu/offer.h"

/* A buffer that overruns its allocation must not reach a peer's kernel. */
static bool overruns(const struct gpu_buffer *buffer, enum fold_type type, size_t count)
{
    return buffer->exportable &&
           fold_span(type, count) > buffer->base + buffer->bytes - buffer->address;
}

static enum path export_buffers(struct gpu_run *run)
{
    const struct team *team = run->team;
    const struct call *call = run->call;
    const struct plan_team facts = team_facts(team);
    enum path obstacle = plan_gpu_obstacle(&team->runtime->inputs, &facts, call);
    if (obstacle != PATH_NONE)
        return obstacle;
    if (run->send.context != run->receive.context)
        return PATH_VIA_HOST_MIXED;
    if (!stream_set_has_own(run->send.stream_set))
        return PATH_VIA_HOST_NO_STREAM;
    if (!idle_is_known(team->runtime->gpu))
        return PATH_VIA_HOST_OLD_DRIVER;
    if (gate_is_stranded(&run->send.stream_set->gate))
        return PATH_VIA_HOST_GPU_FULL;
    if (overruns(&run->send, call->type, call->count) ||
        overruns(&run->receive, call->type, call_wanted(call).count))
        return PATH_VIA_HOST_OVERRUN;
    if (team->runtime->inputs.settings.route == ROUTE_GPU_WORKSPACE)
        return gpu_workspace_offer(run, PATH_WORKSPACE_ASKED);
    if (!run->send.exportable || !run->receive.exportable)
        return gpu_workspace_offer(run, PATH_WORKSPACE_NO_HANDLE);
    if (team->calls < team->gpu_retry)
        return team->gpu_obstacle;
    obstacle = exports_take(team->runtime->gpu, &run->send, call_bytes(call));
    if (run->receive.id != run->send.id)
        obstacle =
            path_later(obstacle, exports_take(team->runtime->gpu, &run->receive, call_bytes(call)));
    if (obstacle == PATH_VIA_HOST_OVER_CACHE)
        return gpu_workspace_offer(run, PATH_WORKSPACE_OVER_CACHE);
    return obstacle == PATH_VIA_HOST_UNSEEN ? gpu_workspace_offer(run, PATH_WORKSPACE_UNSEEN)
                                            : obstacle;
}

/* Buffers in one context share a stream set. */
static bool prepare_buffers(struct gpu_run *run)
{
    if (run->send.context != NULL && !gpu_buffer_prepare(&run->send))
        return false;
    if (run->receive.context == run->send.context)
        run->receive.stream_set = run->send.stream_set;
    return run->receive.context == NULL || run->receive.stream_set != NULL ||
           gpu_buffer_prepare(&run->receive);
}

unsigned gpu_offer(struct gpu_run *run)
{
    const struct call *call = run->call;
    struct gpu *gpu = run->team->runtime->gpu;
    if (call->count == 0)
        return 0;
    enum memory send = gpu_buffer_locate(gpu, call->send, &run->send);
    enum memory receive = send;
    if (call->receive != call->send)
        receive = gpu_buffer_locate(gpu, call->receive, &run->receive);
    else
        run->receive = run->send;
    if (send == MEMORY_HOST && receive == MEMORY_HOST)
        return 0;
    if (send == MEMORY_FAILED || receive == MEMORY_FAILED)
        return RECORD_FAILED;
    if (send == MEMORY_UNKNOWN || receive == MEMORY_UNKNOWN)
        return RECORD_UNKNOWN_MEMORY;

    run->located = true;
    if (!prepare_buffers(run))
        return RECORD_FAILED;
    gpu_post_offer(run, export_buffers(run));
    return RECORD_ON_GPU;
}

enum status gpu_execute(struct gpu_run *run, enum path *path)
{
    if (path_route(*path) == ROUTE_GPU_WORKSPACE)
        return gpu_workspace_execute(run, path);
    enum status status = STATUS_OK;
    if (path_route(*path) == ROUTE_GPU_DIRECT)
        status = gpu_direct_execute(run, path);
    run->team->buffers_offered = false;
    if (status != STATUS_OK || path_route(*path) == ROUTE_GPU_DIRECT)
        return status;
    return gpu_via_host_execute(run);
}

void gpu_release(struct gpu_run *run)
{
    struct gpu *gpu = run->team->runtime->gpu;
    run->team->buffers_offered = false;
    exports_put_back(gpu, &run->send);
    exports_put_back(gpu, &run->receive);
    if (run->receive.stream_set != run->send.stream_set)
        gpu_buffer_close(&run->receive);
    gpu_buffer_close(&run->send);
    /* Without the service thread, only peers' workspaces are kept. */
    struct gpu_context *context = run->send.context;
    if (context != NULL && !context_is_served(context)) {
        (void)mappings_sweep(context);
        (void)deferred_run(context, 0);
    }
}
