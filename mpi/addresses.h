/* The addresses of a communicator's ranks on own_comm. */
#ifndef ALLFOLD_MPI_ADDRESSES_H
#define ALLFOLD_MPI_ADDRESSES_H

#include "mpi/comm_state.h"

/* `node` holds the job's ranks on this node. */
void addresses_start(MPI_Group node);

/* Once for a communicator, since it takes a tag. */
struct address addresses_take_own(struct communicator *communicator);

/* Starts their gather. Collective, but waits for no rank. */
enum status addresses_send(struct communicator *communicator);

/* After a gather: the group gets them, if they reach all its ranks. */
void addresses_settle(struct communicator *communicator, bool reaches_all);

#endif
