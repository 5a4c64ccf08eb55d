/* The engines, which reduce between nodes.
 *
 * Their calls cannot be called back. So a timeout or a failure within one ends the job. */
#ifndef ALLFOLD_ROUTE_NODES_ENGINE_H
#define ALLFOLD_ROUTE_NODES_ENGINE_H

#include "src/route/nodes/node_stage.h"

/* Collective over all ranks, the first time. What keeps the engine from starting goes into the
 * run's facts, alike on all, and it is decided anew. */
enum status engine_start(enum algorithm engine, struct run *run);

/* As the communicator is freed, while the MPI and the GPU state last. */
void engines_stop(struct multinode_team *multinode);

/* Collective over one leader of each node; with NCCL, over all ranks, on the call's own buffers. */
void engine_reduce(enum algorithm engine, struct node_stage *stage,
                   const struct reduction *reduction);

/* A leader's part for one chunk in its memory, which then holds the result if
 * this node wants any. False if the chunk tells of any node's trouble. */
bool engine_cross_chunk(enum algorithm engine, struct node_stage *stage, size_t chunk);

/* Whether this rank's buffers suit an engine for GPU memory. */
bool engine_takes_buffers(enum algorithm engine, const struct run *run);

/* The `exchange` engine. Its input is a node's partial results, at plan_pitch. */
enum status engine_exchange(struct node_stage *stage, const struct reduction *reduction);

#endif
