/* Allreduce across nodes. */
#ifndef ALLFOLD_ROUTE_NODES_ROUTE_H
#define ALLFOLD_ROUTE_NODES_ROUTE_H

#include "src/route/nodes/multinode_team.h"

/* For an unchecked call. If `path` comes back on the `mpi` route, it does so on all ranks, and the
 * call is still to be made. */
enum status nodes_allreduce(struct multinode_team *multinode, const struct call *call,
                            enum path *path);

#endif
