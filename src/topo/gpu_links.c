/* What joins GPUs to each other and to the host: the PCI tree, and NVLink where hwloc knows it. */
#include "src/base/sizes.h"
#include "src/topo/hardware.h"

#include <string.h>

static bool is_pci_bridge(hwloc_obj_t object)
{
    return object->type == HWLOC_OBJ_BRIDGE &&
           object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI;
}

static uint32_t pci_bandwidth(hwloc_obj_t object)
{
    double gigabytes = 0;
    if (object->type == HWLOC_OBJ_PCI_DEVICE)
        gigabytes = object->attr->pcidev.linkspeed;
    else if (is_pci_bridge(object))
        gigabytes = object->attr->bridge.upstream.pci.linkspeed;
    /* A file can hold any number. */
    return gigabytes > 0 && gigabytes < 1e6 ? (uint32_t)(gigabytes * 1000) : 0;
}

/* Of the bandwidths that are known. */
static uint32_t narrower(uint32_t a, uint32_t b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

static uint32_t narrowest_below(hwloc_obj_t top, hwloc_obj_t device)
{
    uint32_t bandwidth = 0;
    for (hwloc_obj_t object = device; object != top; object = object->parent)
        bandwidth = narrower(bandwidth, pci_bandwidth(object));
    return bandwidth;
}

/* hwloc_get_common_ancestor_obj compares depths, which I/O objects lack. */
static hwloc_obj_t common_ancestor(hwloc_obj_t a, hwloc_obj_t b)
{
    for (; a->parent != NULL; a = a->parent)
        for (hwloc_obj_t above_b = b; above_b != NULL; above_b = above_b->parent)
            if (above_b == a)
                return a;
    return a;
}

bool gpu_links_share_package(hwloc_topology_t machine, hwloc_obj_t a, hwloc_obj_t b)
{
    hwloc_const_cpuset_t near_a = hwloc_get_non_io_ancestor_obj(machine, a)->cpuset;
    hwloc_const_cpuset_t near_b = hwloc_get_non_io_ancestor_obj(machine, b)->cpuset;
    int packages = 0;
    for (hwloc_obj_t package = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0);
         package != NULL; package = package->next_cousin)
        packages += hwloc_bitmap_intersects(package->cpuset, near_a) ||
                    hwloc_bitmap_intersects(package->cpuset, near_b);
    return packages <= 1;
}

static struct gpu_link pci_link(hwloc_topology_t machine, hwloc_obj_t a, hwloc_obj_t b)
{
    if (a == b)
        return (struct gpu_link){LINK_SAME_GPU, 0};
    hwloc_obj_t top = common_ancestor(a, b);
    uint32_t bandwidth = narrower(narrowest_below(top, a), narrowest_below(top, b));
    /* The bridge right below a host bridge is one of its ports, and no switch. */
    if (is_pci_bridge(top) && is_pci_bridge(top->parent))
        return (struct gpu_link){LINK_PCI_SWITCH, bandwidth};
    if (top->type == HWLOC_OBJ_BRIDGE || gpu_links_share_package(machine, a, b))
        return (struct gpu_link){LINK_HOST_BRIDGE, bandwidth};
    return (struct gpu_link){LINK_ACROSS_PACKAGES, bandwidth};
}

/* One GPU's row of the NVLink matrix, summed by what lies at the other end. */
struct nvlinks {
    uint64_t to_gpu[GPU_MAP_MOST_GPUS];
    uint64_t to_switches;
    uint64_t to_host;
};

static uint32_t clamped(uint64_t bandwidth)
{
    return (uint32_t)size_min(bandwidth, UINT32_MAX);
}

static int gpu_of(hwloc_obj_t end, const hwloc_obj_t *objects, int count)
{
    for (int gpu = 0; gpu < count; gpu++)
        if (end == objects[gpu] || end->parent == objects[gpu])
            return gpu;
    return GPU_MAP_UNKNOWN;
}

static void sum_rows(const struct hwloc_distances_s *matrix, const hwloc_obj_t *objects, int count,
                     struct nvlinks *rows)
{
    for (size_t i = 0; i < matrix->nbobjs; i++) {
        int from = gpu_of(matrix->objs[i], objects, count);
        for (size_t j = 0; from != GPU_MAP_UNKNOWN && j < matrix->nbobjs; j++) {
            hwloc_obj_t end = matrix->objs[j];
            uint32_t bandwidth = clamped(matrix->values[i * matrix->nbobjs + j]);
            int to = gpu_of(end, objects, count);
            if (to != GPU_MAP_UNKNOWN)
                rows[from].to_gpu[to] += bandwidth;
            else if (end->subtype != NULL && strcmp(end->subtype, "NVSwitch") == 0)
                rows[from].to_switches += bandwidth;
            else if (end->cpuset != NULL)
                rows[from].to_host += bandwidth;
        }
    }
}

static struct hwloc_distances_s *nvlink_matrix(hwloc_topology_t machine)
{
    struct hwloc_distances_s *matrix = NULL;
#if HWLOC_API_VERSION >= 0x00020100
    unsigned room = 1;
    hwloc_distances_get_by_name(machine, "NVLinkBandwidth", &room, &matrix, 0);
#else
    (void)machine;
#endif
    return matrix;
}

/* NVML shows no links between switches, so all count as one fabric, as in hwloc's transitive
 * closure. That is not used, since in hwloc 2.9 it erases the direct links. */
static void add_nvlinks(hwloc_topology_t machine, const hwloc_obj_t *objects, struct gpu_map *map)
{
    struct hwloc_distances_s *matrix = nvlink_matrix(machine);
    if (matrix == NULL)
        return;
    struct nvlinks rows[GPU_MAP_MOST_GPUS] = {0};
    sum_rows(matrix, objects, map->count, rows);
    hwloc_distances_release(machine, matrix);

    for (int a = 0; a < map->count; a++) {
        if (rows[a].to_host > 0)
            map->gpus[a].host_bandwidth = clamped(rows[a].to_host);
        for (int b = 0; b < map->count; b++) {
            uint64_t bandwidth = size_min(rows[a].to_gpu[b], rows[b].to_gpu[a]) +
                                 size_min(rows[a].to_switches, rows[b].to_switches);
            if (a != b && bandwidth > 0)
                map->links[a][b] = (struct gpu_link){LINK_NVLINK, clamped(bandwidth)};
        }
    }
}

void gpu_links_describe(hwloc_topology_t machine, const hwloc_obj_t *objects, struct gpu_map *map)
{
    for (int a = 0; a < map->count; a++) {
        map->gpus[a].host_bandwidth = narrowest_below(hwloc_get_root_obj(machine), objects[a]);
        for (int b = 0; b < map->count; b++)
            map->links[a][b] = pci_link(machine, objects[a], objects[b]);
    }
    add_nvlinks(machine, objects, map);
}
