/* How a communicator's ranks lie on the nodes, and which of them are leaders: the ranks that carry
 * data between nodes. Leader l of one node talks only to leader l of the others. */
#ifndef ALLFOLD_PLAN_PLACEMENT_H
#define ALLFOLD_PLAN_PLACEMENT_H

#include "src/base/transport.h"

enum { PLACEMENT_MOST_LEADERS = 16, PLACEMENT_NO_LEADER = -1 };

/* One rank's view. */
struct placement {
    int nodes;
    int node;
    int leaders;                  /* on every node: no more than the smallest has ranks */
    int leader;                   /* this rank's, or PLACEMENT_NO_LEADER */
    int size;                     /* the ranks on this node */
    int rank;                     /* among those */
    struct address *members;      /* of this node, in rank order */
    struct address *leader_peers; /* by node, if this rank is a leader */
};

/* Sorts `all`. False if memory runs out. */
bool placement_make(struct address *all, int ranks, int rank, struct placement *placement);
void placement_free(struct placement *placement);

/* Which of a node's `size` ranks is a leader. They are spread evenly, as ranks are over packages,
 * GPUs and network cards. */
static inline int placement_leader_rank(int size, int leaders, int leader)
{
    return leader * size / leaders;
}

#endif
