/* The `exchange` engine: the nodes' partial results travel as they are, and are folded here, in the
 * order of their groups or else of the nodes. It needs no communicator of the MPI's. */
#include "src/route/nodes/engine.h"
#include "src/simd/fold.h"

#include <stdlib.h>
#include <string.h>

struct exchange {
    const struct node_stage *stage;
    const struct reduction *reduction;
    const struct group *leaders;
    size_t size;   /* of an element */
    size_t stride; /* the elements that this leader folds */
    size_t pitch;  /* between a node's partial results in a block */
    size_t block;  /* the bytes from one node */
    int sources;
    const void **source;
    char *incoming;
    char *outgoing;
};

static void fold_incoming(const struct exchange *exchange, size_t count, void *result)
{
    const struct nodes_plan *plan = &exchange->stage->plan;
    for (int index = 0; index < exchange->sources; index++) {
        const int place =
            plan->by_groups ? exchange->stage->multinode->placement.group_places[index] : index;
        exchange->source[index] = exchange->incoming +
                                  (size_t)(place / plan->partials) * exchange->block +
                                  (size_t)(place % plan->partials) * exchange->pitch;
    }
    if (count > 0)
        simd_fold(&(struct fold){exchange->reduction->type, exchange->reduction->op, count,
                                 exchange->sources, 1, exchange->source, &result},
                  SIMD_CACHED);
}

static enum status exchange_whole(const struct exchange *exchange,
                                  const struct transport *transport)
{
    const struct reduction *reduction = exchange->reduction;
    const enum status status = transport->allgather(exchange->leaders, reduction->input,
                                                    exchange->incoming, exchange->block);
    if (status == STATUS_OK)
        fold_incoming(exchange, reduction->count, reduction->result);
    return status;
}

static enum status exchange_slices(const struct exchange *exchange,
                                   const struct transport *transport)
{
    const struct reduction *reduction = exchange->reduction;
    const struct nodes_plan *plan = &exchange->stage->plan;
    const struct range all = {0, reduction->count};
    char *to = exchange->outgoing;
    for (int node = 0; node < exchange->leaders->size; node++) {
        const struct range slice = range_part(all, exchange->stride, (size_t)node);
        const char *from = (const char *)reduction->input + slice.first * exchange->size;
        for (int partial = 0; partial < plan->partials; partial++, to += exchange->pitch)
            memcpy(to, from + (size_t)partial * plan_pitch(plan), slice.count * exchange->size);
    }
    enum status status = transport->alltoall(exchange->leaders, exchange->outgoing,
                                             exchange->incoming, exchange->block);
    if (status != STATUS_OK)
        return status;
    fold_incoming(exchange,
                  range_part(all, exchange->stride, (size_t)exchange->leaders->rank).count,
                  exchange->outgoing);
    status = transport->allgather(exchange->leaders, exchange->outgoing, exchange->incoming,
                                  exchange->pitch);
    if (status == STATUS_OK)
        memcpy(reduction->result, exchange->incoming, reduction->count * exchange->size);
    return status;
}

enum status engine_exchange(struct node_stage *stage, const struct reduction *reduction)
{
    const struct nodes_plan *plan = &stage->plan;
    const struct placement *placement = &stage->multinode->placement;
    const size_t nodes = (size_t)placement->layout.nodes;
    const size_t size = fold_traits(reduction->type)->size;
    const size_t whole = (size_t)(plan->partials - 1) * plan_pitch(plan) + reduction->count * size;
    /* Between two nodes slices would send no less. */
    const bool is_whole = nodes == 2 || nodes * whole <= EXCHANGE_WHOLE_UP_TO;
    struct exchange exchange = {.stage = stage,
                                .reduction = reduction,
                                .leaders = &stage->multinode->leaders,
                                .size = size,
                                .stride = size_divide_up(reduction->count, nodes),
                                .sources = placement->layout.nodes};
    exchange.pitch = is_whole ? plan_pitch(plan) : exchange.stride * size;
    exchange.block = is_whole ? whole : (size_t)plan->partials * exchange.pitch;
    if (plan->by_groups)
        exchange.sources = (placement->layout.ranks - 1) / placement->group_ranks + 1;

    const size_t pointers = size_round_up((size_t)exchange.sources * sizeof(void *), CACHE_LINE);
    const size_t bytes = pointers + (is_whole ? 1 : 2) * nodes * exchange.block;
    char *more = bytes > LEADER_ENGINE_ROOM ? calloc(1, bytes) : NULL;
    if (bytes > LEADER_ENGINE_ROOM && more == NULL)
        return STATUS_NO_MEMORY;
    char *room = more != NULL ? more : stage->memory + LEADER_CHUNK_ROOM;
    exchange.source = (const void **)room;
    exchange.incoming = room + pointers;
    exchange.outgoing = exchange.incoming + nodes * exchange.block;
    const enum status status = (is_whole ? exchange_whole : exchange_slices)(
        &exchange, stage->multinode->runtime->transport);
    free(more);
    return status;
}
