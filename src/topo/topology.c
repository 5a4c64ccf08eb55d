#include "src/topo/topology.h"

#include "src/base/sizes.h"
#include "src/topo/hardware.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint32_t count_of(hwloc_topology_t machine, hwloc_obj_type_t type)
{
    int count = hwloc_get_nbobjs_by_type(machine, type);
    return count > 0 ? (uint32_t)count : 1;
}

static uint64_t cache_bytes(hwloc_topology_t machine, hwloc_obj_type_t level)
{
    hwloc_obj_t cache = hwloc_get_obj_by_type(machine, level, 0);
    return cache == NULL ? 0 : cache->attr->cache.size;
}

static void describe(hwloc_topology_t machine, struct topology *topology)
{
    topology->cores = count_of(machine, HWLOC_OBJ_CORE);
    topology->numa_nodes = count_of(machine, HWLOC_OBJ_NUMANODE);
    topology->packages = count_of(machine, HWLOC_OBJ_PACKAGE);
    if (cache_bytes(machine, HWLOC_OBJ_L2CACHE) > 0)
        topology->private_cache = cache_bytes(machine, HWLOC_OBJ_L2CACHE);
    hwloc_obj_type_t last =
        cache_bytes(machine, HWLOC_OBJ_L3CACHE) > 0 ? HWLOC_OBJ_L3CACHE : HWLOC_OBJ_L2CACHE;
    if (cache_bytes(machine, last) > 0) {
        topology->shared_cache = cache_bytes(machine, last);
        topology->shared_caches = count_of(machine, last);
    }
}

bool topology_discover(struct topology *topology, struct gpu_map *gpus)
{
    *topology = (struct topology){512 * KIB, 16 * MIB, 1, 1, 1, 1};
    if (gpus != NULL)
        gpus->count = 0;
    struct message problem;
    message_begin(&problem);
    hwloc_topology_t machine =
        hardware_load(gpus != NULL ? HARDWARE_DEVICES : HARDWARE_CORES, &problem);
    if (machine == NULL) {
        message_add(&problem, "; planning without a topology");
        message_send(&problem);
        return false;
    }
    if (gpus != NULL) {
        hwloc_obj_t objects[GPU_MAP_MOST_GPUS];
        gpu_survey(machine, gpus, objects);
        hardware_keep_allowed(machine);
    }
    describe(machine, topology);
    hwloc_topology_destroy(machine);
    return true;
}

void topology_prefer_numa_node(void *start, size_t bytes, int numa_node)
{
    enum { MOST_NODES = 1024, WORD_BITS = CHAR_BIT * sizeof(unsigned long) };
    if (numa_node < 0 || numa_node >= MOST_NODES)
        return;
    unsigned long nodes[MOST_NODES / WORD_BITS] = {0};
    nodes[numa_node / WORD_BITS] = 1UL << numa_node % WORD_BITS;
    /* The kernel reads one bit fewer than it is told. */
    (void)syscall(SYS_mbind, start, bytes, (long)MPOL_PREFERRED, nodes, MOST_NODES + 1UL, 0UL);
}
