#include "src/plan/nodes_plan.h"

#include "src/simd/fold.h"

/* Sums and products round. Of two pairs that differ only in a zero's sign, the first wins. */
static bool order_shows(enum fold_type type, enum fold_op op)
{
    return fold_type_is_floating(type) && op != FOLD_MIN && op != FOLD_MAX;
}

static bool keeps_order(const struct settings *settings, enum fold_type type, enum fold_op op)
{
    return settings->reproducible && order_shows(type, op);
}

static enum fold_type crossing_type(enum fold_type type, enum fold_op op)
{
    return order_shows(type, op) ? simd_partial_type(type) : type;
}

/* Whether the troubles of several nodes could cancel, in the element that tells of them. */
static bool troubles_cancel(const struct nodes_layout *layout, enum fold_type type, enum fold_op op)
{
    const size_t size = fold_traits(type)->size;
    return op == FOLD_LXOR || op == FOLD_BXOR ||
           (op == FOLD_SUM && size < sizeof(int) && layout->nodes >> 8 * size != 0);
}

/* Elements in each of `parts` even parts, in whole cache lines. */
static size_t part_of(size_t count, size_t parts, size_t size)
{
    return size_round_up(size_divide_up(count, parts), CACHE_LINE / size);
}

struct nodes_plan plan_nodes(const struct settings *settings, const struct nodes_layout *layout,
                             enum fold_type type, enum fold_op op, size_t count)
{
    const enum fold_type crossing = crossing_type(type, op);
    const bool by_groups = layout->partials > 0 && keeps_order(settings, type, op);
    const int partials = by_groups ? layout->partials : 1;
    const size_t size = fold_traits(crossing)->size;
    const size_t most = size_min((size_t)layout->leaders, PLACEMENT_MOST_LEADERS);
    const size_t used = size_max(size_min(most, count * size / settings->nodes_least_share), 1);
    const size_t share = used == 1 ? count : part_of(count, used, size);
    const size_t room = size_min(settings->nodes_chunk, NODES_MOST_CHUNK / (size_t)partials);
    const size_t chunks = size_divide_up(share * size, room / CACHE_LINE * CACHE_LINE);
    const size_t chunk = chunks == 1 ? share : part_of(share, chunks, size);
    const size_t box = NODES_ROUND / used / CACHE_LINE * CACHE_LINE / size;
    return (struct nodes_plan){.type = crossing,
                               .leaders = (int)used,
                               .partials = partials,
                               .by_groups = by_groups,
                               .votes_first = count * size >= settings->nodes_vote_first_from ||
                                              troubles_cancel(layout, crossing, op),
                               .share = share,
                               .chunk = chunk,
                               .chunks = chunks,
                               .box = size_min(box, chunk)};
}

enum reason plan_nodes_order(const struct settings *settings, const struct nodes_layout *layout,
                             enum fold_type type, enum fold_op op)
{
    if (settings->route == ROUTE_EXCHANGE)
        return REASON_ASKED;
    return layout->partials == 0 && keeps_order(settings, type, op) ? REASON_REPRODUCIBLE
                                                                    : REASON_NONE;
}

/* The MPIs lose NaNs in a minimum, saturate small integers, compare some unsigned ones as signed,
 * and mistake binary128 for the x87 format. NCCL loses NaNs too, and rounds narrow floats at every
 * step. A complex sum is one of reals. */
bool plan_engine_folds(enum algorithm engine, enum fold_type type, enum fold_op op)
{
    const bool is_arithmetic = op == FOLD_SUM || op == FOLD_PROD;
    const bool compares = op == FOLD_MIN || op == FOLD_MAX;
    const bool is_nccl = engine == ALGORITHM_ENGINE_NCCL;
    switch (type) {
    case FOLD_F32:
    case FOLD_F64:
        return is_arithmetic;
    case FOLD_C32:
    case FOLD_C64:
        return op == FOLD_SUM;
    case FOLD_I8:
    case FOLD_U8:
        return is_nccl && (is_arithmetic || compares);
    case FOLD_I32:
    case FOLD_I64:
    case FOLD_U32:
    case FOLD_U64:
        if (is_nccl)
            return is_arithmetic || compares;
        return !compares || type == FOLD_I32 || type == FOLD_I64;
    default:
        return false;
    }
}

static bool mpi_may_serve(const struct settings *settings, const struct call *call)
{
    return settings->route != ROUTE_NODES && settings->route != ROUTE_EXCHANGE &&
           !keeps_order(settings, call->type, call->op) && call->scaling == NULL;
}

/* The stages gain by folding on the node. But they hold every rank until the result is there, which
 * the MPI spares those of a small MPI_Reduce. */
static enum reason refusal_of_shares(const struct settings *settings,
                                     const struct nodes_layout *layout, const struct call *call)
{
    if (!mpi_may_serve(settings, call) || settings->reproducible ||
        fold_traits(call->type)->scalar == FOLD_F128 ||
        crossing_type(call->type, call->op) != call->type)
        return REASON_NONE;
    if (call_is_rooted(call) && call_bytes(call) < settings->nodes_reduce_from)
        return REASON_SMALL_REDUCE_ACROSS_NODES;
    return layout->ranks < 2 * layout->nodes ? REASON_SHARES_ACROSS_NODES : REASON_NONE;
}

