#include "tests/fake_cuda/device.h"
#include "tests/fake_cuda/call.h"
#include "tests/machines/cards.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int devices;
static bool under_mps;
static int card_of_device[MOST_DEVICES];
static int bus_of_card[MOST_DEVICES];

int device_count(void)
{
    return devices;
}

bool device_is_under_mps(void)
{
    return under_mps;
}

int device_card(CUdevice device)
{
    return card_of_device[device];
}

CUdevice device_of_card(int card)
{
    for (int i = 0; i < devices; i++)
        if (card_of_device[i] == card)
            return i;
    return -1;
}

static int count_cards(void)
{
    const char *text = getenv("FAKE_CUDA_DEVICES");
    if (!text)
        return 1;
    char *end = NULL;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < 0 || value > MOST_DEVICES)
        die("FAKE_CUDA_DEVICES is '%s', not a number from 0 to %d", text, MOST_DEVICES);
    return (int)value;
}

static void find_buses(void)
{
    const char *list = getenv("FAKE_CUDA_PCI_BUSES");
    for (int card = 0; card < MOST_DEVICES; card++) {
        bus_of_card[card] = card_bus(card);
        if (!list)
            continue;
        char *end = NULL;
        long bus = strtol(list, &end, 16);
        if (end == list || (*end && *end != ',') || bus < 0 || bus > 0xff)
            die("FAKE_CUDA_PCI_BUSES has '%s', not a hexadecimal number from 0 to ff", list);
        bus_of_card[card] = (int)bus;
        list = *end ? end + 1 : NULL;
    }
}

/* An entry is a number, or the start of exactly one UUID. -1 if it is neither. */
static int card_named(const char *entry, size_t length, int cards)
{
    char *end = NULL;
    long number = strtol(entry, &end, 10);
    if (end != entry)
        return number >= 0 && number < cards ? (int)number : -1;
    int found = -1;
    for (int card = 0; card < cards && length > strlen("GPU-"); card++) {
        char uuid[CARD_UUID_TEXT_BYTES];
        card_uuid_text(card, uuid);
        if (strncmp(entry, uuid, length) != 0)
            continue;
        if (found >= 0)
            return -1;
        found = card;
    }
    return found;
}

void devices_find(void)
{
    int cards = count_cards();
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    under_mps = getenv("FAKE_CUDA_MPS") != NULL;
    find_buses();
    for (int card = 0; !visible && card < cards; card++)
        card_of_device[devices++] = card;
    /* The list ends at its first bad entry. */
    while (visible) {
        size_t length = strcspn(visible, ",");
        int card = card_named(visible, length, cards);
        if (card < 0 || device_of_card(card) >= 0)
            break;
        card_of_device[devices++] = card;
        visible = visible[length] ? visible + length + 1 : NULL;
    }
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEEDS_INIT);
    *count = devices;
    return CUDA_SUCCESS;
}

#define ENTER_DEVICE(device)                 \
    ENTER(NEEDS_INIT);                       \
    if ((device) < 0 || (device) >= devices) \
    return CUDA_ERROR_INVALID_DEVICE

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER_DEVICE(dev);
    snprintf(name, (size_t)len, "Stand-in GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    ENTER_DEVICE(dev);
    card_uuid(device_card(dev), uuid->bytes);
    return CUDA_SUCCESS;
}

#define ATTRIBUTE_MPS_ENABLED ((CUdevice_attribute)133) /* older headers lack it */

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER_DEVICE(dev);
    const struct {
        CUdevice_attribute attribute;
        int value;
    } known[] = {{CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
                 {CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 1},
                 {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
                 {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
                 {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
                 {ATTRIBUTE_MPS_ENABLED, device_is_under_mps()},
                 {CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 0},
                 {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, bus_of_card[device_card(dev)]},
                 {CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 0}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (known[i].attribute == attrib) {
            *pi = known[i].value;
            return CUDA_SUCCESS;
        }
    }
    die("the stand-in lacks device attribute %d", attrib);
}
