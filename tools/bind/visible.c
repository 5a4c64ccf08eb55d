#include "tools/bind/visible.h"

#include "config.h"
#include "src/base/sizes.h"

#include <string.h>

#ifdef HAVE_CUDA
#include "src/cuda/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(X)        \
    X(cuDeviceGet)          \
    X(cuDeviceGetAttribute) \
    X(cuDeviceGetCount)     \
    X(cuDeviceGetUuid)      \
    X(cuGetErrorName)       \
    X(cuInit)

static struct {
    FUNCTIONS(DRIVER_FIELD)
} cuda;

static bool bind_function(void *library, const char *name, void *field)
{
    void *function = dlsym(library, name);
    memcpy(field, (const void *)&function, sizeof(function));
    return function != NULL;
}

#define BIND(name) &&bind_function(library, DRIVER_NAME(name), (void *)&cuda.name)

static bool load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    return library != NULL FUNCTIONS(BIND);
}

/* A MIG instance keeps the name that it is listed by: the driver may give its card's UUID. */
static bool copy_mig_entry(int ordinal, struct visible_gpu *gpu)
{
    const char *entry = getenv("CUDA_VISIBLE_DEVICES");
    for (; entry != NULL && ordinal > 0; ordinal--) {
        entry = strchr(entry, ',');
        entry = entry != NULL ? entry + 1 : NULL;
    }
    if (entry == NULL || strncmp(entry, "MIG-", 4) != 0)
        return false;
    (void)snprintf(gpu->entry, sizeof(gpu->entry), "%.*s", (int)strcspn(entry, ","), entry);
    return true;
}

static void write_entry(int ordinal, struct visible_gpu *gpu)
{
    if (copy_mig_entry(ordinal, gpu))
        return;
    char *end = stpcpy(gpu->entry, "GPU");
    for (size_t i = 0; i < sizeof(gpu->name.uuid); i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += snprintf(end, sizeof("-ff"), "%s%02x", starts_group ? "-" : "", gpu->name.uuid[i]);
    }
}

static CUresult describe(int ordinal, struct visible_gpu *gpu)
{
    static const CUdevice_attribute parts[] = {CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
                                               CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
                                               CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID};
    int address[3] = {0};
    CUdevice device = 0;
    CUuuid uuid = {0};
    CUresult result = cuda.cuDeviceGet(&device, ordinal);
    if (result == CUDA_SUCCESS)
        result = cuda.cuDeviceGetUuid(&uuid, device);
    for (size_t i = 0; i < 3 && result == CUDA_SUCCESS; i++)
        result = cuda.cuDeviceGetAttribute(&address[i], parts[i], device);
    gpu->name = (struct gpu_name){.pci_domain = (uint32_t)address[0],
                                  .pci_bus = (uint8_t)address[1],
                                  .pci_device = (uint8_t)address[2]};
    memcpy(gpu->name.uuid, uuid.bytes, sizeof(gpu->name.uuid));
    write_entry(ordinal, gpu);
    return result;
}

static CUresult ask_driver(struct visible *visible)
{
    int count = 0;
    CUresult result = cuda.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = cuda.cuDeviceGetCount(&count);
    if (count > VISIBLE_MOST_GPUS)
        return CUDA_ERROR_NOT_SUPPORTED;
    for (int i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = describe(i, &visible->gpus[i]);
    if (result == CUDA_SUCCESS)
        visible->count = (size_t)count;
    return result;
}

void visible_list(struct visible *visible, struct message *problem)
{
    *visible = (struct visible){0};
    if (!load_driver()) {
        message_add(problem, "there is no usable CUDA driver (%s)", dlerror());
        return;
    }
    CUresult result = ask_driver(visible);
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    visible->driver_failed = result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE;
    if (visible->driver_failed) {
        const char *name = NULL;
        cuda.cuGetErrorName(result, &name);
        message_add(problem, "the CUDA driver cannot list the GPUs (%s)",
                    name != NULL ? name : "an unknown error");
    } else if (visible->count == 0) {
        message_add(problem, "there is no GPU");
        if (list != NULL)
            message_add(problem, " in CUDA_VISIBLE_DEVICES='%s'", list);
    }
}

#else

void visible_list(struct visible *visible, struct message *problem)
{
    *visible = (struct visible){0};
    message_add(problem, "Allfold was built without CUDA");
}

#endif

int visible_compare(const void *first, const void *second)
{
    const struct visible_gpu *a = first;
    const struct visible_gpu *b = second;
    const uint32_t keys[][2] = {{a->place, b->place},
                                {a->name.pci_domain, b->name.pci_domain},
                                {a->name.pci_bus, b->name.pci_bus},
                                {a->name.pci_device, b->name.pci_device}};
    for (size_t i = 0; i < LENGTH_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return strncmp(a->entry, b->entry, sizeof(a->entry));
}
