/* The one way of a described call: meet, decide, run. */
#ifndef ALLFOLD_RUN_H
#define ALLFOLD_RUN_H

#include "src/route/nodes/multinode_team.h"

/* Collective over a team or, if there is one, over `multinode`, which takes unchecked calls only.
 * If `decision` comes back on the `mpi` route, the call is still to be made. It does so on all
 * ranks, unless this one's call is invalid and holds no meeting. */
enum status run_call(struct team *team, struct multinode_team *multinode, const struct call *call,
                     struct decision *decision);

#endif
