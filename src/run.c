#include "src/run.h"

#include "config.h"
#include "src/check/event.h"
#include "src/route/gpu/route.h"
#include "src/route/host/packed.h"
#include "src/route/host/route.h"
#include "src/route/nodes/route.h"
#include "src/shm/meeting.h"
#include "src/shm/run_ahead.h"

#include <string.h>

static enum status leave_to_caller(struct run *run)
{
    (void)run;
    return STATUS_OK;
}

static const struct route_row {
    enum status (*run)(struct run *run);
    /* Checks all of the input, and writes nothing. The host's routes do that ahead of the meeting.
     */
    enum status (*prescan)(struct run *run);
    bool holds_own_meetings;
} routes[ROUTE_COUNT] = {
    [ROUTE_HOST] = {host_route, NULL, false},
    [ROUTE_EXCHANGE] = {host_route, NULL, false},
    [ROUTE_NODES] = {nodes_route, NULL, true},
#ifdef HAVE_CUDA
    [ROUTE_GPU_DIRECT] = {gpu_direct_route, gpu_direct_prescan, false},
    [ROUTE_GPU_WORKSPACE] = {gpu_workspace_route, gpu_workspace_prescan, false},
    [ROUTE_GPU_VIA_HOST] = {gpu_via_host_route, gpu_via_host_prescan, false},
#endif
    [ROUTE_GPU_STREAM] = {gpu_stream_route, NULL, false},
    [ROUTE_WAITING] = {gpu_stream_await_earlier, NULL, false},
    [ROUTE_MPI] = {leave_to_caller, NULL, true},
};

/* The round that comes before a weighted sum. */
static enum status gather_weights(struct run *run)
{
    const struct scaling *scaling = run->call->scaling;
    memcpy(meeting_next(run->team)->payload, &scaling->own, sizeof(scaling->own));
    enum status status = meeting_open(run->team, run->call, 0, &run->facts);
    for (int rank = 0; status == STATUS_OK && rank < run->team->size; rank++)
        memcpy(&scaling->weights[rank], team_slot(run->team, rank)->payload, sizeof(scaling->own));
    return status;
}

/* Only a rank whose kernel has met a bad value knows where it lies. The others pass INT64_MAX. */
__attribute__((noinline)) static enum status share_finding(struct team *team, int64_t word)
{
    const enum status status = meeting_least(team, &word, 1);
    if (status != STATUS_OK)
        return status;
    const struct enqueued_finding finding = finding_read((uint64_t)word);
    last_bad_place = (struct bad_place){
        finding.rank == ALLFOLD_FINDING_OF_THE_FOLD ? -1 : finding.rank, (int64_t)finding.element};
    return STATUS_FLAGGED;
}

/* So far the decision is for host buffers on all ranks, which then costs no second one. */
static enum status meet(struct run *run)
{
    if (run->call->user != NULL)
        return packed_meet(run);
    enum status status = run->multinode != NULL ? nodes_hand_over(run) : STATUS_OK;
    if (status == STATUS_OK && call_operator(run->call) == CALL_WEIGHTED_SUM)
        status = gather_weights(run);
    if (status != STATUS_OK)
        return status;
    const struct move *move = run->call->move;
    unsigned flags = run->call->invalid                 ? RECORD_INVALID
                     : move != NULL && move->flags != 0 ? move->flags
                     : run->call->is_on_host            ? gpu_offer_nothing(&run->gpu)
                                                        : gpu_offer(&run->gpu);
    int64_t finding = INT64_MAX;
    if (run->call->enqueued != NULL)
        flags |= gpu_stream_findings(run->team, &finding);
    else if (flags == 0)
        flags = move != NULL ? move_offer(run) : host_offer(run);
    run->has_met = true;
    status = meeting_open(run->team, run->call, flags | call_check_flags(run->call), &run->facts);
    if (status == STATUS_FLAGGED && run->call->enqueued != NULL)
        return share_finding(run->team, finding);
    if (status != STATUS_OK || (run->facts.any & ~RECORD_IN_PLACE) == 0)
        return status;
    if (run->facts.all & RECORD_ON_GPU)
        status = gpu_read_offers(&run->gpu);
    run_decide(run);
    if (run->decision.route != ROUTE_HOST)
        host_withdraw(&run->host);
    return status;
}

