/* How a communicator's ranks lie on the nodes, and which of them are leaders: the ranks that carry
 * data between nodes. Leader l of one node talks only to leader l of the others. */
#ifndef ALLFOLD_PLAN_PLACEMENT_H
#define ALLFOLD_PLAN_PLACEMENT_H

#include "src/base/order.h"
#include "src/base/transport.h"

enum { PLACEMENT_MOST_LEADERS = 16, PLACEMENT_MOST_PARTIALS = 64, PLACEMENT_NO_LEADER = -1 };

/* What all ranks see alike. */
struct nodes_layout {
    int ranks;
    int nodes;
    int leaders;  /* on every node: no more than the smallest has ranks */
    int partials; /* the most groups on a node, if these were asked for and none is split; or 0 */
};

/* Whether each has a node to itself. False for a layout of zeros, which says nothing. */
static inline bool layout_ranks_are_alone(const struct nodes_layout *layout)
{
    return layout->nodes > 0 && layout->nodes == layout->ranks;
}

/* One rank's view. */
struct placement {
    struct nodes_layout layout;
    int node;
    int leader;                   /* this rank's, or PLACEMENT_NO_LEADER */
    int size;                     /* the ranks on this node */
    int rank;                     /* among those */
    struct address *members;      /* of this node, in rank order */
    struct address *leader_peers; /* by node, if this rank is a leader */
    /* With `partials`: the ranks in the largest groups, of any level, of which none is split. */
    int group_ranks;
    int *group_places; /* for a leader, by group: its node times `partials`, and its place there */
};

/* Sorts `all`. False if memory runs out. */
bool placement_make(struct address *all, int ranks, int rank, bool finds_groups,
                    struct placement *placement);
void placement_free(struct placement *placement);

/* For a leader: the number of the node that a rank is on. */
int placement_node_of(const struct placement *placement, const struct address *rank);

/* Which of a node's `size` ranks is a leader. They are spread evenly, as ranks are over packages,
 * GPUs and network cards. */
static inline int placement_leader_rank(int size, int leaders, int leader)
{
    return leader * size / leaders;
}

#endif
