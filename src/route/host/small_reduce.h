/* An MPI_Reduce that fits in a slot. Only the root waits; run_ahead.h says how the others go on.
 * They may be gone before the root knows where their buffers lie, so no route can be chosen
 * together: each rank brings its input to the host by itself. */
#ifndef ALLFOLD_ROUTE_HOST_SMALL_REDUCE_H
#define ALLFOLD_ROUTE_HOST_SMALL_REDUCE_H

#include "src/shm/team.h"

/* The count is not 0. `path` is this rank's own. It is on the `mpi` route only if this rank's call
 * is invalid. */
enum status small_reduce_run(struct team *team, const struct call *call, enum path *path);

#endif
