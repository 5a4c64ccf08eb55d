/* MPI_Barrier, MPI_Bcast, MPI_Allgather and MPI_Allgatherv. */
#ifndef ALLFOLD_MPI_MOVES_RUN_H
#define ALLFOLD_MPI_MOVES_RUN_H

#include "mpi/describe.h"

/* For a call that has been counted. If the decision comes back on the `mpi` route, the call is
 * still to be made. */
enum status moves_run(const struct arguments *arguments, struct communicator *communicator,
                      struct decision *decision);

#endif
