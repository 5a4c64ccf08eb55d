/* The decisions across nodes, as pure functions. */
#ifndef ALLFOLD_PLAN_NODES_PLAN_H
#define ALLFOLD_PLAN_NODES_PLAN_H

#include "src/plan/plan.h"
#include "src/plan/schedule.h"

#define NODES_MOST_CHUNK (512 * KIB)

/* It depends on nothing that can differ by node, such as where buffers lie. Each leader has a share
 * of the elements, which crosses a chunk at a time. */
struct nodes_plan {
    enum schedule_algorithm algorithm;
    int leaders;
    size_t share;
    size_t chunk;
    size_t chunks;
    size_t box;       /* the elements that a rank hands to each leader in one round */
    bool votes_first; /* so that a node may write before the first chunk has crossed */
};

static inline bool plan_nodes_vote_first(const struct settings *settings, size_t bytes)
{
    return bytes >= settings->nodes_vote_first_from;
}

/* `count` is at least 1. */
struct nodes_plan plan_nodes(const struct settings *settings, int nodes, int leaders,
                             enum fold_type type, size_t count);

static inline struct range plan_chunk(const struct nodes_plan *plan, size_t count, int leader,
                                      size_t chunk)
{
    return range_part(range_part((struct range){0, count}, plan->share, (size_t)leader),
                      plan->chunk, chunk);
}

/* Whether nodes that hold these plans take the same steps until the first chunk has failed. */
bool plan_nodes_begin_alike(const struct nodes_plan *a, const struct nodes_plan *b);

/* Why all ranks' data must be folded in rank order, and not node by node; or REASON_NONE. */
enum reason plan_nodes_order(const struct settings *settings, enum fold_type type, enum fold_op op);

/* The same for a call, which may have weights. */
enum reason plan_nodes_call_order(const struct settings *settings, const struct call *call);

/* Why a call is left to the MPI, if it is. The inter-node allreduce brings the whole result to
 * every node, which is twice the traffic that shares need. */
enum reason plan_nodes_refusal(const struct settings *settings, const struct call *call);

/* Whether all `size` ranks of a node should fold for its leaders, at the cost of another round. */
bool plan_nodes_share_fold(const struct nodes_plan *plan, enum fold_type type, int size);

#endif
