/* gpu-direct with one executor on each of several GPUs. */
#ifndef ALLFOLD_ROUTE_GPU_SLICES_H
#define ALLFOLD_ROUTE_GPU_SLICES_H

#include "src/route/gpu/peers.h"

/* `ready` is whether this rank has the mappings and the kernels. `path` is as in algorithms.h. */
enum status slices_execute(const struct peers *peers, bool ready, int slices, enum path *path);

#endif
