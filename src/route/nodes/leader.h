/* A leader's memory in a call across nodes: the chunk that crosses, and room for the engine. */
#ifndef ALLFOLD_ROUTE_NODES_LEADER_H
#define ALLFOLD_ROUTE_NODES_LEADER_H

#include "src/plan/nodes_plan.h"

/* A node's partial results, at plan_pitch. The engine's room follows. */
#define LEADER_CHUNK_ROOM (NODES_MOST_CHUNK + PLACEMENT_MOST_PARTIALS * CACHE_LINE)
#define LEADER_ENGINE_ROOM (3 * NODES_MOST_CHUNK)

/* NULL if memory runs out. */
char *leader_take_memory(void);
void leader_put_back(char *memory);

/* Gets the memory of a call ahead of it, at a time when other nodes can be told of a failure. */
bool leader_reserve(void);

/* Releases the memory that is kept for the next call. */
void leader_forget(void);

#endif
