/* What the GPU routes share: this rank's offer, the reading of all, and the release. */
#include "src/base/fiber.h"
#include "src/cuda/channel.h"
#include "src/cuda/deferred.h"
#include "src/cuda/gpu.h"
#include "src/cuda/idle.h"
#include "src/cuda/mappings.h"
#include "src/cuda/state.h"
#include "src/cuda/vmm.h"
#include "src/route/gpu/stream_set_up.h"
#include "src/route/gpu/team_gpus.h"

/* A buffer that overruns its allocation must not reach a peer's kernel. */
static bool overruns(const struct gpu_buffer *buffer, enum fold_type type, size_t count)
{
    return buffer->exportable &&
           fold_span(type, count) > buffer->base + buffer->bytes - buffer->address;
}

/* In place, the two buffers must come out alike. */
static size_t own_count(const struct gpu_run *run, int buffer)
{
    const struct call *call = run->call;
    if (call->enqueued != NULL && call->enqueued->terms != NULL)
        return 1;
    const size_t received =
        call->shares != NULL ? call_wanted(call).count : call_received(call, run->team->rank);
    if (call->send == call->receive)
        return size_max(call_supplied(call), received);
    return buffer == OFFER_SEND ? call_supplied(call) : received;
}

static enum reason find_obstacle(struct gpu_run *run)
{
    const struct call *call = run->call;
    const struct plan_facts team = {.size = run->team->size, .unshared = run->team->unshared};
    enum reason obstacle = plan_gpu_obstacle(&run->team->runtime->inputs, call, &team);
    if (obstacle != REASON_NONE)
        return obstacle;
    if (run->send.context != run->receive.context)
        return REASON_MIXED;
    if (call->move != NULL && call->move->places != NULL)
        return REASON_SCATTERED_BLOCKS;
    if (!stream_set_has_own(run->send.stream_set))
        return REASON_NO_STREAM;
    if (!idle_is_known(run->team->runtime->gpu))
        return REASON_OLD_DRIVER;
    if (call->enqueued == NULL && gate_is_stranded(&run->send.stream_set->gate))
        return REASON_GPU_FULL;
    if (overruns(&run->send, call->type, own_count(run, OFFER_SEND)) ||
        overruns(&run->receive, call->type, own_count(run, OFFER_RECEIVE)))
        return REASON_OVERRUN;
    return call->enqueued != NULL ? stream_prepare(run) : REASON_NONE;
}

/* On a stream nothing is mapped for one call, and a graph's replays earn any mapping. */
static struct decision export(const struct gpu_run *run, struct gpu_buffer *buffer)
{
    const struct runtime *runtime = run->team->runtime;
    const size_t bytes = call_bytes(run->call);
    /* Only an observed context keeps mappings. Any other export shows that it is one. */
    if (run->call->enqueued != NULL && vmm_is_segment(buffer->id) &&
        !context_is_observed(buffer->context))
        return offer_unless(REASON_UNSEEN);
    if (run->call->enqueued != NULL)
        return offer_unless(exports_take(
            runtime->gpu, buffer,
            call_is_captured(run->call) ? size_max(buffer->bytes, GPU_MAPPING_COST) : bytes));
    return plan_offer_buffer(&runtime->inputs, exports_take(runtime->gpu, buffer, bytes), bytes,
                             buffer->bytes);
}

static bool are_exportable(struct gpu_run *run)
{
    const struct call *call = run->call;
    vmm_find_segment(&run->send, fold_span(call->type, own_count(run, OFFER_SEND)));
    if (call->receive == call->send)
        run->receive = run->send;
    else if (run->send.exportable)
        vmm_find_segment(&run->receive, fold_span(call->type, own_count(run, OFFER_RECEIVE)));
    return run->send.exportable && run->receive.exportable;
}

/* A first call makes its offer before the ranks have named their GPUs. See gpu_read_offers. */
static struct card_sharing worst_sharing(const struct gpu_run *run)
{
    const struct team_gpus *gpus = &run->team->gpus;
    return gpus->count > 0 ? gpus->sharing
                           : (struct card_sharing){.most_ranks = run->team->size,
                                                   .streams_wait = !run->send.context->under_mps};
}

static struct decision make_offer(struct gpu_run *run)
{
    const struct team *team = run->team;
    const bool on_stream = run->call->enqueued != NULL;
    const struct decision retry =
        decision_for(on_stream ? ROUTE_GPU_WORKSPACE : ROUTE_GPU_VIA_HOST, team->gpu_obstacle);
    struct decision offer = decision_for(ROUTE_GPU_VIA_HOST, find_obstacle(run));
    if (offer.reason != REASON_NONE)
        return offer;
    if (team->runtime->inputs.settings.route == ROUTE_GPU_WORKSPACE) {
        offer.reason = REASON_ASKED;
    } else if (on_stream && (run->call->count == 0 || run->call->enqueued->terms != NULL ||
                             plan_pushes(&team->runtime->inputs, run->call, worst_sharing(run)))) {
        offer.reason = REASON_UNEARNED;
    } else if (!are_exportable(run)) {
        offer.reason = REASON_NO_HANDLE;
    } else if (team->calls < team->gpu_segment_retry &&
               (vmm_is_segment(run->send.id) || vmm_is_segment(run->receive.id))) {
        offer.reason = team->gpu_segment_obstacle;
    } else if (team->calls < team->gpu_retry &&
               !(call_is_captured(run->call) && reason_is_passing(team->gpu_obstacle))) {
        return retry;
    } else {
        offer = export(run, &run->send);
        if (run->receive.id != run->send.id)
            offer = decision_later(offer, export(run, &run->receive));
        if (offer.route == ROUTE_GPU_DIRECT)
            return offer;
    }
    if (on_stream) /* through the channel */
        return decision_for(ROUTE_GPU_WORKSPACE, offer.reason);
    if (run->call->move != NULL)
        return offer;
    const struct decision better = team_gpus_offer_workspace(run, offer);
    if (better.route != ROUTE_GPU_WORKSPACE)
        return better;
    if (team->calls < team->gpu_retry)
        return retry;
    return workspace_is_earned(run->send.context, call_bytes(run->call)) ? better : offer;
}

