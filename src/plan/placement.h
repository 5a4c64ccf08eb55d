/* How a communicator's ranks lie on the nodes, and which of them are lanes: the ranks that carry
 * data between nodes. Lane l of one node talks only to lane l of the others. */
#ifndef ALLFOLD_PLAN_PLACEMENT_H
#define ALLFOLD_PLAN_PLACEMENT_H

#include "src/base/transport.h"

enum { PLACEMENT_MOST_LANES = 16, PLACEMENT_NO_LANE = -1 };

/* What a rank tells the others at set-up. */
struct residence {
    int32_t node; /* any number that tells it from the other nodes */
    struct address address;
};

/* One rank's view. */
struct placement {
    int nodes;
    int node;
    int lanes;                  /* on every node: no more than the smallest has ranks */
    int lane;                   /* this rank's, or PLACEMENT_NO_LANE */
    int size;                   /* the ranks on this node */
    int rank;                   /* among those */
    struct address *members;    /* of this node, in rank order */
    struct address *lane_peers; /* by node, if this rank is a lane */
};

/* Sorts `all`. False if memory runs out. */
bool placement_make(struct residence *all, int ranks, int rank, struct placement *placement);
void placement_free(struct placement *placement);

/* Which of a node's `size` ranks is a lane. They are spread evenly, as ranks are over packages,
 * GPUs and network cards. */
static inline int placement_carrier(int size, int lanes, int lane)
{
    return lane * size / lanes;
}

#endif
