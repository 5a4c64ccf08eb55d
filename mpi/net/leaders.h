/* The MPI's side of the engines `mpi` and `mpi-gpu`: communicators for the nodes' leaders, and the
 * collective on them. struct transport describes the first three. */
#ifndef ALLFOLD_MPI_NET_LEADERS_H
#define ALLFOLD_MPI_NET_LEADERS_H

#include "src/base/transport.h"

enum status leaders_split(const struct group *group, int colour, int key, uint64_t *part);
void leaders_free(uint64_t part);
enum status leaders_reduce(const struct group *whole, uint64_t part,
                           const struct reduction *reduction);

/* Open MPI makes one communicator at a time, so a split could wait for ever behind an MPI_Comm_idup
 * that a peer has yet to start. Its end is not seen, so from now on there is none. */
void leaders_note_idup(void);

void leaders_stop(void);

#endif
