/* ALLFOLD_CHECK for MPI_Allreduce. Both checks are collective, and return STATUS_OK if the call is
 * to be made now, unchecked. */
#ifndef ALLFOLD_MPI_ENTRY_CHECKS_H
#define ALLFOLD_MPI_ENTRY_CHECKS_H

#include "mpi/comm.h"

/* After one of Allfold's routes has returned STATUS_FLAGGED. */
enum status checks_after_suspicion(struct communicator *communicator, const struct call *call);

/* For a call that crosses nodes or goes to MPI. */
enum status checks_by_vote(struct communicator *communicator, const struct call *call,
                           MPI_Datatype datatype, MPI_Op op);

#endif
