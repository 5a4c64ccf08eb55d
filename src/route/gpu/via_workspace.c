/* The gpu-workspace route. Ranks whose buffers cannot stay mapped copy a chunk to their workspaces,
 * gpu-direct folds those and the other ranks' buffers alike, and they copy the result back.
 *
 * Each chunk begins with a round of new offers. One chunk's way back and the next one's way in
 * share a wait, and so a turn on a time-sliced card. An obstacle leaves the rest to the next route.
 */
#include "src/cuda/gpu.h"
#include "src/cuda/launch.h"
#include "src/cuda/state.h"
#include "src/route/gpu/executor.h"
#include "src/route/gpu/team_gpus.h"

struct passage {
    const struct gpu_run *run;
    size_t stride;        /* elements in a chunk */
    enum reason obstacle; /* this rank's until a round, then the greatest of all */
    size_t done;          /* elements that are written */
    bool staged;          /* this rank has taken its workspace */
    struct gpu_buffer workspace;
};

/* In the workspace, the wanted elements of a chunk's result go over their own inputs. */
static CUdeviceptr result_of(const struct passage *passage, const struct call *chunk)
{
    return passage->workspace.address + call_wanted(chunk).first * fold_traits(chunk->type)->size;
}

/* By the call's kernel. The driver's copy would write the padding of pairs, and could not be taken
 * back, although it needs a multiprocessor too. */
static CUresult start_copy(const struct passage *passage, const struct call *part, CUdeviceptr from,
                           CUdeviceptr to)
{
    return part->count > 0 ? launch_copy(&passage->workspace, part, from, 1, &to) : CUDA_SUCCESS;
}

/* Copies one chunk's result out, and another's input in. Either may be empty. Returns record flags.
 */
static unsigned swap_chunks(struct passage *passage, struct range folded, struct range in)
{
    if (!passage->staged || folded.count + in.count == 0)
        return 0;
    struct call out;
    struct call next;
    const struct gpu_buffer to = gpu_run_part(passage->run, folded, &out).receive;
    const CUdeviceptr input = gpu_run_part(passage->run, in, &next).send.address;
    struct gpu_buffer from = passage->workspace;
    from.address = result_of(passage, &out);
    out.count = call_wanted(&out).count;

    context_enter(from.context);
    CUresult result = start_copy(passage, &out, from.address, to.address);
    if (result == CUDA_SUCCESS)
        result = start_copy(passage, &next, input, passage->workspace.address);
    result = launch_await(&from, result);
    context_leave();
    if (result != CUDA_SUCCESS && in.count > 0)
        passage->obstacle = result == GATE_WITHDRAWN ? REASON_GPU_FULL : REASON_COPY_FAILED;
    if (folded.count == 0)
        return 0;
    bool copied = result == GATE_WITHDRAWN
                      ? copy_via_host(&from, &to, out.type, out.count)
                      : driver_succeeds(result, "a copy from the GPU workspace");
    return copied ? 0 : RECORD_FAILED;
}

static enum status fold_chunk(struct passage *passage, struct range chunk, unsigned flags)
{
    struct team *team = passage->run->team;
    struct call call;
    struct plan_facts facts = {0};
    struct gpu_run part = gpu_run_part(passage->run, chunk, &call);
    part.facts = &facts;
    if (passage->staged) {
        part.send = part.receive = passage->workspace;
        part.receive.address = result_of(passage, &call);
    }
    gpu_post_offer(&part, offer_unless(passage->obstacle));
    enum status status = meeting_agree(team, flags);
    if (status == STATUS_OK)
        status = gpu_read_offers(&part);
    if (status == STATUS_OK && facts.offer.reason == REASON_NONE && facts.obstacle == REASON_NONE)
        status = gpu_direct_execute(&part);
    else if (status == STATUS_OK)
        status = STATUS_BLOCKED;
    peers_put_back(&part);
    if (status != STATUS_BLOCKED)
        return status;
    passage->obstacle = reason_later(facts.offer.reason, facts.obstacle);
    return STATUS_OK;
}

/* Without `writes`, all ranks must be staged: the results then stay in the workspaces. */
static enum status fold_chunks(struct passage *passage, bool writes)
{
    const struct range whole = {0, passage->run->call->count};
    struct range folded = {0};
    for (size_t index = 0;; index++) {
        struct range chunk = range_part(whole, passage->stride, index);
        unsigned flags = swap_chunks(passage, folded, chunk);
        passage->done += folded.count;
        if (chunk.count == 0)
            return writes ? meeting_agree(passage->run->team, flags) : STATUS_OK;
        enum status status = fold_chunk(passage, chunk, flags);
        if (status != STATUS_OK || passage->obstacle != REASON_NONE)
            return status;
        if (writes)
            folded = chunk;
    }
}

static void take_workspace(struct passage *passage)
{
    const struct gpu_run *run = passage->run;
    const struct call *call = run->call;
    size_t bytes = size_min(passage->stride, call->count) * fold_traits(call->type)->size;
    passage->obstacle = launch_load(run->send.context, call);
    if (passage->obstacle == REASON_NONE)
        passage->obstacle = workspace_take(&run->send, bytes, &passage->workspace);
    passage->staged = passage->obstacle == REASON_NONE;
}

static enum status pass(struct run *run, bool writes)
{
    struct gpu_run *gpu = &run->gpu;
    const struct call *call = run->call;
    struct passage passage = {
        .run = gpu, .stride = plan_workspace_stride(run->inputs, call->type, call->count)};
    gpu_withdraw(gpu);
    /* The ranks know their GPUs by now. */
    const struct decision own = team_gpus_offer_workspace(gpu, gpu->offer);
    if (own.route == ROUTE_GPU_VIA_HOST)
        passage.obstacle = own.reason;
    /* A share that shifts could overlap the inputs of its own chunk. */
    else if (own.reason != REASON_NONE || !writes || call_shifts(call))
        take_workspace(&passage);
    enum status status = fold_chunks(&passage, writes);
    gpu_withdraw(gpu);
    if (passage.staged)
        workspace_put_back(run->team->runtime->gpu);
    if (status != STATUS_OK || passage.obstacle == REASON_NONE)
        return status;

    run->facts.obstacle = passage.obstacle;
    if (reason_is_passing(passage.obstacle))
        (void)executor_fall_back(gpu, passage.obstacle);
    struct call rest;
    *gpu = gpu_run_part(gpu, (struct range){passage.done, call->count - passage.done}, &rest);
    run_change_call(run, rest);
    return STATUS_BLOCKED;
}

enum status gpu_workspace_route(struct run *run)
{
    return pass(run, true);
}

enum status gpu_workspace_prescan(struct run *run)
{
    return pass(run, false);
}
