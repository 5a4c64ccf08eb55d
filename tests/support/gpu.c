#include "config.h"

#include "tests/support/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn static void give_up(const char *reason)
{
    fprintf(stderr, "test memory: %s\n", reason);
    exit(EXIT_FAILURE);
}

#ifdef HAVE_CUDA

#include "tests/support/gpu_driver.h"

#include <unistd.h>

static bool find_device(int ordinal, CUdevice *device)
{
    return test_driver_load() && cuda.cuInit(0) == CUDA_SUCCESS &&
           cuda.cuDeviceGet(device, ordinal) == CUDA_SUCCESS;
}

static void enter_primary_context(CUdevice device)
{
    CUcontext context = NULL;
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
}

bool test_gpu_start(int device)
{
    CUdevice found = 0;
    if (!find_device(device, &found))
        return false;
    enter_primary_context(found);
    return true;
}

bool test_gpu_is_under_mps(void)
{
    enum { MPS_ENABLED = 133 }; /* older headers lack the attribute, and older drivers refuse it */
    CUdevice device = 0;
    int mps = 0;
    CUDA(cuCtxGetDevice(&device));
    cuda.cuDeviceGetAttribute(&mps, (CUdevice_attribute)MPS_ENABLED, device);
    return mps != 0;
}

void test_gpu_reset(void)
{
    CUdevice device = 0;
    CUDA(cuCtxGetDevice(&device));
    CUDA(cuDevicePrimaryCtxReset(device));
    enter_primary_context(device);
}

bool test_gpu_has_context(int device)
{
    CUdevice found = 0;
    unsigned flags = 0;
    int active = 0;
    if (find_device(device, &found))
        CUDA(cuDevicePrimaryCtxGetState(found, &flags, &active));
    return active != 0;
}

size_t test_gpu_free_bytes(void)
{
    size_t free_bytes = 0;
    size_t total = 0;
    CUDA(cuMemGetInfo(&free_bytes, &total));
    return free_bytes;
}

static void CUDA_CB take_a_while(void *unused)
{
    (void)unused;
    usleep(10000);
}

void test_gpu_copy_late(void *destination, const void *source, size_t bytes)
{
    CUDA(cuLaunchHostFunc(CU_STREAM_LEGACY, take_a_while, NULL));
    CUDA(cuMemcpyDtoDAsync((CUdeviceptr)destination, (CUdeviceptr)source, bytes, CU_STREAM_LEGACY));
}

static CUmemAllocationProp vmm_properties(enum test_memory kind)
{
    enum { LOCATION_HOST_NUMA = 3 }; /* headers before CUDA 12.2 lack it */
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    if (kind == TEST_SHARED_VMM)
        properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    if (kind == TEST_HOST_VMM)
        properties.location.type = (CUmemLocationType)LOCATION_HOST_NUMA;
    else
        CUDA(cuCtxGetDevice(&properties.location.id));
    return properties;
}

