/* One rank's state for a communicator that spans several nodes. As with a team, one thread uses it
 * at a time. */
#ifndef ALLFOLD_ROUTE_NODES_MULTINODE_TEAM_H
#define ALLFOLD_ROUTE_NODES_MULTINODE_TEAM_H

#include "src/plan/nodes_plan.h"
#include "src/plan/placement.h"
#include "src/shm/team.h"

struct multinode_team {
    struct runtime *runtime;
    const struct group *group;
    struct placement placement;
    struct group neighbours; /* the ranks on this node */
    struct team *team;       /* of those; NULL on all ranks without addresses or memory to lead */
    struct team *whole;      /* of all ranks, without shared memory; made at first need */
    uint64_t calls;          /* as in a team */
    struct call_id call_id;  /* likewise */
    uint64_t retry;          /* calls before this one go to MPI */
    uint64_t gpu_retry;      /* those before this one do not fold on the GPUs */
    bool out_of_step;        /* this node has left a call that the others may still be in */
};

/* Collective over `group`, which must outlive the multinode team. Unless all nodes have shared
 * memory, each rank counts as a node. */
enum status multinode_create(struct runtime *runtime, const struct group *group,
                             struct multinode_team **multinode);

static inline struct nodes_plan multinode_plan(const struct multinode_team *multinode,
                                               enum fold_type type, size_t count)
{
    return plan_nodes(&multinode->runtime->inputs.settings, multinode->placement.nodes,
                      multinode->placement.leaders, type, count);
}

/* The team of all ranks, ready for the present call. Collective the first time; NULL on all ranks
 * if one is out of memory. */
struct team *multinode_whole(struct multinode_team *multinode);

/* Collective: a vote on whether all ranks, on all nodes, make the same call. If not,
 * a message shows who passed what. */
enum status multinode_compare(struct multinode_team *multinode, const struct call *call);

/* Then other nodes may have sent what this one never received. */
static inline bool multinode_was_given_up(const struct multinode_team *multinode)
{
    return multinode->out_of_step || (multinode->team != NULL && multinode->team->poisoned);
}

/* Needs no other rank. */
void multinode_destroy(struct multinode_team *multinode);

#endif
