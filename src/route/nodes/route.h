/* Reductions across nodes. */
#ifndef ALLFOLD_ROUTE_NODES_ROUTE_H
#define ALLFOLD_ROUTE_NODES_ROUTE_H

#include "src/route/nodes/multinode_team.h"
#include "src/route/route.h"

/* run_begin and run_decide for a multinode team. */
void nodes_decide(struct run *run, struct multinode_team *multinode, const struct call *call);

/* All of a call on a stream, unless it is left on the `waiting` route. */
enum status nodes_enqueue(struct run *run, struct multinode_team *multinode,
                          const struct call *call);

/* nodes_decide for any other. Whatever the route, a node's ranks compare their calls; that may
 * be all that one with a count of 0 needs. */
enum status nodes_begin(struct run *run, struct multinode_team *multinode, const struct call *call,
                        bool *is_done);

enum status nodes_route(struct run *run);

/* For a fold in rank order: begins the run anew, on the team of all ranks. */
enum status nodes_hand_over(struct run *run);

#endif
