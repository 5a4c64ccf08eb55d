/* The runtime's transport, over MPI. */
#ifndef ALLFOLD_MPI_NET_TRANSPORT_H
#define ALLFOLD_MPI_NET_TRANSPORT_H

#include "mpi/net/group.h"

extern const struct transport mpi_transport;

/* Collective over MPI_COMM_WORLD, once own_comm is open and all ranks have the same timeout. */
int transport_start(void);
void transport_stop(void);

/* Whether the MPI lets the root of MPI_Reduce pass one buffer twice, as it does with its argument
 * checks off. */
bool transport_root_may_alias(void);

#endif
