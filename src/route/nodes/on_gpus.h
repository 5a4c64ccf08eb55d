/* A node whose ranks can map each other's GPU buffers folds and spreads there, so that only each
 * lane's share passes through the host. Other nodes see no difference. */
#ifndef ALLFOLD_ROUTE_NODES_ON_GPUS_H
#define ALLFOLD_ROUTE_NODES_ON_GPUS_H

#include "src/route/nodes/node_stage.h"

/* Right after the meeting. Alike on the node. */
bool on_gpus_is_possible(const struct relay *relay, const struct everyone *everyone);

/* Before the first chunk, once no node can ask for the call to be repeated. */
enum status on_gpus_fold(struct relay *relay);

/* After the last chunk, if the lanes have kept their shares. */
enum status on_gpus_spread(struct relay *relay);

#endif
