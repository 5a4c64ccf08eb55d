/* The gpu-workspace route. Ranks whose buffers cannot stay mapped copy a chunk to their workspaces,
 * gpu-direct folds those and the other ranks' buffers alike, and they copy the result back.
 *
 * Each chunk begins with a round of new offers. One chunk's way back and the next one's way in
 * share a wait, and so a turn on a time-sliced card. What is left after an obstacle goes through
 * the host.
 */
#include "src/cuda/gpu.h"
#include "src/cuda/launch.h"
#include "src/cuda/state.h"
#include "src/route/gpu/algorithms.h"
#include "src/route/gpu/executor.h"
#include "src/route/gpu/team_gpus.h"

struct passage {
    const struct gpu_run *run;
    size_t stride;      /* elements in a chunk */
    enum path obstacle; /* this rank's until a round, then the greatest of all */
    size_t done;        /* elements that are written */
    bool staged;        /* this rank has taken its workspace */
    struct gpu_buffer workspace;
};

static bool pays(const struct gpu_run *run)
{
    const struct team *team = run->team;
    /* Until the ranks know their GPUs, hope for the best: the route then finds out. */
    int gpus = team->gpus.count > 0 ? team->gpus.count : team->size;
    int turns = plan_turns(team->size, gpus, run->send.context->under_mps);
    return plan_workspace_pays(&team->runtime->inputs, turns, call_bytes(run->call));
}

/* The same reason, for a call that goes through the host. */
static enum path instead_of(enum path reason)
{
    switch (reason) {
    case PATH_WORKSPACE_OVER_CACHE:
        return PATH_VIA_HOST_OVER_CACHE;
    case PATH_WORKSPACE_UNSEEN:
        return PATH_VIA_HOST_UNSEEN;
    case PATH_WORKSPACE_NO_HANDLE:
        return PATH_VIA_HOST_NO_HANDLE;
    default:
        return PATH_VIA_HOST_NO_WORKSPACE;
    }
}

enum path gpu_workspace_offer(const struct gpu_run *run, enum path reason)
{
    const struct team *team = run->team;
    if (!pays(run))
        return instead_of(reason);
    if (team->calls < team->gpu_retry)
        return team->gpu_obstacle;
    return workspace_is_earned(run->send.context, call_bytes(run->call)) ? reason
                                                                         : instead_of(reason);
}

/* In the workspace, the wanted elements of a chunk's result go over their own inputs. */
static CUdeviceptr result_of(const struct passage *passage, const struct call *chunk)
{
    return passage->workspace.address + call_wanted(chunk).first * fold_traits(chunk->type)->size;
}

/* A chunk's result, on its way from the workspace. */
struct outgoing {
    struct call call;
    struct gpu_buffer from;
    struct gpu_buffer to;
};

static struct outgoing outgoing_of(const struct passage *passage, struct range chunk)
{
    struct call call;
    struct outgoing out = {.from = passage->workspace,
                           .to = gpu_run_part(passage->run, chunk, &call).receive};
    out.from.address = result_of(passage, &call);
    out.call = call_part(&call, call_wanted(&call));
    return out;
}

/* By the call's kernel. The driver's copy would write the padding of pairs, and could not be taken
 * back, although it needs a multiprocessor too. */
static CUresult copy_chunks(const struct passage *passage, const struct outgoing *out,
                            struct range in)
{
    const struct gpu_buffer *workspace = &passage->workspace;
    struct call call;
    const struct gpu_run part = gpu_run_part(passage->run, in, &call);
    CUresult result = CUDA_SUCCESS;
    context_enter(workspace->context);
    if (out->call.count > 0)
        result = launch_copy(workspace, &out->call, out->from.address, 1,
                             &(CUdeviceptr){out->to.address});
    if (result == CUDA_SUCCESS && in.count > 0)
        result =
            launch_copy(workspace, &call, part.send.address, 1, &(CUdeviceptr){workspace->address});
    result = launch_await(workspace, result);
    context_leave();
    return result;
}

/* Either chunk may be empty. Returns record flags. */
static unsigned swap_chunks(struct passage *passage, struct range folded, struct range in)
{
    if (!passage->staged || folded.count + in.count == 0)
        return 0;
    const struct outgoing out = outgoing_of(passage, folded);
    CUresult result = copy_chunks(passage, &out, in);
    if (result != CUDA_SUCCESS && in.count > 0)
        passage->obstacle =
            result == GATE_WITHDRAWN ? PATH_VIA_HOST_GPU_FULL : PATH_VIA_HOST_COPY_FAILED;
    if (folded.count == 0)
        return 0;
    bool copied = result == GATE_WITHDRAWN
                      ? copy_via_host(&out.from, &out.to, out.call.type, out.call.count)
                      : driver_succeeds(result, "a copy from the GPU workspace");
    return copied ? 0 : RECORD_FAILED;
}