/* The one that was asked for, or else the one for GPU memory that the MPI brings. */
static enum algorithm preferred_engine(const struct plan_inputs *inputs)
{
    const enum algorithm asked = engine_asked(&inputs->settings);
    return asked == ALGORITHM_NONE && inputs->mpi_gpus == MPI_GPUS_COLLECTIVES
               ? ALGORITHM_ENGINE_MPI_GPU
               : asked;
}

/* Where every rank leads, the engine's call is the program's own. Only a call in pieces, or on the
 * GPUs, gains on it; and the checks and the timeout need the route. */
static bool is_the_engines_call(const struct plan_inputs *inputs, const struct nodes_layout *layout,
                                const struct call *call)
{
    const struct settings *settings = &inputs->settings;
    const enum algorithm engine = preferred_engine(inputs);
    return layout_ranks_are_alone(layout) && call->op == FOLD_SUM &&
           call_bytes(call) < NODES_ALONE_BELOW && engine != ALGORITHM_ENGINE_EXCHANGE &&
           !(engine_is_for_gpus(engine) && call_bytes(call) >= settings->nodes_vote_first_from) &&
           settings->timeout == 0 && settings->check == FOLD_CHECK_OFF &&
           mpi_may_serve(settings, call) &&
           plan_engine_folds(ALGORITHM_ENGINE_MPI, call->type, call->op);
}

enum reason plan_nodes_refusal(const struct plan_inputs *inputs, const struct nodes_layout *layout,
                               const struct call *call)
{
    if (call->user != NULL)
        return REASON_USERS_OP_ACROSS_NODES;
    if (call_is_prefix(call))
        return REASON_PREFIX_ACROSS_NODES;
    if (call->shares != NULL)
        return refusal_of_shares(&inputs->settings, layout, call);
    return is_the_engines_call(inputs, layout, call) ? REASON_ALONE_ON_NODES : REASON_NONE;
}

struct decision plan_host_engine(const struct settings *settings, const struct call *call,
                                 bool lacks_communicator)
{
    if (keeps_order(settings, call->type, call->op) ||
        engine_asked(settings) == ALGORITHM_ENGINE_EXCHANGE)
        return decision_of(ROUTE_NODES, ALGORITHM_ENGINE_EXCHANGE);
    return lacks_communicator
               ? (struct decision){ROUTE_NODES, ALGORITHM_ENGINE_EXCHANGE, REASON_NO_COMMUNICATOR}
               : decision_of(ROUTE_NODES, ALGORITHM_ENGINE_MPI);
}

static enum reason gpu_engine_obstacle(const struct plan_inputs *inputs, enum algorithm engine,
                                       const struct call *call)
{
    const struct enqueued *enqueued = call->enqueued;
    if (engine == ALGORITHM_ENGINE_MPI_GPU && inputs->mpi_gpus == MPI_GPUS_NONE)
        return REASON_MPI_TAKES_NO_GPUS;
    if (enqueued != NULL && !enqueued_folds(enqueued))
        return REASON_NONE;
    if (keeps_order(&inputs->settings, call->type, call->op))
        return REASON_REPRODUCIBLE;
    if (call->shares != NULL || call->scaling != NULL ||
        !plan_engine_folds(engine, call->type, call->op))
        return REASON_ENGINE_LACKS_FOLD;
    return enqueued != NULL && call->check != FOLD_CHECK_OFF ? REASON_ENGINE_CANNOT_CHECK
                                                             : REASON_NONE;
}

struct decision plan_gpu_engine(const struct plan_inputs *inputs, const struct call *call)
{
    const enum algorithm asked = engine_asked(&inputs->settings);
    const enum algorithm engine = preferred_engine(inputs);
    if (engine != ALGORITHM_ENGINE_NCCL &&
        (engine != ALGORITHM_ENGINE_MPI_GPU || call->enqueued != NULL))
        return decision_for(ROUTE_NODES, REASON_NONE);
    const enum reason obstacle = gpu_engine_obstacle(inputs, engine, call);
    return obstacle == REASON_NONE
               ? decision_of(ROUTE_NODES, engine)
               : decision_for(ROUTE_NODES, asked != ALGORITHM_NONE ? obstacle : REASON_NONE);
}

bool plan_nodes_share_fold(const struct nodes_plan *plan, int size)
{
    return plan->partials == 1 && size > 2 * plan->leaders &&
           plan->box * fold_traits(plan->type)->size * (size_t)size >= NODES_SHARED_FOLD_FROM;
}

static int receiver_of(const struct shares *shares, int ranks, size_t element)
{
    if (shares->receivers == RECEIVERS_ROOT)
        return shares->root;
    int low = 0;
    for (int high = ranks - 1; low < high;) {
        const int middle = low + (high - low + 1) / 2;
        if (shares_of(shares, middle).first <= element)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

void plan_receivers(const struct shares *shares, int ranks, struct range range, int *first,
                    int *last)
{
    *first = receiver_of(shares, ranks, range.first);
    *last = receiver_of(shares, ranks, range.first + range.count - 1);
}
