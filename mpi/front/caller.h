/* What a call means that has come to the front, and returns to `caller`. After a tail call, that
 * address is not the importer's. No link here names another MPI than the served one.
 *
 * A tool that only one of several modules links gets a function's calls from all of them or from
 * none, by who calls first. */
#ifndef ALLFOLD_MPI_FRONT_CALLER_H
#define ALLFOLD_MPI_FRONT_CALLER_H

#include "mpi/front/chain.h"

/* For a call of the twin. The caller tells only whose tool gets it. */
struct link caller_find_served(enum entry entry, any_function *twin, const void *caller);

/* For a call of the exported function. Unless that means the same to all, it has mostly come by an
 * import that rebind.h has missed or has left lazy, which is then bound if it can be. */
struct link caller_find(enum entry entry, any_function *twin, const void *caller, bool *is_bound);

/* The MPI that its MPI_Init would start, or NULL. */
const void *caller_mpi(const void *caller);

#endif