/* A route checks as it folds. But a call in place could not be repeated after a bad value in a
 * later piece, so it is checked whole before the first write. */
static enum status run_route(struct run *run)
{
    const struct route_row *route = &routes[run->decision.route];
    if (run->facts.any & RECORD_IN_PLACE && route->prescan != NULL &&
        run->call->check != FOLD_CHECK_OFF &&
        plan_writes_in_pieces(run->inputs, run->call, &run->facts, run->decision)) {
        enum status status = route->prescan(run);
        if (status != STATUS_OK)
            return status;
        run_change_call(run, *run->call);
        run->changed.check = FOLD_CHECK_OFF;
    }
    if (run->call->move != NULL && run->decision.route == ROUTE_HOST)
        return move_on_host(run);
    return run->decision.algorithm == ALGORITHM_PACKED ? packed_execute(run->team, run->call)
                                                       : route->run(run);
}

static enum status leave(struct run *run, enum status status)
{
    struct team *team = run->team;
    host_withdraw(&run->host);
    if (run->gpu.located)
        gpu_release(&run->gpu);
    const size_t posted = run->call->move != NULL
                              ? size_min(call_supplied(run->call), SLOT_PAYLOAD_BYTES)
                              : call_bytes(run->call);
    meeting_prepare_next(team, run->decision.algorithm == ALGORITHM_BOARD ? posted : 0);
    if (team->ahead.first_left != 0 && status == STATUS_OK && run->decision.route != ROUTE_MPI)
        return run_ahead_audit(team);
    return status;
}

static enum status run_routes(struct run *run)
{
    enum status status = STATUS_OK;
    for (;; run_decide(run)) {
        const bool meets = !run->has_met && !routes[run->decision.route].holds_own_meetings;
        status = meets ? meet(run) : STATUS_OK;
        if (status == STATUS_OK)
            status = run_route(run);
        if (status != STATUS_BLOCKED)
            break;
    }
    return run->has_met ? leave(run, status) : status;
}

static enum status run_broadcast(struct run *run)
{
    const enum status status = small_bcast_run(run);
    run_decide(run);
    return status == STATUS_OK && !run->facts.runs_ahead ? run_routes(run) : status;
}

static bool is_empty(const struct call *call)
{
    return call->count == 0 && call->enqueued == NULL && call->move == NULL;
}

/* A call with a count of 0, a small MPI_Reduce and a small MPI_Bcast need no meeting: see
 * run_ahead.h. */
static enum status run_on_node(struct run *run)
{
    const struct call *call = run->call;
    enum status status = call->enqueued != NULL ? gpu_stream_health(run->team) : STATUS_OK;
    if (status != STATUS_OK || (status = team_health(run->team)) != STATUS_OK)
        return status;
    if (call_is_move_of(call, COLLECTIVE_BCAST) && run->team->unshared == REASON_NONE)
        return run_broadcast(run);
    if (!(is_empty(call) ||
          (call->shares != NULL && plan_only_root_waits(run->inputs, call, &run->facts))) ||
        !run_ahead_is_possible(run->team)) {
        run_decide(run);
        return run_routes(run);
    }
    run->facts.runs_ahead = true;
    run->facts.any = call->invalid ? RECORD_INVALID : 0;
    if (call->count == 0)
        run_ahead_skip(run->team);
    else
        status = small_reduce_run(run->team, call, &run->facts.any);
    run_decide(run);
    return status;
}

enum status run_call(struct team *team, struct multinode_team *multinode, const struct call *call,
                     struct decision *decision)
{
    struct run run;
    bool is_done = false;
    enum status status = STATUS_OK;
    if (multinode == NULL) {
        run_begin(&run, team->runtime, team, call);
        status = run_on_node(&run);
    } else if (call->enqueued != NULL) {
        status = nodes_enqueue(&run, multinode, call);
    } else if ((status = nodes_begin(&run, multinode, call, &is_done)) == STATUS_OK && !is_done) {
        status = run_routes(&run);
    }
    *decision = status == STATUS_OK ? run.decision : (struct decision){0};
    return status;
}
