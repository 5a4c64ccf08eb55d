#include "src/plan/gpu_plan.h"

#include "src/plan/thresholds.h"

#include <string.h>

/* Without NVSwitch, the driver gives a GPU no more peers. */
enum { MOST_PEERS = 8 };

bool gpu_plan_same_card(const struct gpu_name *a, const struct gpu_name *b)
{
    return memcmp(a->uuid, b->uuid, sizeof(a->uuid)) == 0 && a->pci_domain == b->pci_domain &&
           a->pci_bus == b->pci_bus && a->pci_device == b->pci_device;
}

bool gpu_plan_same_id(const struct gpu_id *a, const struct gpu_id *b)
{
    return a->part == b->part && gpu_plan_same_card(&a->card, &b->card);
}

struct gpu_id gpu_plan_id(const struct gpu_name *card, uint64_t split, int node_rank)
{
    return (struct gpu_id){*card, split > 1 ? (uint32_t)((uint64_t)node_rank % split) : 0};
}

int gpu_plan_add_rank(struct gpu_layout *layout, const struct gpu_id *id, int rank)
{
    for (int gpu = 0; gpu < layout->count; gpu++)
        if (gpu_plan_same_id(&layout->ids[gpu], id))
            return gpu;
    if (layout->count == GPU_PLAN_MOST_GPUS)
        return GPU_PLAN_FULL;
    layout->ids[layout->count] = *id;
    layout->first_ranks[layout->count] = rank;
    return layout->count++;
}

int gpu_plan_cards(const struct gpu_layout *layout)
{
    int cards = 0;
    for (int gpu = 0; gpu < layout->count; gpu++) {
        int first = 0;
        while (!gpu_plan_same_card(&layout->ids[first].card, &layout->ids[gpu].card))
            first++;
        cards += first == gpu;
    }
    return cards;
}

/* hwloc sees NVLink only with its NVML plugin, which Debian's and conda-forge's builds lack. So the
 * driver's word for it is enough. */
static enum link_class class_of(const struct gpu_map *map, const struct gpu_name *own,
                                const struct gpu_name *peer, enum peer_access access)
{
    if (access == PEER_NVLINK)
        return LINK_NVLINK;
    int from = gpu_map_find(map, own);
    int to = gpu_map_find(map, peer);
    if (from == GPU_MAP_UNKNOWN || to == GPU_MAP_UNKNOWN)
        return LINK_UNKNOWN;
    return (enum link_class)map->links[from][to].class;
}

/* Through a host bridge, ACS or an IOMMU can make an access hang or fault, which no test survives.
 * NCCL's default level, PXB, draws the line at the same place. */
static bool is_allowed(const struct settings *settings, enum link_class class)
{
    static const enum link_class farthest[] = {LINK_PCI_SWITCH, LINK_HOST_BRIDGE, LINK_UNKNOWN};
    return class >= farthest[settings->gpu_peer_level];
}

struct gpu_verdict gpu_plan_links(const struct settings *settings, const struct gpu_map *map,
                                  const struct gpu_layout *layout, int own,
                                  const enum peer_access *access)
{
    struct gpu_verdict verdict = {.obstacle = REASON_NONE};
    const struct gpu_name *card = &layout->ids[own].card;
    bool many = gpu_plan_cards(layout) - 1 > MOST_PEERS;
    for (int gpu = 0; gpu < layout->count; gpu++) {
        const struct gpu_name *peer = &layout->ids[gpu].card;
        if (gpu_plan_same_card(card, peer))
            continue;
        enum link_class class = class_of(map, card, peer, access[gpu]);
        enum reason obstacle = REASON_NONE;
        if (access[gpu] == PEER_NONE)
            obstacle = REASON_NO_PEER_ACCESS;
        else if (access[gpu] == PEER_PCI && class < LINK_NVLINK && many)
            obstacle = REASON_MANY_PEERS;
        else if (!is_allowed(settings, class))
            obstacle = REASON_FAR_LINK;
        else /* Some processors forward a device's reads far below the PCI links' speed. */
            verdict.timed[gpu] = class < LINK_PCI_SWITCH;
        verdict.obstacle = reason_later(verdict.obstacle, obstacle);
    }
    return verdict;
}

int gpu_plan_slices(const struct settings *settings, int gpus, size_t bytes)
{
    if (bytes < settings->gpu_sliced_from)
        return 1;
    return (int)size_max(size_min((size_t)gpus, bytes / GPU_LEAST_SLICE), 1);
}

struct range gpu_plan_slice(enum fold_type type, size_t count, int slices, int index)
{
    size_t unit = SLICE_UNIT / fold_traits(type)->size;
    size_t units = count / unit;
    size_t first = units * (size_t)index / (size_t)slices * unit;
    size_t end = index == slices - 1 ? count : units * ((size_t)index + 1) / (size_t)slices * unit;
    return (struct range){first, end - first};
}

struct kernel_shape gpu_plan_shape(const struct settings *settings, size_t bytes,
                                   uint32_t multiprocessors)
{
    return kernel_shape_from(bytes, (uint32_t)settings->gpu_threads, settings->gpu_bytes_per_thread,
                             multiprocessors * settings->gpu_blocks_per_sm,
                             (uint32_t)settings->gpu_most_blocks);
}

struct kernel_shape gpu_plan_push_shape(enum fold_type type, size_t count, int ranks_on_card,
                                        uint32_t multiprocessors)
{
    const size_t size = fold_traits(type)->size;
    const size_t threads =
        size_round_up(size_divide_up(count * size, size_max(size, sizeof(uint32_t))), WARP_THREADS);
    const size_t room = multiprocessors / 2 / size_max((size_t)ranks_on_card - 1, 1);
    return (struct kernel_shape){
        (uint32_t)size_min(size_divide_up(threads, KERNEL_PUSH_MAX_THREADS), size_max(room, 1)),
        (uint32_t)size_min(threads, KERNEL_PUSH_MAX_THREADS)};
}
