/* A communicator's state, as an attribute that dies with it. */
#ifndef ALLFOLD_MPI_COMM_H
#define ALLFOLD_MPI_COMM_H

#include "mpi/comm_set_up.h"
#include "src/check/event.h"
#include "src/run.h"

/* Collective over MPI_COMM_WORLD. `node` holds the job's ranks on this node. */
enum status communicators_start(struct runtime *runtime, MPI_Comm node);
void communicators_stop(void);

/* Needs no other rank. Gives NULL for a handle that MPI will reject. */
enum status communicator_find(MPI_Comm comm, struct communicator **communicator);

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

/* The present call, for the checks. */
struct check_context communicator_check_context(struct communicator *communicator,
                                                enum collective_kind collective);

/* Room for the starts of a block for each rank and the end of the last, and behind those for as
 * many more. NULL if memory runs out. */
size_t *communicator_starts(struct communicator *communicator);

/* Whose handler gets the error of a request. */
static inline MPI_Comm communicator_for_errors(const struct communicator *communicator)
{
    return communicator_is_freed(communicator) ? MPI_COMM_WORLD : communicator->comm;
}

#endif
