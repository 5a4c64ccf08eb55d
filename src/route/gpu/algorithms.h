/* What one GPU route borrows from another. */
#ifndef ALLFOLD_ROUTE_GPU_ALGORITHMS_H
#define ALLFOLD_ROUTE_GPU_ALGORITHMS_H

#include "src/route/gpu/peers.h"

/* After gpu_read_offers. If a full GPU's slice has gone through the host, the call is done, but the
 * facts have that obstacle. */
enum status gpu_direct_execute(struct gpu_run *run);

enum status gpu_via_host_execute(const struct gpu_run *run);

/* gpu-direct with an executor on each of several GPUs, and its prescan. */
enum status slices_execute(const struct peers *peers, int slices);
enum status slices_prescan(const struct peers *peers, int slices);

#endif
