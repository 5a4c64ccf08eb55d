#include "tools/info/machine.h"

#include "config.h"
#include "tools/bind/visible.h"

#include <stdlib.h>

#ifdef HAVE_CUDA
#include "src/cuda/card.h"

#include <dlfcn.h>
#include <stdio.h>

/* The library's table holds only what the library calls. */
#define EXTRA(library, name) ((__typeof__(name) *)dlsym(library, DRIVER_NAME(name)))

static void describe(void *library, const struct gpu_layout *all, int ordinal, struct card *card)
{
    CUdevice device = 0;
    char model[64] = "";
    int major = 0;
    int minor = 0;
    if (driver.cuDeviceGet(&device, ordinal) != CUDA_SUCCESS)
        return;
    if (EXTRA(library, cuDeviceGetName) != NULL)
        EXTRA(library, cuDeviceGetName)(model, sizeof(model) - 1, device);
    driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    snprintf(card->model, sizeof(card->model), "%s, sm_%d%d", model, major, minor);
    card_ask_of_peers(device, all, card->access);
}

static void ask_driver(const struct visible *visible, struct machine *machine)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library != NULL && EXTRA(library, cuDriverGetVersion) != NULL)
        EXTRA(library, cuDriverGetVersion)(&machine->driver_version);
    if (visible->count == 0)
        return;
    if (!driver_bind()) {
        message_add(&machine->no_cards, "Allfold needs the driver of CUDA 12 or later");
        return;
    }
    struct gpu_layout all = {.count = (int)size_min(visible->count, GPU_MAP_MOST_GPUS)};
    for (int i = 0; i < all.count; i++)
        machine->cards[i].name = all.ids[i].card = visible->gpus[i].name;
    for (int i = 0; i < all.count; i++)
        describe(library, &all, i, &machine->cards[i]);
    machine->card_count = all.count;
}
#endif

bool machine_survey(struct machine *machine)
{
    static struct visible visible;
    *machine = (struct machine){0};
    visible_list(&visible, &machine->no_cards);
#ifdef HAVE_CUDA
    ask_driver(&visible, machine);
#endif
    if (!topology_discover(&machine->topology, &machine->map))
        return false;
    const char *const variables[] = {"HWLOC_XMLFILE", "HWLOC_SYNTHETIC"}; /* the last one wins */
    for (size_t i = 0; i < LENGTH_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value != NULL && *value != '\0')
            machine->described_by = variables[i];
    }
    return true;
}
