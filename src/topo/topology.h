/* What the plan needs to know of a node. One rank asks hwloc, and tells the others. */
#ifndef ALLFOLD_TOPO_TOPOLOGY_H
#define ALLFOLD_TOPO_TOPOLOGY_H

#include "src/topo/gpu_map.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct topology {
    uint64_t private_cache; /* bytes: a core's L2 */
    uint64_t shared_cache;  /* bytes: one last-level cache */
    uint32_t shared_caches;
    uint32_t cores;
    uint32_t numa_nodes;
    uint32_t packages;
};

/* Looks at I/O devices only if `gpus` is not NULL. Where hwloc cannot tell, gives figures that are
 * safe on any server, and no GPUs. False, after a warning, if it could tell nothing. */
bool topology_discover(struct topology *topology, struct gpu_map *gpus);

/* Asks for page-aligned memory, not yet touched, to lie on a NUMA node. The kernel may not comply,
 * and GPU_MAP_UNKNOWN asks for nothing. */
void topology_prefer_numa_node(void *start, size_t bytes, int numa_node);

#endif
