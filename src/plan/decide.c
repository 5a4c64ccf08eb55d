#include "src/plan/decide.h"

#include "src/plan/nodes_plan.h"

int plan_slices(const struct plan_inputs *inputs, const struct call *call,
                const struct plan_facts *facts)
{
    return gpu_plan_slices(&inputs->settings, facts->gpus, call_bytes(call));
}

static struct decision on_gpus(const struct plan_inputs *inputs, const struct call *call,
                               const struct plan_facts *facts)
{
    if (!(facts->all & RECORD_ON_GPU))
        return decision_for(ROUTE_GPU_VIA_HOST, REASON_MIXED);
    if (facts->obstacle != REASON_NONE)
        return decision_for(ROUTE_GPU_VIA_HOST, facts->obstacle);
    if (facts->size == 0)
        return decision_of(ROUTE_GPU_DIRECT, ALGORITHM_LOCAL);
    struct decision decision = facts->offer;
    if (decision.route == ROUTE_GPU_DIRECT)
        decision.algorithm =
            plan_slices(inputs, call, facts) > 1 ? ALGORITHM_MAPPED_SLICES : ALGORITHM_MAPPED;
    return decision;
}

bool plan_pushes(const struct plan_inputs *inputs, const struct call *call,
                 struct card_sharing sharing)
{
    const uint64_t asked = inputs->settings.route;
    return !sharing.streams_wait && call_bytes(call) <= STREAM_PUSH_UP_TO &&
           call_bytes(call) * (size_t)(sharing.most_ranks - 1) <= STREAM_PUSH_ON_A_CARD_UP_TO &&
           asked != ROUTE_GPU_DIRECT && asked != ROUTE_GPU_WORKSPACE;
}

/* Why it cannot be enqueued. */
static enum reason stream_obstacle(const struct call *call, const struct plan_facts *facts)
{
    if (facts->any & (RECORD_INVALID | RECORD_UNKNOWN_MEMORY))
        return facts->any & RECORD_INVALID ? REASON_INVALID : REASON_UNKNOWN_MEMORY;
    if (!(facts->all & RECORD_ON_GPU))
        return facts->any & RECORD_ON_GPU ? REASON_MIXED : REASON_STREAM_ON_HOST;
    if (facts->offer.route == ROUTE_GPU_VIA_HOST)
        return facts->offer.reason;
    if (facts->obstacle != REASON_NONE || call->enqueued->handle == NULL)
        return facts->obstacle;
    if (facts->sharing.takes_turns)
        return REASON_TAKES_TURNS;
    return facts->sharing.is_unobserved ? REASON_SHARED_UNOBSERVED : REASON_NONE;
}

__attribute__((noinline)) static struct decision
on_stream(const struct plan_inputs *inputs, const struct call *call, const struct plan_facts *facts)
{
    const bool is_empty = call->count == 0 && call->enqueued->handle == NULL;
    const enum reason obstacle =
        is_empty && facts->any == 0 ? REASON_NONE : stream_obstacle(call, facts);
    if (obstacle != REASON_NONE)
        return decision_for(ROUTE_WAITING, obstacle);
    if (call->count == 0)
        return decision_of(ROUTE_GPU_STREAM, ALGORITHM_NONE);
    if (plan_pushes(inputs, call, facts->sharing))
        return decision_of(ROUTE_GPU_STREAM, ALGORITHM_PUSH);
    if (facts->offer.route != ROUTE_GPU_DIRECT)
        return (struct decision){ROUTE_GPU_STREAM, ALGORITHM_STAGED, facts->offer.reason};
    return decision_of(ROUTE_GPU_STREAM, plan_slices(inputs, call, facts) > 1
                                             ? ALGORITHM_MAPPED_SLICES
                                             : ALGORITHM_MAPPED);
}

static struct nodes_plan nodes_plan_of(const struct plan_inputs *inputs, const struct call *call,
                                       const struct plan_facts *facts)
{
    return plan_nodes(&inputs->settings, &facts->layout, call->type, call->op, call->count);
}

