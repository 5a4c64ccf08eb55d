/* A leader's inter-node allreduces, one at a time, with a second chunk beside it for the node to
 * work on.
 *
 * A node in trouble takes the same steps, with empty messages; every other message has a byte at
 * least. So trouble reaches all nodes within the inter-node allreduce, at no cost to calls that
 * have none.
 *
 * A message cannot be called back. So a timeout, a failure of MPI, or a message of the wrong size
 * ends the job. */
#ifndef ALLFOLD_ROUTE_NODES_LEADER_H
#define ALLFOLD_ROUTE_NODES_LEADER_H

#include "src/plan/schedule.h"
#include "src/route/nodes/multinode_team.h"

struct leader {
    const struct multinode_team *multinode;
    const struct call *call;
    char *memory;
    /* The present inter-node allreduce. */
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

void leader_open(struct leader *leader, const struct multinode_team *multinode,
                 const struct call *call);

/* Ends the job if an inter-node allreduce is under way. */
void leader_close(struct leader *leader);

/* Gets the memory of a call ahead of it, at a time when other nodes can be told of a failure. */
bool leader_reserve(void);

/* Releases the memory that is kept for the next call. */
void leader_forget(void);

/* Where a chunk lies before and after it crosses. The chunk after the next takes its place. */
char *leader_chunk(const struct leader *leader, size_t chunk);

void leader_begin(struct leader *leader, enum schedule_algorithm algorithm, size_t chunk,
                  size_t count, bool troubled);

/* Doubling with no copy before or after. Trouble leaves `result` as it is. */
void leader_begin_in_buffers(struct leader *leader, const void *input, void *result, size_t count,
                             bool troubled);

/* Goes on as far as it can without waiting. */
void leader_advance(struct leader *leader);

/* False if any node is in trouble. */
bool leader_finish(struct leader *leader);

#endif
