#include "src/cuda/channel_memory.h"

#include "src/cuda/mappings.h"
#include "src/cuda/state.h"
#include "src/cuda/streams.h"

#include <string.h>
#include <sys/mman.h>

enum { INBOX_SLOTS = STREAM_PUSH_UP_TO / sizeof(uint32_t) };

struct channel_slot *channel_slots_of(const struct gpu *gpu, int node_rank)
{
    return (struct channel_slot *)arena_channels(&gpu->runtime->arena, gpu->runtime->node_size) +
           (size_t)node_rank * ARENA_CHANNELS_PER_RANK;
}

static size_t inbox_end(int ranks)
{
    return sizeof(struct allfold_channel) +
           INBOX_SLOTS * (sizeof(uint32_t) + 2 * (size_t)ranks * sizeof(uint64_t));
}

/* An accumulator follows the inbox, and then the small stage, as aligned as the inbox. */
static size_t protocol_bytes(int ranks)
{
    return inbox_end(ranks) +
           size_round_up(sizeof(allfold_accumulator), sizeof(struct allfold_channel));
}

CUdeviceptr channel_accumulator(const struct channel *channel)
{
    return channel->memories[CHANNEL_OWN][channel->rank] + inbox_end(channel->size);
}

CUdeviceptr channel_stage(const struct channel *channel, enum channel_memory memory, int rank)
{
    return channel->memories[memory][rank] +
           (memory == CHANNEL_OWN ? protocol_bytes(channel->size) : 0);
}

CUdeviceptr channel_address_of(const struct channel *channel, const void *in_slot)
{
    const struct gpu_context *context = channel->context;
    return context->slots_address +
           (size_t)((const char *)in_slot - (const char *)channel_slots_of(context->gpu, 0));
}

struct allfold_device_comm channel_comm(const struct channel *channel)
{
    struct allfold_device_comm comm = {
        .rank = channel->rank,
        .size = channel->size,
        .slots = INBOX_SLOTS,
        .timeout_ns = deadline_timeout(),
        .status = channel_address_of(channel, &channel_own_slot(channel)->status)};
    memcpy(comm.channels, channel->memories[CHANNEL_OWN], sizeof(comm.channels));
    return comm;
}

/* Each context registers a view of its own, since a registration ends with the context. */
static bool register_slots(struct gpu_context *context)
{
    const struct runtime *runtime = context->gpu->runtime;
    const size_t bytes = arena_channels_bytes(runtime->node_size);
    static pthread_mutex_t once = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&once);
    if (context->slots_view == NULL) {
        void *view = arena_map_again(&runtime->arena, channel_slots_of(context->gpu, 0), bytes);
        if (view != NULL &&
            driver.cuMemHostRegister(view, bytes, CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS)
            context->slots_view = view;
        else if (view != NULL)
            munmap(view, bytes);
    }
    const bool works = context->slots_address != 0 ||
                       (context->slots_view != NULL &&
                        driver.cuMemHostGetDevicePointer(&context->slots_address,
                                                         context->slots_view, 0) == CUDA_SUCCESS);
    pthread_mutex_unlock(&once);
    return works;
}

void channel_slots_forget(struct gpu_context *context, bool alive)
{
    if (context->slots_view != NULL && alive)
        driver.cuMemHostUnregister(context->slots_view);
    if (context->slots_view != NULL)
        munmap(context->slots_view, arena_channels_bytes(context->gpu->runtime->node_size));
    context->slots_view = NULL;
}

static enum reason prepare(struct channel *channel, const struct gpu_buffer *beside)
{
    if (!register_slots(channel->context))
        return REASON_NO_CHANNEL;
    CUresult result =
        driver.cuMemsetD8Async(channel->memories[CHANNEL_OWN][channel->rank], 0,
                               protocol_bytes(channel->size), beside->stream_set->stream);
    if (result == CUDA_SUCCESS)
        result = streams_await(beside);
    if (result == CUDA_SUCCESS && channel->owner == CHANNEL_OF_GRAPH)
        result = driver.cuEventCreate(&channel->last_captured, CU_EVENT_DISABLE_TIMING);
    return result == CUDA_SUCCESS ? REASON_NONE : REASON_NO_CHANNEL;
}

enum reason channel_allocate(struct channel *channel, enum channel_memory memory,
                             const struct gpu_buffer *beside, struct channel_card *card)
{
    const struct gpu *gpu = channel->context->gpu;
    const size_t bytes = memory == CHANNEL_OWN ? protocol_bytes(channel->size) + STREAM_SMALL_STAGE
                                               : STREAM_LARGE_STAGE;
    CUdeviceptr address = 0;
    card->process = process_self();
    card->slot =
        (int32_t)(channel_own_slot(channel) - channel_slots_of(gpu, gpu->runtime->node_rank));
    if (driver.cuMemAlloc(&address, size_round_up(bytes, GPU_MAPPED_BLOCK)) != CUDA_SUCCESS)
        return REASON_NO_CHANNEL;
    channel->memories[memory][channel->rank] = address;
    if (driver.cuIpcGetMemHandle(&card->handle, address) != CUDA_SUCCESS)
        return REASON_EXPORT_FAILED;
    return memory == CHANNEL_OWN ? prepare(channel, beside) : REASON_NONE;
}

/* In another PID namespace a peer does not show, and cannot be watched. */
static void introduce(struct channel *channel, int rank, const struct channel_card *card)
{
    struct gpu *gpu = channel->context->gpu;
    const bool shows = process_fate(&card->process) != FATE_DEAD;
    pthread_mutex_lock(&gpu->lock);
    channel->slots[rank] =
        channel_slots_of(gpu, channel->team->members[rank].node_rank) + card->slot;
    channel->processes[rank] = shows ? card->process : (struct process){0};
    pthread_mutex_unlock(&gpu->lock);
}

enum reason channel_map(struct channel *channel, enum channel_memory memory,
                        const struct channel_card *cards)
{
    for (int rank = 0; rank < channel->size; rank++) {
        CUdeviceptr address = 0;
        if (rank == channel->rank)
            continue;
        if (mapping_open(&cards[rank].handle, &address) != CUDA_SUCCESS)
            return REASON_OPEN_FAILED;
        if (memory == CHANNEL_OWN)
            introduce(channel, rank, &cards[rank]);
        channel->memories[memory][rank] = address;
        atomic_fetch_add_explicit(&channel->slots[rank]->holders, 1, memory_order_relaxed);
    }
    return REASON_NONE;
}
