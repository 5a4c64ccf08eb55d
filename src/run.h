/* A reduction among the ranks of one team. */
#ifndef ALLFOLD_RUN_H
#define ALLFOLD_RUN_H

#include "src/shm/team.h"

/* Collective. If `path` comes back on the `mpi` route, the call is still to be made. It does
 * so on all ranks, except as small_reduce_run says. */
enum status allreduce_run(struct team *team, const struct call *call, enum path *path);

#endif
