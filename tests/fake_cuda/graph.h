/* Graphs, their instances and their user objects. A launch queues copies of the recorded work. */
#ifndef ALLFOLD_FAKE_CUDA_GRAPH_H
#define ALLFOLD_FAKE_CUDA_GRAPH_H

#include "tests/fake_cuda/work.h"

#include <stdint.h>

CUgraph graph_create(void);
void graph_destroy(CUgraph graph);

/* Takes over the reference. */
void graph_add(CUgraph graph, struct work *work);

/* Ends the recording. Returns whether all work comes before `last`. */
bool graph_ends_with(CUgraph graph, struct work *last);

/* A graph counts while it has an instance or a launch; an object until its destructor returns. */
uint64_t graph_count(void);
uint64_t graph_count_user_objects(void);

#endif
