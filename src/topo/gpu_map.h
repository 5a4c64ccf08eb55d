/* A node's GPUs as hwloc sees them: where each lies, and what joins each pair. It is plain data, so
 * one rank can discover it for all. Whether a pair has peer access is the driver's to say. */
#ifndef ALLFOLD_TOPO_GPU_MAP_H
#define ALLFOLD_TOPO_GPU_MAP_H

#include <stdint.h>

enum { GPU_MAP_MOST_GPUS = 32, GPU_MAP_UNKNOWN = -1 };

/* Ordinals differ by rank; these do not. */
struct gpu_name {
    uint8_t uuid[16]; /* all 0 if unknown */
    uint32_t pci_domain;
    uint8_t pci_bus;
    uint8_t pci_device;
};

/* From the farthest to the nearest. */
enum link_class {
    LINK_UNKNOWN,
    LINK_ACROSS_PACKAGES,
    LINK_HOST_BRIDGE,
    LINK_PCI_SWITCH,
    LINK_NVLINK,
    LINK_SAME_GPU
};

/* Bandwidths are in MB/s each way, and 0 if unknown. */
struct gpu_link {
    uint32_t class; /* enum link_class */
    uint32_t bandwidth;
};

struct gpu_place {
    struct gpu_name name;
    int32_t numa_node;       /* the system's number for the nearest, or GPU_MAP_UNKNOWN */
    uint32_t host_bandwidth; /* of the narrowest link on the way to the host */
};

struct gpu_map {
    int32_t count;
    struct gpu_place gpus[GPU_MAP_MOST_GPUS];
    struct gpu_link links[GPU_MAP_MOST_GPUS][GPU_MAP_MOST_GPUS];
};

/* The GPU's index in the map, or GPU_MAP_UNKNOWN. */
int gpu_map_find(const struct gpu_map *map, const struct gpu_name *name);

#endif
