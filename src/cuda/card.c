#include "src/cuda/card.h"

#include <string.h>

int card_attribute(CUdevice device, CUdevice_attribute name)
{
    int value = 0;
    return driver.cuDeviceGetAttribute(&value, name, device) == CUDA_SUCCESS ? value : 0;
}

struct gpu_name card_name(CUdevice device)
{
    struct gpu_name name = {
        .pci_domain = (uint32_t)card_attribute(device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
        .pci_bus = (uint8_t)card_attribute(device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
        .pci_device = (uint8_t)card_attribute(device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)};
    CUuuid uuid;
    if (driver.cuDeviceGetUuid(&uuid, device) == CUDA_SUCCESS)
        memcpy(name.uuid, uuid.bytes, sizeof(name.uuid));
    return name;
}

/* The driver does not name the kind of link, but PCI does not carry all of CUDA's atomics. */
static enum peer_access ask(CUdevice own, CUdevice peer)
{
    int access = 0;
    int atomics = 0;
    if (driver.cuDeviceCanAccessPeer(&access, own, peer) != CUDA_SUCCESS)
        return PEER_HIDDEN;
    if (!access)
        return PEER_NONE;
    if (driver.cuDeviceGetP2PAttribute(&atomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
                                       own, peer) != CUDA_SUCCESS)
        return PEER_HIDDEN;
    return atomics ? PEER_NVLINK : PEER_PCI;
}

static void ask_of_visible(CUdevice own, const struct gpu_layout *layout, enum peer_access *access)
{
    int visible = 0;
    if (driver.cuDeviceGetCount(&visible) != CUDA_SUCCESS)
        return;
    for (int ordinal = 0; ordinal < visible; ordinal++) {
        CUdevice peer = 0;
        if (driver.cuDeviceGet(&peer, ordinal) != CUDA_SUCCESS || peer == own)
            continue;
        const struct gpu_name name = card_name(peer);
        for (int gpu = 0; gpu < layout->count; gpu++)
            if (gpu_plan_same_card(&layout->ids[gpu].card, &name))
                access[gpu] = ask(own, peer);
    }
}

void card_ask_of_peers(CUdevice own, const struct gpu_layout *layout, enum peer_access *access)
{
    for (int gpu = 0; gpu < layout->count; gpu++)
        access[gpu] = PEER_HIDDEN;
    ask_of_visible(own, layout, access);
    const struct gpu_name name = card_name(own);
    for (int gpu = 0; gpu < layout->count; gpu++)
        if (access[gpu] == PEER_HIDDEN && !gpu_plan_same_card(&layout->ids[gpu].card, &name))
            access[gpu] = nvml_peer_access(&name, &layout->ids[gpu].card);
}