/* It needs room for the whole result on every rank, and gives one result, rounded. */
bool plan_folds_on_gpus(const struct plan_inputs *inputs, const struct call *call,
                        const struct plan_facts *facts)
{
    const struct nodes_plan plan = nodes_plan_of(inputs, call, facts);
    return call->shares == NULL && facts->size > 1 && plan.votes_first && plan.partials == 1 &&
           plan.type == call->type && on_gpus(inputs, call, facts).route == ROUTE_GPU_DIRECT;
}

static struct decision on_stream_across_nodes(const struct plan_inputs *inputs,
                                              const struct call *call,
                                              const struct plan_facts *facts)
{
    if (call->enqueued->terms != NULL) /* its accumulator would lie in a channel */
        return decision_for(ROUTE_WAITING, REASON_TOTAL_ACROSS_NODES);
    const struct decision engine = plan_gpu_engine(inputs, call);
    const enum reason obstacle = reason_later(engine.reason, facts->engine_obstacle);
    if (call->enqueued->handle != NULL || obstacle != REASON_NONE)
        return decision_for(ROUTE_WAITING,
                            call->enqueued->handle != NULL ? REASON_HANDLE_ACROSS_NODES : obstacle);
    return engine.algorithm != ALGORITHM_NONE && call->count > 0
               ? engine
               : decision_for(ROUTE_WAITING, REASON_STREAM_ACROSS_NODES);
}

/* `on_host` is the decision for host buffers. */
static struct decision gpus_across_nodes(const struct plan_inputs *inputs, const struct call *call,
                                         const struct plan_facts *facts, struct decision on_host)
{
    const bool folds = plan_folds_on_gpus(inputs, call, facts);
    on_host.reason =
        reason_later(on_host.reason, folds ? REASON_FOLDS_ON_GPUS : REASON_GPUS_VIA_HOST);
    if (!nodes_plan_of(inputs, call, facts).votes_first)
        return on_host;
    const struct decision engine = plan_gpu_engine(inputs, call);
    enum reason obstacle = engine.reason;
    if (engine.algorithm != ALGORITHM_NONE) {
        const bool has_leaders = engine.algorithm == ALGORITHM_ENGINE_MPI_GPU;
        obstacle = facts->engine_obstacle;
        if (!(facts->all & RECORD_ON_GPU) || (has_leaders && facts->size > 1 && !folds))
            obstacle = reason_later(obstacle, REASON_ENGINE_BUFFERS);
        if (has_leaders && facts->lacks_communicator)
            obstacle = REASON_NO_COMMUNICATOR;
        if (obstacle == REASON_NONE)
            return engine;
    }
    on_host.reason = reason_later(on_host.reason, obstacle);
    return on_host;
}

/* What only some nodes have posted must not choose the route, since the others would not know. */
__attribute__((noinline)) static struct decision across_nodes(const struct plan_inputs *inputs,
                                                              const struct call *call,
                                                              const struct plan_facts *facts)
{
    const struct settings *settings = &inputs->settings;
    if (call->enqueued != NULL)
        return on_stream_across_nodes(inputs, call, facts);
    const enum reason refusal = plan_nodes_refusal(inputs, &facts->layout, call);
    if (refusal != REASON_NONE)
        return decision_for(ROUTE_MPI, refusal);
    if (facts->unshared != REASON_NONE)
        return decision_for(ROUTE_EXCHANGE, facts->unshared);
    if (facts->obstacle == REASON_INVALID)
        return decision_for(ROUTE_MPI, REASON_INVALID);
    enum reason order = plan_nodes_order(settings, &facts->layout, call->type, call->op);
    if (order == REASON_NONE && call->scaling != NULL)
        order = REASON_SCALED;
    if (order != REASON_NONE || facts->obstacle == REASON_NO_STAGING)
        return decision_for(ROUTE_EXCHANGE, order != REASON_NONE ? order : REASON_NO_STAGING);
    if (facts->obstacle == REASON_UNKNOWN_MEMORY)
        return decision_for(ROUTE_MPI, REASON_UNKNOWN_MEMORY);
    const struct decision on_host = plan_host_engine(settings, call, facts->lacks_communicator);
    return facts->any & RECORD_ON_GPU ? gpus_across_nodes(inputs, call, facts, on_host) : on_host;
}

