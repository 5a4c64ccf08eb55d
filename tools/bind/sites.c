#include "tools/bind/sites.h"

#include "src/gpu_survey.h"

#include <stdlib.h>
#include <string.h>

/* A machine without cores has hardware threads in their place. */
static hwloc_obj_t first_core(hwloc_topology_t machine)
{
    return hwloc_get_obj_by_depth(machine, hwloc_get_type_or_below_depth(machine, HWLOC_OBJ_CORE),
                                  0);
}

/* None if they are not all in a row. */
static struct range cores_in(hwloc_topology_t machine, hwloc_const_cpuset_t set)
{
    struct range cores = {0};
    size_t index = 0;
    for (hwloc_obj_t core = first_core(machine); core != NULL; core = core->next_cousin) {
        if (!hwloc_bitmap_intersects(core->cpuset, hwloc_topology_get_allowed_cpuset(machine)))
            continue;
        if (hwloc_bitmap_intersects(core->cpuset, set)) {
            if (cores.count == 0)
                cores.first = index;
            if (index != cores.first + cores.count++)
                return (struct range){0};
        }
        index++;
    }
    return cores;
}

static struct gpu_site site_of(hwloc_topology_t machine, hwloc_obj_t gpu)
{
    hwloc_obj_t home = hwloc_get_non_io_ancestor_obj(machine, gpu);
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, home);
    return (struct gpu_site){cores_in(machine, home->cpuset),
                             cores_in(machine, (package != NULL ? package : home)->cpuset)};
}

/* By the tree, with the unknown last, and then by address and UUID. */
static int compare_gpus(const void *first, const void *second, void *map)
{
    const struct gpu_name *a = &((const struct visible_gpu *)first)->name;
    const struct gpu_name *b = &((const struct visible_gpu *)second)->name;
    const uint32_t keys[][2] = {{(uint32_t)gpu_map_find(map, a), (uint32_t)gpu_map_find(map, b)},
                                {a->pci_domain, b->pci_domain},
                                {a->pci_bus, b->pci_bus},
                                {a->pci_device, b->pci_device}};
    for (size_t i = 0; i < LENGTH_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return memcmp(a->uuid, b->uuid, sizeof(a->uuid));
}

const struct visible_gpu *sites_of_gpus(hwloc_topology_t machine, struct visible *visible,
                                        struct gpu_site *sites)
{
    struct gpu_map map = {0};
    hwloc_obj_t objects[GPU_MAP_MOST_GPUS] = {0};
    if (machine != NULL)
        gpu_survey(machine, &map, objects);
    qsort_r(visible->gpus, visible->count, sizeof(*visible->gpus), compare_gpus, &map);

    const struct visible_gpu *unknown = NULL;
    for (size_t i = 0; i < visible->count; i++) {
        int gpu = gpu_map_find(&map, &visible->gpus[i].name);
        sites[i] = gpu != GPU_MAP_UNKNOWN ? site_of(machine, objects[gpu]) : (struct gpu_site){0};
        if (gpu == GPU_MAP_UNKNOWN && unknown == NULL)
            unknown = &visible->gpus[i];
    }
    return unknown;
}

/* Into how many parts the objects of a type cut the cores; 0 if those are unequal. */
static size_t equal_parts(hwloc_topology_t machine, hwloc_obj_type_t type, size_t cores)
{
    size_t size = 0;
    for (hwloc_obj_t part = hwloc_get_obj_by_type(machine, type, 0); part != NULL;
         part = part->next_cousin) {
        size_t count = cores_in(machine, part->cpuset).count;
        if (count == 0 || count == cores) /* memory without cores, or one part for all */
            continue;
        if (size != 0 && count != size)
            return 0;
        size = count;
    }
    return size != 0 ? cores / size : 1;
}

/* Ranks on a thread each may share cores or not, and none of them can tell which. */
static bool is_one_thread_of_several(hwloc_topology_t machine, hwloc_const_cpuset_t set)
{
    if (hwloc_bitmap_weight(set) != 1)
        return false;
    hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(machine, (unsigned)hwloc_bitmap_first(set));
    return thread != NULL && thread->parent->type == HWLOC_OBJ_CORE && thread->parent->arity > 1;
}

struct range sites_of_rank(hwloc_topology_t machine, const cpu_set_t *mask, struct seating *seating)
{
    seating->cores = cores_in(machine, hwloc_get_root_obj(machine)->cpuset).count;
    seating->packages = equal_parts(machine, HWLOC_OBJ_PACKAGE, seating->cores);
    seating->numa_nodes = equal_parts(machine, HWLOC_OBJ_NUMANODE, seating->cores);

    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    if (set == NULL)
        return (struct range){0};
    for (unsigned thread = 0; thread < CPU_SETSIZE; thread++)
        if (CPU_ISSET(thread, mask))
            hwloc_bitmap_set(set, thread);
    bool is_telling = seating->ranks == 1 || (seating->packages > 0 && seating->numa_nodes > 0 &&
                                              !is_one_thread_of_several(machine, set));
    struct range bound = is_telling ? cores_in(machine, set) : (struct range){0};
    hwloc_bitmap_free(set);
    return bound;
}
