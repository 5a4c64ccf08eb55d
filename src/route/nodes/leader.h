/* A lane's crossings, one at a time, with a second chunk beside it for the node to work on.
 *
 * A node in trouble takes the same steps, with empty messages; every other message has a byte at
 * least. So trouble reaches all nodes within the crossing, at no cost to calls that have none.
 *
 * A message cannot be called back. So a timeout, a failure of MPI, or a message of the wrong size
 * ends the job. */
#ifndef ALLFOLD_ROUTE_NODES_LEADER_H
#define ALLFOLD_ROUTE_NODES_LEADER_H

#include "src/plan/schedule.h"
#include "src/route/nodes/multinode_team.h"

struct lane {
    const struct span *span;
    const struct call *call;
    char *memory;
    /* The present crossing. */
    bool busy;
    bool troubled;
    char *work;
    const char *held; /* what has been folded so far */
    char *result;
    struct schedule schedule;
    int index;
    struct step step;
    struct transfer transfer;
};

void lane_open(struct lane *lane, const struct span *span, const struct call *call);

/* Ends the job if a crossing is under way. */
void lane_close(struct lane *lane);

/* Gets the memory of a call ahead of it, at a time when other nodes can be told of a failure. */
bool lane_reserve(void);

/* Releases the memory that is kept for the next call. */
void lane_forget(void);

/* Where a chunk lies before and after it crosses. The chunk after the next takes its place. */
char *lane_chunk(const struct lane *lane, size_t chunk);

void lane_begin(struct lane *lane, enum crossing crossing, size_t chunk, size_t count,
                bool troubled);

/* Doubling with no copy before or after. Trouble leaves `result` as it is. */
void lane_begin_in_buffers(struct lane *lane, const void *input, void *result, size_t count,
                           bool troubled);

/* Goes on as far as it can without waiting. */
void lane_advance(struct lane *lane);

/* False if any node is in trouble. */
bool lane_finish(struct lane *lane);

#endif
