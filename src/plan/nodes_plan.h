/* The decisions across nodes, as pure functions. */
#ifndef ALLFOLD_PLAN_NODES_PLAN_H
#define ALLFOLD_PLAN_NODES_PLAN_H

#include "src/plan/placement.h"
#include "src/plan/plan.h"

#define NODES_MOST_CHUNK (512 * KIB)

/* It depends on nothing that can differ by node, such as where buffers lie. Each leader has a share
 * of the elements, which crosses a chunk at a time. */
struct nodes_plan {
    enum fold_type type; /* that a node folds in, and that crosses */
    int leaders;
    int partials; /* the most results that a node brings: one, or one for each of its groups */
    bool by_groups;
    bool votes_first; /* else a chunk has one more element, which tells of a node's trouble */
    size_t share;
    size_t chunk;
    size_t chunks;
    size_t box; /* the elements that a rank hands to each leader in one round */
};

/* `count` is at least 1. */
struct nodes_plan plan_nodes(const struct settings *settings, const struct nodes_layout *layout,
                             enum fold_type type, enum fold_op op, size_t count);

static inline struct range plan_chunk(const struct nodes_plan *plan, size_t count, int leader,
                                      size_t chunk)
{
    return range_part(range_part((struct range){0, count}, plan->share, (size_t)leader),
                      plan->chunk, chunk);
}

/* The bytes from one of a node's partial results to the next. */
static inline size_t plan_pitch(const struct nodes_plan *plan)
{
    return size_round_up((plan->chunk + 1) * fold_traits(plan->type)->size, CACHE_LINE);
}

/* Why all ranks' data must cross, and not each node's fold of it; or REASON_NONE. */
enum reason plan_nodes_order(const struct settings *settings, const struct nodes_layout *layout,
                             enum fold_type type, enum fold_op op);

/* Why a call is left to the MPI, if it is. With a layout of zeros: whatever the layout is. */
enum reason plan_nodes_refusal(const struct plan_inputs *inputs, const struct nodes_layout *layout,
                               const struct call *call);

/* Whether an engine's own operator gives what Allfold promises. The host's engines are given
 * Allfold's fold where it does not. */
bool plan_engine_folds(enum algorithm engine, enum fold_type type, enum fold_op op);

/* The engine for chunks on the host. */
struct decision plan_host_engine(const struct settings *settings, const struct call *call,
                                 bool lacks_communicator);

/* The one for GPU memory, should all ranks have buffers that it takes. Else no algorithm, and a
 * reason if one was asked for. */
struct decision plan_gpu_engine(const struct plan_inputs *inputs, const struct call *call);

/* Whether all `size` ranks of a node should fold for its leaders, at the cost of another round. */
bool plan_nodes_share_fold(const struct nodes_plan *plan, int size);

/* The first and the last rank that want any of these elements, of which there is at least one. */
void plan_receivers(const struct shares *shares, int ranks, struct range range, int *first,
                    int *last);

#endif