bool plan_mpi_copies_better(const struct plan_inputs *inputs, const struct call *call, int ranks)
{
    return ranks == 2 && call->move->longest >= MOVE_PAIR_TO_MPI_FROM &&
           inputs->settings.route != ROUTE_HOST;
}

static struct decision for_move(const struct plan_inputs *inputs, const struct call *call,
                                const struct plan_facts *facts)
{
    if (facts->unshared != REASON_NONE)
        return decision_for(ROUTE_MPI, facts->unshared);
    if (facts->any & RECORD_INVALID)
        return decision_for(ROUTE_MPI, REASON_INVALID);
    if (facts->runs_ahead)
        return facts->any & RECORD_ON_GPU ? decision_for(ROUTE_GPU_VIA_HOST, REASON_SMALL_BCAST)
                                          : decision_of(ROUTE_HOST, ALGORITHM_RING);
    const bool is_declined = facts->any & RECORD_NO_ROOM
                                 ? call->count <= MOVE_PACKS_UP_TO
                                 : facts->any & RECORD_NO_STAGING && !(facts->all & RECORD_ON_GPU);
    if (is_declined && plan_mpi_copies_better(inputs, call, facts->size))
        return decision_for(ROUTE_MPI, REASON_MOVE_OF_A_PAIR);
    if (facts->any & (RECORD_NO_ROOM | RECORD_UNKNOWN_MEMORY))
        return decision_for(ROUTE_MPI, facts->any & RECORD_NO_ROOM ? REASON_MUCH_TO_PACK
                                                                   : REASON_UNKNOWN_MEMORY);
    if (facts->any & RECORD_NO_STAGING)
        return decision_for(ROUTE_MPI, REASON_NO_STAGING);
    if (facts->any & RECORD_ON_GPU)
        return on_gpus(inputs, call, facts);
    if (facts->size == 1)
        return decision_of(ROUTE_HOST, ALGORITHM_COPY);
    return decision_of(ROUTE_HOST, call->move->longest <= SLOT_PAYLOAD_BYTES ? ALGORITHM_BOARD
                                                                             : ALGORITHM_STAGED);
}

struct decision plan_decide(const struct plan_inputs *inputs, const struct call *call,
                            const struct plan_facts *facts)
{
    if (call->move != NULL)
        return for_move(inputs, call, facts);
    if (facts->layout.nodes > 1)
        return across_nodes(inputs, call, facts);
    if (call->enqueued != NULL)
        return on_stream(inputs, call, facts);
    if (facts->any & RECORD_INVALID)
        return decision_for(ROUTE_MPI, REASON_INVALID);
    if (facts->any & RECORD_ON_GPU && facts->runs_ahead)
        return decision_for(ROUTE_GPU_VIA_HOST, REASON_SMALL_REDUCE);
    if (facts->any & RECORD_UNKNOWN_MEMORY && !facts->runs_ahead)
        return decision_for(ROUTE_MPI, REASON_UNKNOWN_MEMORY);
    if (facts->any & RECORD_ON_GPU)
        return on_gpus(inputs, call, facts);
    if (call->user != NULL && (facts->any & RECORD_NO_ROOM || facts->obstacle != REASON_NONE))
        return decision_for(ROUTE_MPI,
                            facts->any & RECORD_NO_ROOM ? REASON_NO_ROOM : facts->obstacle);
    if (call->user != NULL && facts->any & RECORD_PACKS)
        return decision_of(ROUTE_HOST, ALGORITHM_PACKED);
    if (facts->any & RECORD_NO_STAGING)
        return decision_for(ROUTE_EXCHANGE, REASON_NO_STAGING);
    if (facts->unshared != REASON_NONE)
        return decision_for(ROUTE_EXCHANGE, facts->unshared);
    if (facts->size <= 1)
        return decision_of(ROUTE_HOST, facts->size == 0 ? ALGORITHM_LOCAL : ALGORITHM_COPY);
    if (call_bytes(call) <= SLOT_PAYLOAD_BYTES)
        return decision_of(ROUTE_HOST, ALGORITHM_BOARD);
    return decision_of(ROUTE_HOST, plan_host_algorithm(inputs, call, facts->size));
}