/* Buffers in one context share a stream set. A call on a stream has it for set-up alone. */
static bool prepare_buffers(struct gpu_run *run)
{
    if (run->call->enqueued != NULL) {
        idle_note_capture(call_is_captured(run->call));
        return run->send.context == NULL ||
               (run->send.stream_set = stream_set_take(run->send.context)) != NULL;
    }
    if (run->send.context != NULL && !gpu_buffer_prepare(&run->send))
        return false;
    if (run->receive.context == run->send.context)
        run->receive.stream_set = run->send.stream_set;
    return run->receive.context == NULL || run->receive.stream_set != NULL ||
           gpu_buffer_prepare(&run->receive);
}

/* A lone executor's launch is all that a task needs to overlap with the program's work. */
static void foresee(const struct gpu_run *run)
{
    const struct team *team = run->team;
    const struct plan_inputs *inputs = &team->runtime->inputs;
    const size_t bytes = call_bytes(run->call);
    if (team->gpus.count == 0 || gpu_plan_slices(&inputs->settings, team->gpus.count, bytes) > 1)
        return;
    const bool executes = team->rank == team->gpu_executor;
    fiber_current->can_rest = !executes || bytes < TASK_LAUNCH_WAKES_FROM;
    if (executes && bytes >= TASK_EAGER_FROM && !inputs->oversubscribed)
        fiber_current->spins = TASK_LAUNCH_SPINS;
}

static unsigned post_offer(struct gpu_run *run)
{
    run->located = true;
    run->has_peers = false;
    run->channel_serial = 0;
    if (!prepare_buffers(run))
        return RECORD_FAILED;
    run->offer = make_offer(run);
    gpu_post_offer(run, run->offer);
    if (run->call->is_task && run->offer.route == ROUTE_GPU_DIRECT)
        foresee(run);
    return RECORD_ON_GPU;
}

/* For a handle, which has no buffers. */
static unsigned offer_context(struct gpu_run *run)
{
    run->send = (struct gpu_buffer){.context = context_current(run->team->runtime->gpu),
                                    .export = GPU_NO_EXPORT};
    run->receive = run->send;
    if (run->send.context != NULL)
        return post_offer(run);
    message_say(
        "allfold_device_comm_create needs a current CUDA context: call cudaSetDevice first");
    return RECORD_FAILED;
}

static enum memory locate(const struct gpu_run *run, const void *data, struct gpu_buffer *buffer)
{
    struct gpu *gpu = run->team->runtime->gpu;
    return call_is_captured(run->call) ? gpu_buffer_locate_captured(gpu, data, buffer)
                                       : gpu_buffer_locate(gpu, data, buffer);
}

unsigned gpu_offer(struct gpu_run *run)
{
    const struct call *call = run->call;
    if (call->enqueued != NULL && call->enqueued->is_unusable)
        return RECORD_FAILED;
    if (call->count == 0)
        return call->enqueued != NULL && call->enqueued->handle != NULL ? offer_context(run) : 0;
    enum memory send = locate(run, call->send, &run->send);
    enum memory receive = send;
    if (call->receive != call->send)
        receive = locate(run, call->receive, &run->receive);
    else
        run->receive = run->send;
    if (send == MEMORY_HOST && receive == MEMORY_HOST)
        return 0;
    if (send == MEMORY_FAILED || receive == MEMORY_FAILED)
        return RECORD_FAILED;
    if (send == MEMORY_UNKNOWN || receive == MEMORY_UNKNOWN)
        return RECORD_UNKNOWN_MEMORY;
    return post_offer(run);
}

static enum status read_offers(struct gpu_run *run)
{
    run->facts->offer = gpu_slowest_offer(run->team);
    if (run->facts->offer.route == ROUTE_GPU_VIA_HOST)
        return STATUS_OK;
    peers_take(run);
    enum status status = team_gpus_update(run);
    run->facts->gpus = run->team->gpus.count;
    run->facts->sharing = run->team->gpus.sharing;
    return status;
}

/* A rank that expects a push offers no buffers. If it has guessed wrong the call is staged, which a
 * graph would be for good: so the ranks offer again. */
enum status gpu_read_offers(struct gpu_run *run)
{
    const struct plan_facts *facts = run->facts;
    enum status status = read_offers(run);
    if (status != STATUS_OK || !call_is_captured(run->call) ||
        facts->offer.reason != REASON_UNEARNED || facts->obstacle != REASON_NONE ||
        plan_pushes(&run->team->runtime->inputs, run->call, facts->sharing))
        return status;
    peers_put_back(run);
    if (run->offer.reason == REASON_UNEARNED)
        run->offer = make_offer(run);
    gpu_post_offer(run, run->offer);
    status = meeting_round(run->team);
    return status == STATUS_OK ? read_offers(run) : status;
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
        (void)channels_note_idle(context);
        (void)mappings_sweep(context);
        (void)deferred_run(context, 0);
    }
    idle_note_capture(false);
}
