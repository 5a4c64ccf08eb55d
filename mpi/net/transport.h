/* The runtime's transport, over MPI. Only collectives touch the program's communicators. */
#ifndef ALLFOLD_MPI_NET_TRANSPORT_H
#define ALLFOLD_MPI_NET_TRANSPORT_H

#include "mpi/net/group.h"

extern const struct transport mpi_transport;

/* `timeout_ns` must be the same on all ranks: with one, this is collective over MPI_COMM_WORLD, and
 * the transport's collectives avoid the MPI's blocking ones. */
int transport_start(uint64_t timeout_ns);
void transport_stop(void);

/* Whether the MPI lets the root of MPI_Reduce pass one buffer twice, as it does with its argument
 * checks off. */
bool transport_root_may_alias(void);

#endif
