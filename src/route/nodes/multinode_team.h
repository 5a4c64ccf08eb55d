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
    struct group leaders;    /* one of each node, if this rank is one */
    struct team *team;       /* of those; NULL on all ranks without addresses or memory to lead */
    struct team *whole;      /* of all ranks, without shared memory; made at first need */
    uint64_t calls;          /* as in a team */
    struct call_id call_id;  /* likewise */
    uint64_t retry;          /* calls before this one go to MPI */
    uint64_t gpu_retry;      /* those before this one do not fold on the GPUs */
    bool out_of_step;        /* this node has left a call that the others may still be in */
    /* What the engines hold. */
    enum { SPLIT_UNTRIED, SPLIT_MADE, SPLIT_REFUSED } split;
    uint64_t part; /* the MPI's communicator of `leaders`, once that is made */
    struct nccl *nccl;
    enum reason nccl_obstacle;
};

/* Collective over `group`, which must outlive the multinode team. Unless all nodes have shared
 * memory, each rank counts as a node. */
enum status multinode_create(struct runtime *runtime, const struct group *group,
                             struct multinode_team **multinode);

static inline struct nodes_plan multinode_plan(const struct multinode_team *multinode,
                                               enum fold_type type, enum fold_op op, size_t count)
{
    return plan_nodes(&multinode->runtime->inputs.settings, &multinode->placement.layout, type, op,
                      count);
}

/* Collective the first time: asks the MPI for the leaders' communicators. */
enum status multinode_split(struct multinode_team *multinode);

/* The team of all ranks, ready for the present call. Collective the first time; NULL on all ranks
 * if one is out of memory. */
struct team *multinode_whole(struct multinode_team *multinode);

enum vote {
    VOTE_TROUBLE = 1 << 0,
    VOTE_ON_GPU = 1 << 1,
    VOTE_UNSUITED = 1 << 2, /* for the engine on GPU memory */
    VOTE_DIFFERS = 1 << 3   /* not cast, but found: the voters make different calls */
};

/* Collective over `voters`, of this communicator: gives the union of their votes. */
enum status multinode_vote(const struct multinode_team *multinode, const struct group *voters,
                           const struct call *call, unsigned *votes);

/* The same among all ranks. If their calls differ, a message shows who passed what. */
enum status multinode_compare_and_vote(struct multinode_team *multinode, const struct call *call,
                                       unsigned *votes);

static inline enum status multinode_compare(struct multinode_team *multinode,
                                            const struct call *call)
{
    return multinode_compare_and_vote(multinode, call, &(unsigned){0});
}

/* For a step that other nodes wait for: ends the job with a message, unless it has succeeded. */
void multinode_require(const struct multinode_team *multinode, enum status status);

/* Then other nodes may have sent what this one never received. */
static inline bool multinode_was_given_up(const struct multinode_team *multinode)
{
    return multinode->out_of_step || (multinode->team != NULL && multinode->team->poisoned);
}

/* Needs no other rank, and leaves the engines alone. */
void multinode_destroy(struct multinode_team *multinode);

#endif
