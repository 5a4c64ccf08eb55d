/* A node's part in a call across nodes: it gathers each chunk for its leaders, and spreads what
 * they bring back. Data passes through the slots if it fits there, else through the staging areas.
 */
#ifndef ALLFOLD_ROUTE_NODES_NODE_STAGE_H
#define ALLFOLD_ROUTE_NODES_NODE_STAGE_H

#include "src/plan/nodes_plan.h"
#include "src/route/gpu/route.h"
#include "src/route/nodes/leader.h"
#include "src/route/nodes/multinode_team.h"

/* One rank's part in a call. */
struct node_stage {
    struct multinode_team *multinode;
    struct team *team;
    const struct call *call;
    struct nodes_plan plan;
    struct gpu_run *gpu;
    char *memory; /* of leader.h; NULL unless this rank leads in this call */
    bool has_staging;
    bool streams;     /* results bypass the caches */
    bool posted;      /* the last round holds every rank's first boxes */
    bool folded;      /* the node's fold is in the receive buffers already */
    bool keeps;       /* leaders write only their own receive buffers */
    bool is_unwanted; /* nobody on this node reads the leader's present chunk */
    bool failed;      /* one of this rank's GPU copies */
    unsigned trouble; /* record flags, alike on the node: why it cannot contribute */
};

/* The node's rank that is a leader. */
static inline int node_stage_leader_rank(const struct node_stage *stage, int leader)
{
    return placement_leader_rank(stage->team->size, stage->multinode->placement.layout.leaders,
                                 leader);
}

/* Before the meeting. Takes the staging area if it is needed, and with `post` hands over the first
 * boxes. Returns record flags. */
unsigned node_stage_offer(struct node_stage *stage, bool post);

/* Leaves the node's fold of a chunk, or its groups' folds, with each leader. */
enum status node_stage_gather(struct node_stage *stage, size_t chunk);

/* Writes a chunk of each leader to the receive buffers, unless one of them says that it has not
 * `crossed`. Then that is false on all ranks. */
enum status node_stage_spread(struct node_stage *stage, size_t chunk, bool *crossed);

/* After the last chunk, if call_shifts: moves the result to the start of the buffer. */
void node_stage_move_share(struct node_stage *stage);

/* A round: STATUS_GPU_FAILED if a copy has failed on the node. */
enum status node_stage_agree(struct node_stage *stage);

/* Collective over all nodes, through their first leaders: gives the union of all ranks' votes. */
enum status node_stage_vote(struct node_stage *stage, unsigned *votes);

/* Before the first chunk, once no node can ask for the call to be repeated. */
enum status on_gpus_fold(struct node_stage *stage);

/* In place of the chunks, for the engine `mpi-gpu`. STATUS_BLOCKED on all ranks unless every
 * node's fold lies on its GPUs. */
enum status on_gpus_cross(struct node_stage *stage);

/* After the last chunk, if the leaders have kept their shares. */
enum status on_gpus_spread(struct node_stage *stage);

/* Among a node stage's `trouble`. */
enum { TROUBLE_MISMATCH = RECORD_SPARE };

/* After a meeting whose records disagree: names the mismatch. STATUS_OK if the node can still take
 * its trouble to the others. */
enum status nodes_mismatch_report(struct node_stage *stage);

/* A meeting for a call that goes another way, in case a neighbour's does. */
enum status nodes_mismatch_meet(struct multinode_team *multinode, const struct call *call);

/* Fails a call of a node that is out of step. */
enum status nodes_mismatch_refuse(const struct multinode_team *multinode);

#endif
