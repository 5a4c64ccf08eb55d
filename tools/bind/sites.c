#include "tools/bind/sites.h"

#include "src/topo/hardware.h"

#include <stdlib.h>

static enum distance distance_of(hwloc_topology_t machine, hwloc_const_cpuset_t cores,
                                 hwloc_obj_t gpu)
{
    hwloc_obj_t home = hwloc_get_non_io_ancestor_obj(machine, gpu);
    if (hwloc_bitmap_intersects(home->cpuset, cores))
        return DISTANCE_NEAREST;
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, home);
    return package != NULL && hwloc_bitmap_intersects(package->cpuset, cores) ? DISTANCE_PACKAGE
                                                                              : DISTANCE_FAR;
}

const struct visible_gpu *sites_locate(hwloc_topology_t machine, hwloc_const_cpuset_t cores,
                                       struct visible *visible)
{
    struct gpu_map map = {0};
    hwloc_obj_t objects[GPU_MAP_MOST_GPUS] = {0};
    if (machine != NULL)
        gpu_survey(machine, &map, objects);
    size_t known = 0;
    for (struct visible_gpu *gpu = visible->gpus; gpu < visible->gpus + visible->count; gpu++) {
        int place = gpu_map_find(&map, &gpu->name);
        bool is_known = place != GPU_MAP_UNKNOWN;
        gpu->place = is_known ? (uint8_t)place : UINT8_MAX;
        gpu->distance = is_known ? distance_of(machine, cores, objects[place]) : DISTANCE_FAR;
        known += is_known;
    }
    qsort(visible->gpus, visible->count, sizeof(*visible->gpus), visible_compare);
    return known < visible->count ? &visible->gpus[known] : NULL;
}
