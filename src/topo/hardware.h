/* hwloc's tree of this node, or of the machine that HWLOC_SYNTHETIC or HWLOC_XMLFILE describes, and
 * the GPUs in it. */
#ifndef ALLFOLD_TOPO_HARDWARE_H
#define ALLFOLD_TOPO_HARDWARE_H

#include "src/base/message.h"
#include "src/topo/gpu_map.h"

#include <hwloc.h>

enum hardware_detail {
    HARDWARE_CORES,  /* the cores, caches and memory that this process may use */
    HARDWARE_DEVICES /* I/O devices too, and the cores that a cgroup withholds */
};

/* The caller destroys the tree. On failure: NULL, with the cause added to `problem`. */
hwloc_topology_t hardware_load(enum hardware_detail detail, struct message *problem);

/* Drops the cores that this process may not use. Devices near them alone go too. */
void hardware_keep_allowed(hwloc_topology_t machine);

/* The GPUs come in the tree's order, so neighbours are near each other. `objects` gets the object
 * of each, which lives as long as the tree is unchanged. */
void gpu_survey(hwloc_topology_t machine, struct gpu_map *map,
                hwloc_obj_t objects[GPU_MAP_MOST_GPUS]);

/* Fills in the links and host bandwidths of a map whose GPUs are `objects`. */
void gpu_links_describe(hwloc_topology_t machine, const hwloc_obj_t *objects, struct gpu_map *map);

/* False too if the machine has several packages and does not say where a device lies. */
bool gpu_links_share_package(hwloc_topology_t machine, hwloc_obj_t a, hwloc_obj_t b);

#endif
