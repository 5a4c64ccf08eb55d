/* A communicator's state, as an attribute that dies with it. */
#ifndef ALLFOLD_MPI_COMM_H
#define ALLFOLD_MPI_COMM_H

#include "mpi/comm_state.h"
#include "src/check/event.h"
#include "src/run.h"
#include "src/shm/wait.h"

/* Collective over MPI_COMM_WORLD. `node` holds the job's ranks on this node. */
enum status communicators_start(struct runtime *runtime, MPI_Comm node);
void communicators_stop(void);

/* Needs no other rank. Gives NULL for a handle that MPI will reject. */
enum status communicator_find(MPI_Comm comm, struct communicator **communicator);

/* Comes before any of the transport's collectives on the group, and is collective the first time.
 * Gives the group its ranks' addresses, if own_comm reaches them all. */
enum status communicator_connect(struct communicator *communicator);

/* Sets the team, the multinode team or the refusal. Collective if none is set. `call_id` is the
 * present call's.
 */
enum status communicator_set_up(struct communicator *communicator, struct call_id call_id);

/* A request keeps the state after the program has freed the communicator. */
static inline struct communicator *communicator_retain(struct communicator *communicator)
{
    atomic_fetch_add_explicit(&communicator->references, 1, memory_order_relaxed);
    return communicator;
}

void communicator_release(struct communicator *communicator);

static inline bool communicator_is_freed(const struct communicator *communicator)
{
    return atomic_load_explicit(&communicator->is_freed, memory_order_relaxed);
}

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
        wait_for_task(communicator->team->runtime, communicator->queue,
                      communicator->queue->started);
}

/* The same for a call, unless that goes to the MPI wherever the ranks lie on several nodes. */
enum status communicator_set_up_for(struct communicator *communicator, struct call_id call_id,
                                    const struct call *call);

/* Collective, for a call that has been counted: sets the communicator up, and numbers the call. */
static inline enum status communicator_begin_call(struct communicator *communicator,
                                                  enum collective_kind collective,
                                                  const struct call *call)
{
    const struct call_id call_id = {collective, communicator->calls[collective]};
    enum status status = communicator->team != NULL
                             ? STATUS_OK
                             : communicator_set_up_for(communicator, call_id, call);
    if (communicator->team != NULL) {
        communicator->team->calls++;
        communicator->team->call_id = call_id;
    } else if (communicator->multinode != NULL) {
        communicator->multinode->calls++;
        communicator->multinode->call_id = call_id;
    }
    return status;
}

/* run_call, after that. */
static inline enum status communicator_run(const struct communicator *communicator,
                                           const struct call *call, struct decision *decision)
{
    if (communicator->passed_on == REASON_NONE)
        return run_call(communicator->team, communicator->multinode, call, decision);
    *decision = decision_for(ROUTE_MPI, communicator->passed_on);
    return STATUS_OK;
}

/* Open MPI's MPI_Comm_idup is a chain of nonblocking collectives on the parent, each started when
 * the last is done. Another nonblocking collective there falls between different links on different
 * ranks, and matches the wrong one. So with a timeout, for which the gather of addresses must be
 * nonblocking, this starts it before the first idup. Collective, but waits for no rank. */
enum status communicator_prepare_for_idup(MPI_Comm comm);

/* Whether it holds a spawned or connected job, which may have other settings, or no Allfold. Of a
 * session's communicator that cannot be ruled out. */
bool communicator_spans_jobs(struct communicator *communicator);

/* The present call, for the checks. */
struct check_context communicator_check_context(struct communicator *communicator,
                                                const char *collective, int counter);

#endif
