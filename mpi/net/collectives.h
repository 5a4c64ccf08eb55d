/* The collectives of `struct transport`. Those of a group with addresses are messages on Allfold's
 * own communicator; those of any other are the MPI's, on the group's communicator.
 *
 * ALLFOLD_TIMEOUT does not bound them on a communicator that spans jobs or comes from a session or,
 * under Open MPI, on an intercommunicator that MPI_Comm_idup has duplicated. */
#ifndef ALLFOLD_MPI_NET_COLLECTIVES_H
#define ALLFOLD_MPI_NET_COLLECTIVES_H

#include "mpi/net/group.h"

enum status group_allgather(const struct group *group, const void *mine, void *all, size_t bytes);
enum status group_alltoall(const struct group *group, void *outgoing, void *incoming, size_t bytes);
enum status group_least(const struct group *group, int64_t *values, int count);

/* For a nonblocking collective of the MPI's, whose start has returned `error`. */
enum status group_await(const struct group *group, int error, MPI_Request *request);

#endif
