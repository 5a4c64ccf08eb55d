/* What joins GPUs to each other and to the host: the PCI tree, and NVLink where hwloc knows it. */
#ifndef ALLFOLD_TOPO_GPU_LINKS_H
#define ALLFOLD_TOPO_GPU_LINKS_H

#include "src/topo/gpu_map.h"

#include <hwloc.h>
#include <stdbool.h>

/* Fills in the links and host bandwidths of a map whose GPUs are `objects`. */
void gpu_links_describe(hwloc_topology_t machine, const hwloc_obj_t *objects, struct gpu_map *map);

/* False too if the machine has several packages and does not say where a device lies. */
bool gpu_links_share_package(hwloc_topology_t machine, hwloc_obj_t a, hwloc_obj_t b);

#endif
