/* A collective with a user's operator. */
#ifndef ALLFOLD_MPI_USERS_RUN_H
#define ALLFOLD_MPI_USERS_RUN_H

#include "mpi/describe.h"
#include "mpi/users/element.h"

/* In packed elements. The caller adds the call's `user`, unless there is a refusal. */
enum status users_describe(const struct arguments *arguments, struct communicator *communicator,
                           struct element *element, struct description *description);

/* Describes and runs a blocking one. If the decision comes back on the `mpi` route,
 * nothing has been written. */
enum status users_run(const struct arguments *arguments, struct communicator *communicator,
                      struct decision *decision);

#endif
