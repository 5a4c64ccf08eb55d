/* A blocking collective with a user's operator. */
#ifndef ALLFOLD_MPI_USERS_RUN_H
#define ALLFOLD_MPI_USERS_RUN_H

#include "mpi/describe.h"

/* Completes the description, and runs the call. If the decision comes back on the `mpi` route,
 * nothing has been written. */
enum status users_run(const struct arguments *arguments, struct communicator *communicator,
                      struct decision *decision);

#endif
