/* The host copies that a broadcast or an allgather needs. After a failure there is nothing to
 * finish. */
#ifndef ALLFOLD_MPI_FALLBACK_MOVE_COPIES_H
#define ALLFOLD_MPI_FALLBACK_MOVE_COPIES_H

#include "mpi/fallback/host_copies.h"

/* For any call that folds nothing, and goes to the MPI. */
enum status move_copies_open(const struct arguments *call, struct host_copies *copies);

/* For a move that Allfold serves, around MPI_Pack and MPI_Unpack. */
enum status move_copies_open_to_pack(const struct arguments *call,
                                     const struct communicator *communicator,
                                     struct host_copies *copies);

#endif
