/* What the GPU routes share: this rank's offer, the reading of all, and the release. */
#include "src/cuda/deferred.h"
#include "src/cuda/gpu.h"
#include "src/cuda/idle.h"
#include "src/cuda/mappings.h"
#include "src/cuda/state.h"
#include "src/cuda/vmm.h"
#include "src/route/gpu/team_gpus.h"

/* A buffer that overruns its allocation must not reach a peer's kernel. */
static bool overruns(const struct gpu_buffer *buffer, enum fold_type type, size_t count)
{
    return buffer->exportable &&
           fold_span(type, count) > buffer->base + buffer->bytes - buffer->address;
}

static enum reason find_obstacle(const struct gpu_run *run)
{
    const struct call *call = run->call;
    const struct plan_facts team = {.size = run->team->size, .unshared = run->team->unshared};
    enum reason obstacle = plan_gpu_obstacle(&run->team->runtime->inputs, call, &team);
    if (obstacle != REASON_NONE)
        return obstacle;
    if (run->send.context != run->receive.context)
        return REASON_MIXED;
    if (!stream_set_has_own(run->send.stream_set))
        return REASON_NO_STREAM;
    if (!idle_is_known(run->team->runtime->gpu))
        return REASON_OLD_DRIVER;
    if (gate_is_stranded(&run->send.stream_set->gate))
        return REASON_GPU_FULL;
    if (overruns(&run->send, call->type, call->count) ||
        overruns(&run->receive, call->type, call_wanted(call).count))
        return REASON_OVERRUN;
    return REASON_NONE;
}

static struct decision export(const struct gpu_run *run, struct gpu_buffer *buffer)
{
    const struct runtime *runtime = run->team->runtime;
    const size_t bytes = call_bytes(run->call);
    return plan_offer_buffer(&runtime->inputs, exports_take(runtime->gpu, buffer, bytes), bytes,
                             buffer->bytes);
}

/* In place, the two buffers must come out alike. */
static bool are_exportable(struct gpu_run *run)
{
    const struct call *call = run->call;
    vmm_find_segment(&run->send, fold_span(call->type, call->count));
    if (call->receive == call->send)
        run->receive = run->send;
    else if (run->send.exportable)
        vmm_find_segment(&run->receive, fold_span(call->type, call_wanted(call).count));
    return run->send.exportable && run->receive.exportable;
}

static struct decision make_offer(struct gpu_run *run)
{
    const struct team *team = run->team;
    const struct decision retry = decision_for(ROUTE_GPU_VIA_HOST, team->gpu_obstacle);
    struct decision offer = decision_for(ROUTE_GPU_VIA_HOST, find_obstacle(run));
    if (offer.reason != REASON_NONE)
        return offer;
    if (team->runtime->inputs.settings.route == ROUTE_GPU_WORKSPACE) {
        offer.reason = REASON_ASKED;
    } else if (!are_exportable(run)) {
        offer.reason = REASON_NO_HANDLE;
    } else if (team->calls < team->gpu_segment_retry &&
               (vmm_is_segment(run->send.id) || vmm_is_segment(run->receive.id))) {
        offer.reason = team->gpu_segment_obstacle;
    } else if (team->calls < team->gpu_retry) {
        return retry;
    } else {
        offer = export(run, &run->send);
        if (run->receive.id != run->send.id)
            offer = decision_later(offer, export(run, &run->receive));
        if (offer.route == ROUTE_GPU_DIRECT)
            return offer;
    }
    const struct decision better = team_gpus_offer_workspace(run, offer);
    if (better.route != ROUTE_GPU_WORKSPACE)
        return better;
    if (team->calls < team->gpu_retry)
        return retry;
    return workspace_is_earned(run->send.context, call_bytes(run->call)) ? better : offer;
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
    run->has_peers = false;
    if (!prepare_buffers(run))
        return RECORD_FAILED;
    run->offer = make_offer(run);
    gpu_post_offer(run, run->offer);
    return RECORD_ON_GPU;
}

enum status gpu_read_offers(struct gpu_run *run)
{
    run->facts->offer = gpu_slowest_offer(run->team);
    if (run->facts->offer.route == ROUTE_GPU_VIA_HOST)
        return STATUS_OK;
    peers_take(run);
    enum status status = team_gpus_update(run);
    run->facts->gpus = run->team->gpus.count;
    return status;
}

void gpu_release(struct gpu_run *run)
{
    struct gpu *gpu = run->team->runtime->gpu;
    gpu_withdraw(run);
    exports_put_back(gpu, run->send.export);
    exports_put_back(gpu, run->receive.export);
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
