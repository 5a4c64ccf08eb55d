#include "src/route/gpu/executor.h"

#include "src/base/order.h"
#include "src/cuda/launch.h"

struct gpu_run gpu_run_part(const struct gpu_run *run, struct range range, struct call *call)
{
    size_t size = fold_traits(run->call->type)->size;
    struct gpu_run part = *run;
    *call = call_part(run->call, range);
    part.call = call;
    part.send.address += range.first * size;
    part.receive.address += call_output(run->call, range).first * size;
    return part;
}

/* Kernels report to a check through pinned memory. */
static bool can_report(const struct gpu_run *run)
{
    return run->call->check == FOLD_CHECK_OFF || run->send.stream_set->pinned;
}

bool executor_can_launch(const struct gpu_run *run)
{
    return peers_are_mapped(run) && launch_is_loaded(run->send.context, run->call) &&
           can_report(run);
}

static enum reason prepare(const struct gpu_run *run, const struct handles *handles)
{
    if (!can_report(run))
        return REASON_NOT_PINNED;
    context_enter(run->send.context);
    enum reason obstacle = launch_load(run->send.context, run->call);
    if (obstacle == REASON_NONE)
        obstacle = peers_open(run, handles);
    context_leave();
    return obstacle;
}

enum status executor_set_up(const struct gpu_run *run, bool wanted, enum reason *obstacle)
{
    const struct handles *handles = NULL;
    enum status status = peers_exchange_handles(run, wanted, &handles);
    *obstacle = REASON_EXPORT_FAILED;
    if (handles == NULL)
        return status;
    *obstacle = wanted ? prepare(run, handles) : REASON_NONE;
    return offer_vote(run->team, obstacle, &(unsigned){0});
}

enum status executor_fall_back(const struct gpu_run *run, enum reason obstacle)
{
    struct team *team = run->team;
    run->facts->obstacle = obstacle;
    /* Workspaces may map where segments do not, as between ranks that see only their own GPU. */
    if ((obstacle == REASON_EXPORT_FAILED || obstacle == REASON_OPEN_FAILED) &&
        peers_offer_segments(run)) {
        team->gpu_segment_obstacle = obstacle;
        team->gpu_segment_retry = team->calls + RETRY_AFTER_CALLS;
        return STATUS_BLOCKED;
    }
    team->gpu_obstacle = obstacle;
    team->gpu_retry = reason_is_passing(obstacle)
                          ? plan_gpu_retry_soon(team->calls, call_bytes(run->call))
                          : team->calls + RETRY_AFTER_CALLS;
    return STATUS_BLOCKED;
}

unsigned executor_prescan(const struct gpu_run *run, struct range slice)
{
    const struct call part = call_part(run->call, slice);
    context_enter(run->send.context);
    unsigned flags =
        launch_prescan(&run->send, &part, run->team->size, peers_at(run, OFFER_SEND, slice.first));
    context_leave();
    return flags;
}

/* Each owner's block, in place. */
static CUresult spread_owned(const struct gpu_run *run, struct range slice)
{
    const struct gpu_owners *owners = run->owners;
    const struct range whole = {0, run->call->count};
    CUresult result = CUDA_SUCCESS;
    for (int index = 0; result == CUDA_SUCCESS && index < owners->count; index++) {
        const struct range block = range_part(whole, owners->stride, (size_t)index);
        const struct range within = range_within(slice, block);
        if (within.count == 0)
            continue;
        const struct call part = call_part(run->call, (struct range){0, within.count});
        const CUdeviceptr *places = peers_at(run, OFFER_RECEIVE, block.first + within.first);
        result =
            launch_copy(&run->send, &part, places[owners->ranks[index]], run->team->size, places);
    }
    return result;
}

/* Each rank's block from its send buffer, in one kernel: a launch for each would take longer than
 * most copies. A move counts bytes. */
static CUresult spread_moved(const struct gpu_run *run, struct range slice)
{
    const int ranks = run->team->size;
    const CUdeviceptr *sources = peers_at(run, OFFER_SEND, 0);
    const CUdeviceptr *destinations = peers_at(run, OFFER_RECEIVE, 0);
    CUresult result = CUDA_SUCCESS;
    for (int rank = 0; result == CUDA_SUCCESS && rank < ranks;) {
        struct launch_piece pieces[KERNEL_MAX_POINTERS];
        int count = 0;
        for (; rank < ranks && count < KERNEL_MAX_POINTERS; rank++) {
            const struct range block = shares_of(&run->call->move->blocks, rank);
            const struct range within = range_within(slice, block);
            pieces[count++] = (struct launch_piece){sources[rank] + within.first,
                                                    block.first + within.first, within.count};
        }
        result = launch_spread(&run->send, count, pieces, ranks, destinations);
    }
    return result;
}

/* Copies blocks to all ranks. */
static unsigned spread(const struct gpu_run *run, struct range slice)
{
    CUresult result = run->owners != NULL ? spread_owned(run, slice) : spread_moved(run, slice);
    result = launch_await(&run->send, result);
    if (result == GATE_WITHDRAWN)
        return LAUNCH_WITHDRAWN;
    return driver_succeeds(result, "the CUDA kernel that spreads the result") ? 0 : RECORD_FAILED;
}

