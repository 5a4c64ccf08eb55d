/* Reads a node's GPUs and their links out of hwloc's tree. */
#include "src/topo/hardware.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { VENDOR_NVIDIA = 0x10de, CLASS_DISPLAY = 0x03 };

/* NVML's form: "GPU-", then 32 hexadecimal digits with hyphens among them. */
static bool read_uuid(hwloc_obj_t os_device, struct gpu_name *name)
{
    const char *text = hwloc_obj_get_info_by_name(os_device, "NVIDIAUUID");
    if (text == NULL || strncmp(text, "GPU-", 4) != 0)
        return false;
    uint8_t uuid[sizeof(name->uuid)];
    text += 4;
    for (size_t i = 0; i < sizeof(uuid); i++, text += 2) {
        text += *text == '-';
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return false;
        uuid[i] = (uint8_t)strtoul((const char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    memcpy(name->uuid, uuid, sizeof(uuid));
    return true;
}

static bool name_pci_device(hwloc_obj_t device, struct gpu_name *name)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    *name =
        (struct gpu_name){.pci_domain = pci->domain, .pci_bus = pci->bus, .pci_device = pci->dev};
    for (hwloc_obj_t child = device->io_first_child; child != NULL; child = child->next_sibling)
        if (read_uuid(child, name))
            return true;
    return pci->vendor_id == VENDOR_NVIDIA && pci->class_id >> 8 == CLASS_DISPLAY;
}

static int32_t nearest_numa_node(hwloc_topology_t machine, hwloc_obj_t gpu)
{
    hwloc_obj_t home = hwloc_get_non_io_ancestor_obj(machine, gpu);
    if (hwloc_bitmap_weight(home->nodeset) > 1 && !gpu_links_share_package(machine, gpu, gpu))
        return GPU_MAP_UNKNOWN;
    /* Ordinary memory has lower numbers than HBM, CXL or a GPU's own. */
    int node = hwloc_bitmap_first(home->nodeset);
    return node >= 0 ? node : GPU_MAP_UNKNOWN;
}

static void add(hwloc_topology_t machine, hwloc_obj_t gpu, const struct gpu_name *name,
                struct gpu_map *map, hwloc_obj_t *objects)
{
    /* A card's virtual functions share its name. */
    if (map->count == GPU_MAP_MOST_GPUS || gpu_map_find(map, name) != GPU_MAP_UNKNOWN)
        return;
    objects[map->count] = gpu;
    map->gpus[map->count++] =
        (struct gpu_place){.name = *name, .numa_node = nearest_numa_node(machine, gpu)};
}

void gpu_survey(hwloc_topology_t machine, struct gpu_map *map,
                hwloc_obj_t objects[GPU_MAP_MOST_GPUS])
{
    memset(map, 0, sizeof(*map));
    for (hwloc_obj_t device = hwloc_get_next_pcidev(machine, NULL); device != NULL;
         device = device->next_cousin) {
        struct gpu_name name;
        if (name_pci_device(device, &name))
            add(machine, device, &name, map, objects);
    }
    /* A sandbox may hide the PCI tree and still let NVML answer. */
    for (hwloc_obj_t device = hwloc_get_next_osdev(machine, NULL); device != NULL;
         device = device->next_cousin) {
        struct gpu_name name = {0};
        if (read_uuid(device, &name))
            add(machine, device, &name, map, objects);
    }
    gpu_links_describe(machine, objects, map);
}
