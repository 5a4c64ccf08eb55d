/* Reads a node's GPUs and their links out of hwloc's tree. */
#ifndef ALLFOLD_TOPO_GPU_SURVEY_H
#define ALLFOLD_TOPO_GPU_SURVEY_H

#include "src/topo/gpu_map.h"

#include <hwloc.h>

/* The GPUs come in the tree's order, so neighbours are near each other. `objects` gets the object
 * of each, which lives as long as the tree is unchanged. */
void gpu_survey(hwloc_topology_t machine, struct gpu_map *map,
                hwloc_obj_t objects[GPU_MAP_MOST_GPUS]);

#endif
