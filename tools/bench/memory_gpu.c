#include "config.h"

#include "tools/bench/job.h"
#include "tools/bench/memory.h"

#ifndef HAVE_CUDA

const struct memory *memory_gpu(enum memory_kind kind)
{
    job_fail("--memory %s: this build has no CUDA support", memory_name(kind));
}

#else

#include "tools/bench/driver.h"
#include "tools/bench/rewrite.h"
#include "tools/bench/stream.h"
#include "tools/bind/visible.h"

enum { TABLE_ELEMENTS = PATTERN_PERIOD * MEMORY_SHIFT_STEP, BLOCK_THREADS = 256 };

static enum memory_kind buffer_kind;
static CUdevice device;
static CUfunction kernel;
static CUdeviceptr table; /* the pattern, repeated until it ends on a whole word */
static size_t element_size;

static size_t whole_words(size_t bytes)
{
    return (bytes + REWRITE_WORD - 1) / REWRITE_WORD;
}

static CUmemAllocationProp vmm_properties(void)
{
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                 .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
}

static size_t vmm_size(size_t bytes)
{
    CUmemAllocationProp properties = vmm_properties();
    size_t unit = 0;
    CALL(cuMemGetAllocationGranularity, &unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    return (bytes + unit - 1) / unit * unit;
}

/* Like PyTorch's expandable segments: in pieces, which can be exported. */
static CUdeviceptr vmm_allocate(size_t size)
{
    CUmemAllocationProp properties = vmm_properties();
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle = 0;
    CUdeviceptr data = 0;
    CALL(cuMemAddressReserve, &data, size, 0, 0, 0);
    const size_t most = vmm_size((size_t)20 << 20);
    for (size_t offset = 0; offset < size; offset += most) {
        const size_t piece = size - offset < most ? size - offset : most;
        CALL(cuMemCreate, &handle, piece, &properties, 0);
        CALL(cuMemMap, data + offset, piece, 0, handle, 0);
        CALL(cuMemRelease, handle);
    }
    CALL(cuMemSetAccess, data, size, &access, 1);
    return data;
}

static void *allocate(size_t bytes)
{
    CUdeviceptr data = 0;
    size_t size = whole_words(bytes) * REWRITE_WORD;
    if (buffer_kind == MEMORY_POOL) {
        CALL(cuMemAllocAsync, &data, size, CU_STREAM_LEGACY);
        CALL(cuStreamSynchronize, NULL);
    } else if (buffer_kind == MEMORY_VMM) {
        data = vmm_allocate(vmm_size(size));
    } else if (buffer_kind == MEMORY_MANAGED) {
        CALL(cuMemAllocManaged, &data, size, CU_MEM_ATTACH_GLOBAL);
    } else {
        CALL(cuMemAlloc, &data, size);
    }
    return (void *)data;
}

static void release(void *data, size_t bytes)
{
    if (buffer_kind == MEMORY_POOL) {
        CALL(cuMemFreeAsync, (CUdeviceptr)data, CU_STREAM_LEGACY);
        CALL(cuStreamSynchronize, NULL);
    } else if (buffer_kind == MEMORY_VMM) {
        CALL(cuMemUnmap, (CUdeviceptr)data, vmm_size(bytes));
        CALL(cuMemAddressFree, (CUdeviceptr)data, vmm_size(bytes));
    } else {
        CALL(cuMemFree, (CUdeviceptr)data);
    }
}

static void read_back(void *host, const void *from, size_t bytes)
{
    CALL(cuMemcpyDtoH, host, (CUdeviceptr)from, bytes);
}

static void write_from_host(void *to, const void *host, size_t bytes)
{
    CALL(cuMemcpyHtoD, (CUdeviceptr)to, host, bytes);
}

static void copy(void *to, const void *from, size_t bytes)
{
    CALL(cuMemcpyDtoDAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, NULL);
    CALL(cuStreamSynchronize, NULL);
}

static void *pinned(size_t bytes)
{
    static void *area;
    static size_t capacity;
    if (bytes > capacity) {
        if (area)
            CALL(cuMemFreeHost, area);
        CALL(cuMemHostAlloc, &area, bytes, 0);
        capacity = bytes;
    }
    return area;
}

static void use_pattern(const struct pattern *pattern)
{
    static unsigned char repeated[TABLE_ELEMENTS * PATTERN_LARGEST_ELEMENT];
    element_size = pattern->element_size;
    pattern_write(pattern, 0, TABLE_ELEMENTS, repeated);
    CALL(cuMemcpyHtoD, table, repeated, TABLE_ELEMENTS * element_size);
    CALL(cuStreamSynchronize, NULL);
}

static void rewrite(size_t shift, size_t count, void *data)
{
    struct rewrite_args args = {.data = (uintptr_t)data,
                                .words = whole_words(count * element_size),
                                .table = table,
                                .period = whole_words(TABLE_ELEMENTS * element_size),
                                .shift = whole_words(shift * element_size)};
    void *arguments[] = {&args};
    unsigned blocks = (unsigned)((args.words + BLOCK_THREADS - 1) / BLOCK_THREADS);
    CALL(cuLaunchKernel, kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, NULL, arguments, NULL);
    CALL(cuStreamSynchronize, NULL);
}

/* By address, since allfold-run --bind-gpu gives each rank its own order of ordinals. */
static int ordinal_for(const struct visible *visible, int node_rank)
{
    for (size_t ordinal = 0; ordinal < visible->count; ordinal++) {
        size_t before = 0;
        for (size_t other = 0; other < visible->count; other++)
            before += visible_compare(&visible->gpus[other], &visible->gpus[ordinal]) < 0;
        if (before == (size_t)node_rank % visible->count)
            return (int)ordinal;
    }
    return 0;
}

const struct memory *memory_gpu(enum memory_kind kind)
{
    static struct visible visible;
    static struct memory gpu = {.allocate = allocate,
                                .release = release,
                                .use_pattern = use_pattern,
                                .rewrite = rewrite,
                                .copy = copy,
                                .read = read_back,
                                .write = write_from_host,
                                .pinned = pinned,
                                .stream = stream_gpu};
    CUcontext context = NULL;
    buffer_kind = kind;
    gpu.name = memory_name(kind);
    gpu.migrates = kind == MEMORY_MANAGED;
    driver_load(gpu.name);
    struct message problem = {0};
    visible_list(&visible, &problem);
    if (visible.count == 0)
        job_fail("--memory %s: %.*s", gpu.name, (int)problem.length, problem.text);
    const int ordinal = ordinal_for(&visible, job_launcher_rank());
    gpu.devices = (int)visible.count;
    gpu.card = visible.gpus[ordinal].name;
    CALL(cuDeviceGet, &device, ordinal);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    kernel = driver_kernel("bench_rewrite");
    /* An allocation this large shares its block with no buffer, so freeing those frees theirs. */
    CALL(cuMemAlloc, &table, (size_t)2 << 20);
    _Static_assert(TABLE_ELEMENTS * PATTERN_LARGEST_ELEMENT <= 2 << 20, "the table must fit");
    return &gpu;
}

#endif