struct decision plan_users_on_gpu(struct decision decision)
{
    return decision.route == ROUTE_MPI ? decision
                                       : decision_for(ROUTE_GPU_VIA_HOST, REASON_USERS_OP);
}

bool plan_only_root_waits(const struct plan_inputs *inputs, const struct call *call,
                          const struct plan_facts *facts)
{
    const uint64_t asked = inputs->settings.route;
    return call_is_rooted(call) && call_bytes(call) <= SLOT_PAYLOAD_BYTES && facts->size > 1 &&
           facts->unshared == REASON_NONE && asked != ROUTE_GPU_DIRECT &&
           asked != ROUTE_GPU_WORKSPACE;
}

bool plan_root_may_leave(const struct plan_inputs *inputs, const struct call *call, bool is_on_host)
{
    return call->move->flags == 0 &&
           call->count <= (is_on_host ? BCAST_RING_UP_TO : SLOT_PAYLOAD_BYTES) &&
           (is_on_host || inputs->settings.route != ROUTE_GPU_DIRECT);
}

bool plan_writes_in_pieces(const struct plan_inputs *inputs, const struct call *call,
                           const struct plan_facts *facts, struct decision decision)
{
    if (decision.route == ROUTE_GPU_VIA_HOST)
        return call_bytes(call) > GPU_PIECE_BYTES;
    return plan_slices(inputs, call, facts) > 1 ||
           (decision.route == ROUTE_GPU_WORKSPACE &&
            plan_workspace_stride(inputs, call->type, call->count) < call->count);
}

enum reason plan_gpu_obstacle(const struct plan_inputs *inputs, const struct call *call,
                              const struct plan_facts *facts)
{
    const uint64_t asked = inputs->settings.route;
    if (asked != ROUTE_NONE && asked != ROUTE_GPU_DIRECT && asked != ROUTE_GPU_WORKSPACE &&
        asked != ROUTE_NODES)
        return REASON_ASKED;
    if (facts->unshared != REASON_NONE)
        return facts->unshared;
    /* A fold in passes writes before it has seen all sources, and rounds after each pass. */
    bool needs_one_pass = call->check != FOLD_CHECK_OFF || call->shares != NULL ||
                          call->scaling != NULL || call->enqueued != NULL ||
                          fold_type_is_narrow(call->type);
    if (!fold_type_on_device(call->type) || (needs_one_pass && facts->size > KERNEL_MAX_POINTERS))
        return REASON_NO_KERNEL;
    return REASON_NONE;
}

struct decision plan_offer_buffer(const struct plan_inputs *inputs, enum reason reason,
                                  uint64_t bytes, uint64_t allocation)
{
    const bool is_mapped =
        reason == REASON_NONE || ((reason == REASON_OVER_CACHE || reason == REASON_UNSEEN) &&
                                  plan_maps_for_one_call(inputs, bytes, allocation));
    return decision_for(is_mapped ? ROUTE_GPU_DIRECT : ROUTE_GPU_VIA_HOST, reason);
}

struct decision plan_offer_workspace(const struct plan_inputs *inputs, struct decision offer,
                                     int turns, size_t bytes)
{
    const bool is_asked = inputs->settings.route == ROUTE_GPU_WORKSPACE;
    if (offer.route == ROUTE_GPU_DIRECT || offer.reason == REASON_UNEARNED)
        return offer;
    if (plan_workspace_pays(inputs, turns, bytes))
        return decision_for(ROUTE_GPU_WORKSPACE, offer.reason);
    return decision_for(ROUTE_GPU_VIA_HOST, is_asked ? REASON_NO_WORKSPACE : offer.reason);
}
