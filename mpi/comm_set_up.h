/* Where a communicator's ranks lie, and the team that they get for it. */
#ifndef ALLFOLD_MPI_COMM_SET_UP_H
#define ALLFOLD_MPI_COMM_SET_UP_H

#include "mpi/comm_state.h"
#include "mpi/lifecycle.h"
#include "src/shm/wait.h"

/* Around all the others. `node` holds the job's ranks on this node. */
enum status communicator_set_up_start(MPI_Comm node);
void communicator_set_up_stop(void);

/* Whether it holds a spawned or connected job, which may have other settings, or no Allfold. Of a
 * session's communicator that cannot be ruled out. */
bool communicator_spans_jobs(struct communicator *communicator);

/* Whether own_comm reaches all its ranks. */
bool communicator_can_have_addresses(struct communicator *communicator);

/* Comes before any of the transport's collectives on the group, and is collective the first time.
 * Gives the group its ranks' addresses, if own_comm reaches them all. */
enum status communicator_connect(struct communicator *communicator);

/* Sets the team, the multinode team or the refusal. Collective if none is set. `call_id` is the
 * present call's.
 */
enum status communicator_set_up(struct communicator *communicator, struct call_id call_id);

/* The same for a call, unless that goes to the MPI wherever the ranks lie on several nodes. */
enum status communicator_set_up_for(struct communicator *communicator, struct call_id call_id,
                                    const struct call *call);

/* Why its ranks can have no team, or REASON_NONE; `across_nodes` if they lie on several. Needs no
 * other rank, and has the same answer on all. */
enum reason communicator_refuses_team(struct communicator *communicator, enum reason across_nodes);

/* Why none of its calls with requests is Allfold's, or REASON_NONE. Needs no other rank, and has
 * the same answer on all. */
enum reason communicator_refuses_requests(struct communicator *communicator);

/* After that, for a nonblocking call: sets the team and its queue, or says why this call goes to
 * the MPI. Collective, and alike on all ranks, but waits for none. */
enum status communicator_admit(struct communicator *communicator, enum reason *refusal);

/* A blocking call comes after the team's tasks. */
static inline void communicator_drain(const struct communicator *communicator)
{
    if (communicator->queue != NULL)
        wait_for_task(&lifecycle.runtime, communicator->queue, communicator->queue->started);
}

#endif