static bool is_in_place(const struct gpu_run *run, int rank)
{
    const struct offered_buffer *buffers = peers_of(run)[rank].offer.buffers;
    return buffers[OFFER_SEND].id == buffers[OFFER_RECEIVE].id &&
           buffers[OFFER_SEND].offset == buffers[OFFER_RECEIVE].offset;
}

/* In place, a share goes over the inputs of earlier ones. Those are used up only if one executor
 * folds them in order, and the share does not reach its own input. Else it stays where that is. */
static bool share_stays(const struct gpu_run *run, int rank, bool sliced)
{
    const struct range share = call_share(run->call, rank);
    return is_in_place(run, rank) && share.first > 0 && (sliced || share.count > share.first);
}

static unsigned write_shares(const struct gpu_run *run, struct range slice)
{
    const struct call *call = run->call;
    CUresult result = CUDA_SUCCESS;
    context_enter(run->send.context);
    for (int rank = 0; result == CUDA_SUCCESS && rank < run->team->size; rank++) {
        const struct range share = call_share(call, rank);
        const struct range output = range_within(slice, share);
        if (output.count == 0)
            continue;
        const struct range input = {share.first + output.first, output.count};
        const struct call part = call_part(call, input);
        bool stays = share_stays(run, rank, slice.count < call->count);
        CUdeviceptr place = peers_at(run, OFFER_RECEIVE, stays ? input.first : output.first)[rank];
        result = launch_fold_to(&run->send, &part, run->team->size,
                                peers_at(run, OFFER_SEND, input.first), place);
    }
    result = launch_await(&run->send, result);
    context_leave();
    return launch_flags(result, false);
}

/* Whether each rank's result can be made of the one before and one input. That holds within one
 * group; but in an MPI_Exscan in place that input would be gone. */
static bool prefixes_build_up(const struct gpu_run *run)
{
    bool can = !call_needs_one_pass(run->call) && run->team->size <= ORDER_GROUP;
    if (run->call->shares->receivers == RECEIVERS_EXCLUSIVE_PREFIX)
        for (int rank = 1; rank < run->team->size - 1; rank++)
            can &= !is_in_place(run, rank);
    return can;
}

/* If they do not build up, the last rank comes first: no prefix holds a later rank's input. */
static unsigned write_prefixes(const struct gpu_run *run, struct range slice)
{
    const int ranks = run->team->size;
    const struct call part = call_part(run->call, slice);
    const CUdeviceptr *inputs = peers_at(run, OFFER_SEND, slice.first);
    const CUdeviceptr *outputs = peers_at(run, OFFER_RECEIVE, slice.first);
    const bool builds_up = prefixes_build_up(run);
    CUresult result = CUDA_SUCCESS;
    context_enter(run->send.context);
    for (int step = 0; result == CUDA_SUCCESS && step < ranks; step++) {
        const int rank = builds_up ? step : ranks - 1 - step;
        const int sources = call_sources(&part, rank, ranks);
        if (builds_up && sources > 2)
            result = launch_fold_to(&run->send, &part, 2,
                                    (CUdeviceptr[]){outputs[rank - 1], inputs[sources - 1]},
                                    outputs[rank]);
        else if (sources > 1 || (sources == 1 && inputs[0] != outputs[rank]))
            result = launch_fold_to(&run->send, &part, sources, inputs, outputs[rank]);
    }
    result = launch_await(&run->send, result);
    context_leave();
    return launch_flags(result, false);
}

enum status executor_redo_via_host(const struct gpu_run *run, struct range slice)
{
    struct call call;
    struct gpu_run part = gpu_run_part(run, slice, &call);
    if (run->call->shares != NULL && share_stays(run, run->team->rank, true))
        part.receive.address += call_wanted(run->call).first * fold_traits(call.type)->size;
    return gpu_via_host_execute(&part);
}

enum status executor_move_shares(const struct gpu_run *run, int slices)
{
    bool any = false;
    for (int rank = 0; rank < run->team->size; rank++)
        any |= share_stays(run, rank, slices > 1);
    if (!any)
        return STATUS_OK;
    bool works = !share_stays(run, run->team->rank, slices > 1) ||
                 gpu_buffer_move_to_start(&run->send, run->call->type, call_wanted(run->call));
    return meeting_agree(run->team, works ? 0 : RECORD_FAILED);
}

unsigned executor_write(const struct gpu_run *run, struct range slice)
{
    if (run->call->shares != NULL)
        return call_is_prefix(run->call) ? write_prefixes(run, slice) : write_shares(run, slice);
    const struct call part = call_part(run->call, slice);
    context_enter(run->send.context);
    unsigned flags = gpu_run_copies(run) ? spread(run, slice)
                                         : launch_fold(&run->send, &part, run->team->size,
                                                       peers_at(run, OFFER_SEND, slice.first),
                                                       peers_at(run, OFFER_RECEIVE, slice.first));
    context_leave();
    return flags;
}
