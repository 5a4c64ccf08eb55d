/* The GPU routes, after the meeting. */
#ifndef ALLFOLD_ROUTE_GPU_ALGORITHMS_H
#define ALLFOLD_ROUTE_GPU_ALGORITHMS_H

#include "src/route/gpu/peers.h"

/* If `path` comes back on another route, it does so on all ranks, and nothing has been written. */
enum status gpu_direct_execute(struct gpu_run *run, enum path *path);

/* Before the meeting, for buffers that cannot stay mapped: `reason` if the workspace should serve
 * the call, else an obstacle. */
enum path gpu_workspace_offer(const struct gpu_run *run, enum path reason);

/* If `path` comes back on gpu-via-host, it does so on all ranks, and that has finished the call. */
enum status gpu_workspace_execute(struct gpu_run *run, enum path *path);

/* Takes ranks with host buffers too. */
enum status gpu_via_host_execute(const struct gpu_run *run);

/* gpu-direct with an executor on each of several GPUs. `ready` is whether this rank has the
 * mappings and the kernels. `path` is as in gpu_direct_execute. */
enum status slices_execute(const struct peers *peers, bool ready, int slices, enum path *path);

#endif