static enum status fold_chunk(struct passage *passage, struct range chunk, enum fold_check check,
                              unsigned flags)
{
    struct team *team = passage->run->team;
    struct call call;
    struct gpu_run part = gpu_run_part(passage->run, chunk, &call);
    call.check = check;
    if (passage->staged) {
        part.send = part.receive = passage->workspace;
        part.receive.address = result_of(passage, &call);
    }
    gpu_post_offer(&part, passage->obstacle);
    enum status status = meeting_agree(team, flags);
    if (status != STATUS_OK || (passage->obstacle = gpu_obstacle(team)) != PATH_NONE)
        return status;
    enum path path = PATH_GPU_MAPPED;
    status = gpu_direct_execute(&part, &path);
    if (path_route(path) != ROUTE_GPU_DIRECT)
        passage->obstacle = path;
    return status;
}

/* Without `writes`, all ranks must be staged: the results then stay in the workspaces. */
static enum status fold_chunks(struct passage *passage, enum fold_check check, bool writes)
{
    const struct range whole = {0, passage->run->call->count};
    struct range folded = {0};
    for (size_t index = 0;; index++) {
        struct range chunk = range_part(whole, passage->stride, index);
        unsigned flags = swap_chunks(passage, folded, chunk);
        passage->done += folded.count;
        if (chunk.count == 0)
            return writes ? meeting_agree(passage->run->team, flags) : STATUS_OK;
        enum status status = fold_chunk(passage, chunk, check, flags);
        if (status != STATUS_OK || passage->obstacle != PATH_NONE)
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
    if (passage->obstacle == PATH_NONE)
        passage->obstacle = workspace_take(&run->send, bytes, &passage->workspace);
    passage->staged = passage->obstacle == PATH_NONE;
}

/* In place, no chunk may be written before all have passed the check. */
static enum status check_and_fold(struct passage *passage, bool mapped)
{
    const struct call *call = passage->run->call;
    unsigned prescans_first = 0;
    enum status status = STATUS_OK;
    if (call->check != FOLD_CHECK_OFF && passage->stride < call->count)
        status = meeting_vote(passage->run->team, call->send == call->receive ? RECORD_SPARE : 0,
                              &prescans_first);
    /* A share that shifts could overlap the inputs of its own chunk. */
    if (status == STATUS_OK && passage->obstacle == PATH_NONE &&
        (!mapped || prescans_first || call_shifts(call)))
        take_workspace(passage);
    if (status == STATUS_OK && prescans_first) {
        status = fold_chunks(passage, call->check, false);
        if (passage->obstacle != PATH_NONE)
            return status;
    }
    return status == STATUS_OK
               ? fold_chunks(passage, prescans_first ? FOLD_CHECK_OFF : call->check, true)
               : status;
}

/* Before anything is allocated or copied. `obstacle` is alike on all ranks. */
static enum status learn_gpus(struct gpu_run *run, enum path *obstacle)
{
    struct peers peers;
    (void)peers_take(run, &peers);
    enum status status = team_gpus_update(&peers, obstacle);
    peers_put_back(&peers);
    return status;
}

enum status gpu_workspace_execute(struct gpu_run *run, enum path *path)
{
    struct team *team = run->team;
    const struct call *call = run->call;
    enum path reason = (enum path)offer_of(team, team->rank)->obstacle;
    struct passage passage = {
        .run = run,
        .stride = plan_workspace_stride(&team->runtime->inputs, call->type, call->count)};
    enum status status = learn_gpus(run, &passage.obstacle);
    if (status == STATUS_OK && passage.obstacle == PATH_NONE) {
        if (path_route(reason) == ROUTE_GPU_WORKSPACE && !pays(run))
            passage.obstacle = instead_of(reason);
        status = check_and_fold(&passage, reason == PATH_NONE);
    }
    team->buffers_offered = false;
    if (passage.staged)
        workspace_put_back(team->runtime->gpu);
    if (status != STATUS_OK || passage.obstacle == PATH_NONE)
        return status;

    *path = passage.obstacle;
    if (path_is_passing(passage.obstacle))
        executor_fall_back(run, passage.obstacle, path);
    struct call rest;
    const struct gpu_run part =
        gpu_run_part(run, (struct range){passage.done, call->count - passage.done}, &rest);
    return gpu_via_host_execute(&part);
}
