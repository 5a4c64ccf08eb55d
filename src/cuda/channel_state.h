/* What a rank keeps of a channel (channel.h), for itself and for its peers. */
#ifndef ALLFOLD_CUDA_CHANNEL_STATE_H
#define ALLFOLD_CUDA_CHANNEL_STATE_H

#include "src/cuda/context.h"
#include "src/cuda/exports.h"

enum { CHANNEL_MOST_RANKS = ALLFOLD_DEVICE_MOST_RANKS };

/* Beside comm.h's failures: the rank could not enqueue its part; the waiter keeps it from starting
 * a cooperative launch; or it is stuck, and another process's may be why. */
enum {
    CHANNEL_FAILURE_LAUNCH = 3 << 16,
    CHANNEL_FAILURE_DEADLOCK = 4 << 16,
    CHANNEL_FAILURE_CARD_HELD = 5 << 16
};

/* Beside comm.h's values for a kernel: a stream that waits keeps `waiting` at this plus the phase.
 */
enum { CHANNEL_STREAM_WAITS = ALLFOLD_STALLS + 1 };

enum channel_state {
    CHANNEL_OPEN,
    CHANNEL_SPARE,
    CHANNEL_SPARE_WAS_IDLE,
    CHANNEL_RELEASED,
    CHANNEL_CLOSING,
    CHANNEL_FREEING
};

struct channel_slot {
    alignas(CACHE_LINE) struct allfold_channel_status status;
    uint32_t awaited;         /* by that stream: a bit for each rank */
    _Atomic uint32_t holders; /* mappings of the channel's memory; at the end, frees still due */
    _Atomic bool has_ended;   /* with its context */
    _Atomic uint8_t state;    /* the channel's, up to CHANNEL_RELEASED */
    uint32_t flags[ALLFOLD_PHASES][CHANNEL_MOST_RANKS]; /* as a channel's, for streams */
};

_Static_assert(sizeof(struct channel_slot) == ARENA_CHANNEL_BYTES, "the arena has room");

enum channel_memory { CHANNEL_OWN, CHANNEL_LARGE_STAGE, CHANNEL_MEMORIES };

struct channel {
    struct channel *next;
    struct gpu_context *context; /* NULL once that has ended */
    const struct team *team;     /* NULL once the communicator is freed */
    uintptr_t id;                /* in this process */
    uint64_t serial;             /* among the team's, alike on all ranks */
    enum channel_owner { CHANNEL_OF_TEAM, CHANNEL_OF_GRAPH, CHANNEL_OF_HANDLE } owner;
    enum channel_state state;
    uint64_t capture; /* the graph's id */
    int rank;
    int size;

    /* By rank. An address is 0 until it is mapped. */
    CUdeviceptr memories[CHANNEL_MEMORIES][CHANNEL_MOST_RANKS];
    struct channel_slot *slots[CHANNEL_MOST_RANKS];
    struct process processes[CHANNEL_MOST_RANKS];
    bool has_tried_large_stage;
    bool has_large_stage; /* on all ranks */

    /* What orders a call behind the last, if that was in another stream. */
    unsigned long long last_stream;
    uint64_t calls;    /* of its owner: alike on all ranks */
    uint32_t finished; /* what the device's count will come to */
    CUevent last_captured;

    bool holds[EXPORTS]; /* the exports that its graph keeps mapped */

    /* For the service thread: the wait of a stream that it has seen last. */
    uint64_t waits_since;
    unsigned waits_in_phase;
};

static inline struct channel_slot *channel_own_slot(const struct channel *channel)
{
    return channel->slots[channel->rank];
}

#endif
