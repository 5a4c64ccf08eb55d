/* A channel's memories and its slot: their layout, and how a GPU comes to reach them. */
#ifndef ALLFOLD_CUDA_CHANNEL_MEMORY_H
#define ALLFOLD_CUDA_CHANNEL_MEMORY_H

#include "src/cuda/channel_state.h"

/* What a rank tells its peers of one of a channel's memories. */
struct channel_card {
    CUipcMemHandle handle;
    struct process process;
    int32_t slot;
    int32_t obstacle; /* an enum reason */
};

/* These two say why they fail. */
enum reason channel_allocate(struct channel *channel, enum channel_memory memory,
                             const struct gpu_buffer *beside, struct channel_card *card);
enum reason channel_map(struct channel *channel, enum channel_memory memory,
                        const struct channel_card *cards);

/* With no check. */
struct allfold_device_comm channel_comm(const struct channel *channel);

/* Where a rank's stage starts. */
CUdeviceptr channel_stage(const struct channel *channel, enum channel_memory memory, int rank);

/* This rank's, which is empty between calls. */
CUdeviceptr channel_accumulator(const struct channel *channel);

/* Where the channel's GPU sees a part of a slot. */
CUdeviceptr channel_address_of(const struct channel *channel, const void *in_slot);

/* The first of a rank's, in the arena. */
struct channel_slot *channel_slots_of(const struct gpu *gpu, int node_rank);

/* Ends the context's view of them. If it is `alive`, it must be current. */
void channel_slots_forget(struct gpu_context *context, bool alive);

#endif
