/* For ALLFOLD_TIMEOUT: a communicator's members on this node, and which of them the call logs show
 * to be missing from a call. */
#ifndef ALLFOLD_MPI_ROSTER_H
#define ALLFOLD_MPI_ROSTER_H

#include "mpi/comm.h"
#include "src/shm/call_log.h"

/* `node` holds the job's ranks on this node. The second returns whether the first was called. */
void rosters_start(MPI_Comm node);
bool rosters_stop(void);

/* Needs no other rank. */
void roster_make(struct communicator *communicator);

/* The message of a timeout, and where the missing ranks are; or only the latter. Neither calls MPI.
 */
void roster_tell_missing(const struct communicator *communicator, const struct logged_call *call);
void roster_locate_absent(const struct roster *roster, const struct logged_call *call);

#endif
