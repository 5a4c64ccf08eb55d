/* The addresses of a communicator's ranks on the p2p communicator, for collectives that must stay
 * off it.
 *
 * Open MPI's MPI_Comm_idup is a chain of nonblocking collectives on the parent, each started when
 * the last is done. Another nonblocking collective there falls between different links on different
 * ranks, and matches the wrong one. So with ALLFOLD_TIMEOUT, which needs waits that can be timed,
 * the last one that Allfold starts on a communicator comes before its first idup, and gathers
 * these. */
#ifndef ALLFOLD_MPI_NET_ADDRESSES_H
#define ALLFOLD_MPI_NET_ADDRESSES_H

#include "mpi/pmpi.h"
#include "src/base/transport.h"

struct addresses {
    struct addresses *next; /* among those given up too early */
    MPI_Request request;    /* the rest is valid once it is complete */
    int size;
    struct address of[];
};

/* Collective over an intracommunicator of this job's ranks, but waits for none. */
enum status addresses_gather(MPI_Comm comm, struct addresses **addresses);

/* False on all ranks if one has run out of tags. */
bool addresses_are_usable(const struct addresses *addresses);

/* Waits for no rank: what is still under way is freed later, at the latest by addresses_stop. */
void addresses_free(struct addresses *addresses);
void addresses_stop(void);

#endif
