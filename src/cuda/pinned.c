/* Host memory that kernels and streams can reach at its own address, near the context's GPU. */
#include "src/cuda/context.h"
#include "src/cuda/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Spares most small machines the GPU map. The kernel lists its nodes as "0", "0-1" or "0,8". */
static bool may_have_several_numa_nodes(void)
{
    if (getenv("HWLOC_XMLFILE") != NULL)
        return true;
    char nodes[16] = "";
    FILE *file = fopen("/sys/devices/system/node/has_memory", "re");
    if (file == NULL)
        return false;
    bool several = fgets(nodes, sizeof(nodes), file) != NULL && strpbrk(nodes, ",-") != NULL;
    (void)fclose(file);
    return several;
}

static int numa_node_of(const struct gpu_context *context)
{
    if (!may_have_several_numa_nodes())
        return GPU_MAP_UNKNOWN;
    const struct gpu_map *map = runtime_gpu_map(context->gpu->runtime);
    int gpu = gpu_map_find(map, &context->card);
    return gpu == GPU_MAP_UNKNOWN ? GPU_MAP_UNKNOWN : map->gpus[gpu].numa_node;
}

static void *register_on(int numa_node, size_t bytes)
{
    bytes = size_round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* After a fork, a write would move this process off the pages that the GPU knows. */
    (void)madvise(memory, bytes, MADV_DONTFORK);
    topology_prefer_numa_node(memory, bytes, numa_node);
    memset(memory, 0, bytes);
    CUdeviceptr address = 0;
    bool registered = driver.cuMemHostRegister(memory, bytes,
                                               CU_MEMHOSTREGISTER_PORTABLE |
                                                   CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS;
    if (registered && driver.cuMemHostGetDevicePointer(&address, memory, 0) == CUDA_SUCCESS &&
        address == (uintptr_t)memory)
        return memory;
    pinned_free(memory, bytes, true, registered);
    return NULL;
}

void *pinned_allocate(const struct gpu_context *context, size_t bytes, bool *registered)
{
    int numa_node = numa_node_of(context);
    void *memory = numa_node == GPU_MAP_UNKNOWN ? NULL : register_on(numa_node, bytes);
    *registered = memory != NULL;
    if (!*registered &&
        driver.cuMemHostAlloc(&memory, bytes,
                              CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP) != CUDA_SUCCESS)
        return NULL;
    return memory;
}

void pinned_free(void *memory, size_t bytes, bool registered, bool alive)
{
    if (alive)
        (registered ? driver.cuMemHostUnregister : driver.cuMemFreeHost)(memory);
    if (registered)
        munmap(memory, bytes);
}
