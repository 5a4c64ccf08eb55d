/* A mismatch among one node's ranks, in a call across nodes. The other nodes can be told only if it
 * is clear which steps they take. Else this node is out of step with them for good. */
#ifndef ALLFOLD_ROUTE_NODES_MISMATCH_H
#define ALLFOLD_ROUTE_NODES_MISMATCH_H

#include "src/route/nodes/node_stage.h"

/* Among a relay's `trouble`. */
enum { TROUBLE_MISMATCH = RECORD_SPARE };

/* After a meeting whose records disagree: names the mismatch. STATUS_OK if the node can still take
 * its trouble to the others. */
enum status nodes_mismatch_report(struct relay *relay);

/* A meeting for a call that goes another way, in case a neighbour's does. */
enum status nodes_mismatch_meet(struct span *span, const struct call *call);

/* Fails a call of a node that is out of step. */
enum status nodes_mismatch_refuse(const struct span *span);

#endif