static size_t vmm_size(size_t bytes)
{
    CUmemAllocationProp properties = vmm_properties(TEST_VMM);
    size_t unit = 0;
    CUDA(cuMemGetAllocationGranularity(&unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    return bytes == 0 ? unit : (bytes + unit - 1) / unit * unit;
}

void test_vmm_map(enum test_memory kind, CUdeviceptr address, size_t bytes)
{
    CUmemAllocationProp properties = vmm_properties(kind);
    CUmemAccessDesc access = {vmm_properties(TEST_VMM).location,
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle = 0;
    CUDA(cuMemCreate(&handle, bytes, &properties, 0));
    CUDA(cuMemMap(address, bytes, 0, handle, 0));
    CUDA(cuMemRelease(handle));
    CUDA(cuMemSetAccess(address, bytes, &access, 1));
}

static bool is_vmm(enum test_memory kind)
{
    return kind == TEST_VMM || kind == TEST_HOST_VMM || kind == TEST_SHARED_VMM;
}

static CUdeviceptr vmm_allocate(enum test_memory kind, size_t size)
{
    const size_t piece = kind == TEST_SHARED_VMM ? vmm_size(1) : size;
    CUdeviceptr address = 0;
    CUDA(cuMemAddressReserve(&address, size, 0, 0, 0));
    for (size_t offset = 0; offset < size; offset += piece)
        test_vmm_map(kind, address + offset, piece);
    return address;
}

static void *driver_allocate(enum test_memory kind, size_t bytes)
{
    CUdeviceptr address = 0;
    if (kind == TEST_PINNED) {
        void *memory = NULL;
        CUDA(cuMemAllocHost(&memory, bytes));
        return memory;
    }
    if (kind == TEST_POOL) {
        CUDA(cuMemAllocAsync(&address, bytes, CU_STREAM_LEGACY));
        CUDA(cuCtxSynchronize());
    } else if (is_vmm(kind)) {
        address = vmm_allocate(kind, vmm_size(bytes));
    } else if (kind == TEST_MANAGED) {
        CUDA(cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
    } else {
        CUDA(cuMemAlloc(&address, bytes));
    }
    return (void *)address;
}

static void driver_free(enum test_memory kind, void *memory, size_t bytes)
{
    CUdeviceptr address = (CUdeviceptr)memory;
    if (kind == TEST_PINNED) {
        CUDA(cuMemFreeHost(memory));
    } else if (kind == TEST_POOL) {
        CUDA(cuMemFreeAsync(address, CU_STREAM_LEGACY));
        CUDA(cuCtxSynchronize());
    } else if (is_vmm(kind)) {
        CUDA(cuMemUnmap(address, vmm_size(bytes)));
        CUDA(cuMemAddressFree(address, vmm_size(bytes)));
    } else {
        CUDA(cuMemFree(address));
    }
}

/* Waits for no other stream than the default one, so that a read shows an unfinished result. */
static void driver_read(void *data, const void *memory, size_t bytes)
{
    CUDA(cuMemcpy((CUdeviceptr)data, (CUdeviceptr)memory, bytes));
}

static void driver_write(void *memory, const void *data, size_t bytes)
{
    CUDA(cuMemcpy((CUdeviceptr)memory, (CUdeviceptr)data, bytes));
    /* A copy from pageable memory may return once it is staged. */
    CUDA(cuStreamSynchronize(CU_STREAM_LEGACY));
}

#else

#define NO_CUDA give_up("built without CUDA")
#define driver_allocate(kind, bytes) (NO_CUDA, NULL)
#define driver_free(kind, memory, bytes) ((void)(bytes), NO_CUDA)
#define driver_read(data, memory, bytes) NO_CUDA
#define driver_write(memory, data, bytes) NO_CUDA

bool test_gpu_start(int device)
{
    (void)device;
    return false;
}

bool test_gpu_has_context(int device)
{
    (void)device;
    return false;
}

void test_gpu_reset(void)
{
    NO_CUDA;
}

size_t test_gpu_free_bytes(void)
{
    NO_CUDA;
}

void test_gpu_copy_late(void *destination, const void *source, size_t bytes)
{
    (void)destination, (void)source, (void)bytes;
    NO_CUDA;
}

#endif

void *test_memory_allocate(enum test_memory kind, size_t bytes)
{
    size_t size = bytes == 0 ? 1 : bytes;
    void *memory = kind == TEST_HOST ? malloc(size) : driver_allocate(kind, size);
    if (!memory)
        give_up("out of memory");
    return memory;
}

void test_memory_free(enum test_memory kind, void *memory, size_t bytes)
{
    if (kind == TEST_HOST)
        free(memory);
    else
        driver_free(kind, memory, bytes);
}

void test_memory_write(enum test_memory kind, void *memory, const void *data, size_t bytes)
{
    if (bytes == 0)
        return;
    if (kind == TEST_HOST || kind == TEST_PINNED)
        memcpy(memory, data, bytes);
    else
        driver_write(memory, data, bytes);
}

void test_memory_read(enum test_memory kind, void *data, const void *memory, size_t bytes)
{
    if (bytes == 0)
        return;
    if (kind == TEST_HOST || kind == TEST_PINNED)
        memcpy(data, memory, bytes);
    else
        driver_read(data, memory, bytes);
}
