#include "src/topo/gpu_map.h"

#include <stdbool.h>
#include <string.h>

static bool same_uuid(const struct gpu_name *a, const struct gpu_name *b)
{
    static const uint8_t unknown[sizeof(a->uuid)];
    return memcmp(a->uuid, b->uuid, sizeof(a->uuid)) == 0 &&
           memcmp(a->uuid, unknown, sizeof(unknown)) != 0;
}

/* 0000:00:00 is the host bridge's address, so in a name it means that there is none. */
static bool same_address(const struct gpu_name *a, const struct gpu_name *b)
{
    return a->pci_domain == b->pci_domain && a->pci_bus == b->pci_bus &&
           a->pci_device == b->pci_device && (a->pci_domain | a->pci_bus | a->pci_device) != 0;
}

/* The address counts even where the UUIDs differ: a MIG instance has its own, and a cluster's
 * topology file holds those of one node. */
int gpu_map_find(const struct gpu_map *map, const struct gpu_name *name)
{
    for (int gpu = 0; gpu < map->count; gpu++)
        if (same_uuid(&map->gpus[gpu].name, name))
            return gpu;
    for (int gpu = 0; gpu < map->count; gpu++)
        if (same_address(&map->gpus[gpu].name, name))
            return gpu;
    return GPU_MAP_UNKNOWN;
}
