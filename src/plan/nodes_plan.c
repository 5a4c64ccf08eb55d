#include "src/plan/nodes_plan.h"

#include "src/plan/placement.h"

/* Elements in each of `parts` even parts, in whole cache lines. */
static size_t part_of(size_t count, size_t parts, size_t size)
{
    return size_round_up(size_divide_up(count, parts), CACHE_LINE / size);
}

struct nodes_plan plan_nodes(const struct settings *settings, int nodes, int leaders,
                             enum fold_type type, size_t count)
{
    size_t size = fold_traits(type)->size;
    size_t most = size_min((size_t)leaders, PLACEMENT_MOST_LEADERS);
    size_t used = size_max(size_min(most, count * size / settings->nodes_least_share), 1);
    size_t share = used == 1 ? count : part_of(count, used, size);
    size_t chunks = size_divide_up(share * size, settings->nodes_chunk / CACHE_LINE * CACHE_LINE);
    size_t chunk = chunks == 1 ? share : part_of(share, chunks, size);
    size_t box = NODES_ROUND / used / CACHE_LINE * CACHE_LINE / size;
    /* Between two nodes doubling sends no more than halving does. */
    bool doubles = nodes == 2 || chunk * size <= settings->nodes_doubling_up_to;
    return (struct nodes_plan){.algorithm = doubles ? SCHEDULE_DOUBLING : SCHEDULE_HALVING,
                               .leaders = (int)used,
                               .share = share,
                               .chunk = chunk,
                               .chunks = chunks,
                               .box = size_min(box, chunk),
                               .votes_first = plan_nodes_vote_first(settings, count * size)};
}

bool plan_nodes_begin_alike(const struct nodes_plan *a, const struct nodes_plan *b)
{
    if (a->votes_first || b->votes_first)
        return a->votes_first == b->votes_first;
    return a->algorithm == b->algorithm && a->leaders == b->leaders &&
           (a->chunks > 1) == (b->chunks > 1);
}

enum reason plan_nodes_order(const struct settings *settings, enum fold_type type, enum fold_op op)
{
    if (settings->route == ROUTE_EXCHANGE)
        return REASON_ASKED;
    /* Sums and products round. Of two pairs that differ only in a zero's sign, the first wins. */
    if (!fold_type_is_floating(type) || op == FOLD_MIN || op == FOLD_MAX)
        return REASON_NONE;
    if (settings->reproducible)
        return REASON_REPRODUCIBLE;
    return fold_type_is_narrow(type) ? REASON_NARROW : REASON_NONE;
}

enum reason plan_nodes_call_order(const struct settings *settings, const struct call *call)
{
    enum reason order = plan_nodes_order(settings, call->type, call->op);
    return order == REASON_NONE && call->scaling != NULL ? REASON_SCALED : order;
}

enum reason plan_nodes_refusal(const struct settings *settings, const struct call *call)
{
    if (call->user != NULL)
        return REASON_USERS_OP_ACROSS_NODES;
    if (call_is_prefix(call))
        return REASON_PREFIX_ACROSS_NODES;
    /* MPIs mistake binary128 for the x87 format. */
    return call->shares != NULL && !settings->reproducible && settings->route != ROUTE_NODES &&
                   fold_traits(call->type)->scalar != FOLD_F128 &&
                   plan_nodes_order(settings, call->type, call->op) == REASON_NONE
               ? REASON_SHARES_ACROSS_NODES
               : REASON_NONE;
}

bool plan_nodes_share_fold(const struct nodes_plan *plan, enum fold_type type, int size)
{
    return size > 2 * plan->leaders &&
           plan->box * fold_traits(type)->size * (size_t)size >= NODES_SHARED_FOLD_FROM;
}
