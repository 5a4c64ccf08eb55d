/* A node's part in a call across nodes: it gathers each chunk for its lanes, and spreads what they
 * bring back. Data passes through the slots if it fits there, else through the staging areas. */
#ifndef ALLFOLD_ROUTE_NODES_NODE_STAGE_H
#define ALLFOLD_ROUTE_NODES_NODE_STAGE_H

#include "src/plan/nodes_plan.h"
#include "src/route/gpu/route.h"
#include "src/route/nodes/leader.h"

/* One rank's part in a call. */
struct relay {
    struct span *span;
    struct team *team;
    const struct call *call;
    struct nodes_plan plan;
    struct gpu_run gpu;
    struct lane lane;
    bool is_lane;
    bool has_staging;
    bool streams;     /* results bypass the caches */
    bool posted;      /* the last round holds every rank's first boxes */
    bool folded;      /* the node's fold is in the receive buffers already */
    bool keeps;       /* lanes write only their own receive buffers */
    bool failed;      /* one of this rank's GPU copies */
    unsigned trouble; /* record flags, alike on the node: why it cannot contribute */
};

/* The node's rank that is a lane. */
static inline int relay_carrier(const struct relay *relay, int lane)
{
    return placement_carrier(relay->team->size, relay->span->placement.lanes, lane);
}

/* Before the meeting. Takes the staging area if it is needed, and with `post` hands over the first
 * boxes. Returns record flags. */
unsigned relay_offer(struct relay *relay, bool post);

/* Leaves the node's fold of a chunk with each lane. */
enum status relay_gather(struct relay *relay, size_t chunk);

/* Writes a chunk of each lane to the receive buffers, unless one of them says that it has not
 * `crossed`. Then that is false on all ranks. */
enum status relay_spread(struct relay *relay, size_t chunk, bool *crossed);

/* After the last chunk, if call_shifts: moves the result to the start of the buffer. */
void relay_move_share(struct relay *relay);

/* A round: STATUS_GPU_FAILED if a copy has failed on the node. */
enum status relay_agree(struct relay *relay);

#endif
