#include "src/cuda/stream_set.h"

#include "src/cuda/context.h"
#include "src/cuda/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The bounce buffer, and behind it the signals and the gate's halves. */
#define SIGNALS_BYTES (STREAM_SET_SIGNALS * sizeof(uint32_t))
#define STREAM_SET_PINNED_BYTES (GPU_PIECE_BYTES + SIGNALS_BYTES + GATE_PINNED_BYTES)

/* The driver takes the highest that it has. Our blocks then get the next free multiprocessor. */
enum { HIGHEST_PRIORITY = -100 };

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

static void pinned_free(void *memory, size_t bytes, bool registered, bool alive)
{
    if (alive)
        (registered ? driver.cuMemHostUnregister : driver.cuMemFreeHost)(memory);
    if (registered)
        munmap(memory, bytes);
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

/* Host memory that kernels and streams can reach at its own address, near the context's GPU. */
static void *pinned_allocate(const struct gpu_context *context, size_t bytes, bool *registered)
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

/* They take GPU memory, which the program may have used up. */
static void make_streams(struct stream_set *stream_set)
{
    CUstream stream = NULL;
    CUstream follower = NULL;
    CUevent mark = NULL;
    stream_set->stream = CU_STREAM_LEGACY;
    if (driver.cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, HIGHEST_PRIORITY) !=
        CUDA_SUCCESS)
        return;
    if (driver.cuStreamCreate(&follower, CU_STREAM_DEFAULT) == CUDA_SUCCESS) {
        if (driver.cuEventCreate(&mark, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
            stream_set->stream = stream;
            stream_set->follower = follower;
            stream_set->mark = mark;
            return;
        }
        driver.cuStreamDestroy(follower);
    }
    driver.cuStreamDestroy(stream);
}

static struct stream_set *make_stream_set(const struct gpu_context *context, int index)
{
    const struct runtime *runtime = context->gpu->runtime;
    struct stream_set *stream_set = calloc(1, sizeof(*stream_set));
    if (stream_set == NULL)
        return NULL;
    stream_set->bounce = pinned_allocate(context, STREAM_SET_PINNED_BYTES, &stream_set->registered);
    stream_set->pinned = stream_set->bounce != NULL;
    if (stream_set->pinned) {
        stream_set->signals = (_Atomic uint32_t *)(stream_set->bounce + GPU_PIECE_BYTES);
        atomic_init(&stream_set->signals[SIGNAL_KERNEL_DONE], 0);
        stream_set->gate = gate_make(index, stream_set->bounce + GPU_PIECE_BYTES + SIGNALS_BYTES);
        return stream_set;
    }
    if (runtime->inputs.settings.report)
        message_say("no pinned memory on the node's rank %d: its GPU calls are slower",
                    runtime->node_rank);
    stream_set->bounce = aligned_alloc(CACHE_LINE, GPU_PIECE_BYTES);
    if (stream_set->bounce != NULL)
        return stream_set;
    free(stream_set);
    return NULL;
}

struct stream_set *stream_set_take(struct gpu_context *context)
{
    pthread_mutex_lock(&context->gpu->lock);
    struct stream_set *stream_set = context->idle_stream_sets;
    int index = context->stream_set_count;
    if (stream_set != NULL)
        context->idle_stream_sets = stream_set->next;
    else
        context->stream_set_count++;
    pthread_mutex_unlock(&context->gpu->lock);
    if (stream_set != NULL && stream_set_has_own(stream_set) &&
        !gate_is_stranded(&stream_set->gate))
        return stream_set;

    context_enter(context);
    if (stream_set == NULL)
        stream_set = make_stream_set(context, index);
    if (stream_set != NULL && stream_set_has_own(stream_set))
        gate_recover(stream_set);
    else if (stream_set != NULL)
        make_streams(stream_set);
    context_leave();
    if (stream_set == NULL)
        message_say("no memory for a host buffer for GPU calls");
    return stream_set;
}

void stream_set_put_back(struct gpu_context *context, struct stream_set *stream_set)
{
    pthread_mutex_lock(&context->gpu->lock);
    stream_set->next = context->idle_stream_sets;
    context->idle_stream_sets = stream_set;
    pthread_mutex_unlock(&context->gpu->lock);
}

/* The driver may wait, so they leave the list meanwhile. */
void stream_set_drop_replays(struct gpu_context *context)
{
    pthread_mutex_lock(&context->gpu->lock);
    struct stream_set *rest = context->idle_stream_sets;
    context->idle_stream_sets = NULL;
    pthread_mutex_unlock(&context->gpu->lock);
    while (rest != NULL) {
        struct stream_set *stream_set = rest;
        rest = stream_set->next;
        replay_destroy(&stream_set->replay);
        stream_set_put_back(context, stream_set);
    }
}

static void discard(struct stream_set *stream_set, bool alive)
{
    if (alive && stream_set_has_own(stream_set)) {
        replay_destroy(&stream_set->replay);
        driver.cuStreamDestroy(gate_is_stranded(&stream_set->gate) ? stream_set->gate.stranded
                                                                   : stream_set->stream);
        driver.cuStreamDestroy(stream_set->follower);
        driver.cuEventDestroy(stream_set->mark);
    }
    if (stream_set->pinned)
        pinned_free(stream_set->bounce, STREAM_SET_PINNED_BYTES, stream_set->registered, alive);
    else
        free(stream_set->bounce);
    free(stream_set);
}

void stream_set_forget_all(struct gpu_context *context, bool alive)
{
    while (context->idle_stream_sets != NULL) {
        struct stream_set *stream_set = context->idle_stream_sets;
        context->idle_stream_sets = stream_set->next;
        discard(stream_set, alive);
    }
}
