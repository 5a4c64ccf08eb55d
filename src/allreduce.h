/* A reduction among the ranks of one team. */
#ifndef ALLFOLD_ALLREDUCE_H
#define ALLFOLD_ALLREDUCE_H

#include "src/team.h"

/* Collective. If `path` comes back on the `mpi` route, the call is still to be made. It does
 * so on all ranks, except as small_reduce.h says. */
enum status allreduce_run(struct team *team, const struct call *call, enum path *path);

#endif
