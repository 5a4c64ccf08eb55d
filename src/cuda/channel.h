/* A channel carries one sequence of calls on the GPU: a communicator's that are not captured, a
 * graph's, or a handle's. On each rank it has device memory that all peers map (comm.h in the
 * device headers has its protocol), and a slot in the arena that the GPUs and the service threads
 * share.
 *
 * When its graph ends, a channel is spare: a new capture can have it, until every rank's context
 * has been idle. Before that its memory could not be freed anyway.
 *
 * A rank that releases a channel closes its mappings once its context is idle. It frees its own
 * memory when all peers have done so, and its slot after that. Nobody waits for any of this. */
#ifndef ALLFOLD_CUDA_CHANNEL_H
#define ALLFOLD_CUDA_CHANNEL_H

#include "src/cuda/context.h"
#include "src/cuda/exports.h"

enum { CHANNEL_MOST_RANKS = ALLFOLD_DEVICE_MOST_RANKS };

/* Beside comm.h's failures: the rank could not enqueue its part. */
enum { CHANNEL_FAILURE_LAUNCH = 3 << 16 };

/* Beside comm.h's 1 for a kernel: a stream that waits keeps `waiting` at this plus the phase. */
enum { CHANNEL_STREAM_WAITS = 2 };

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

/* What a rank tells its peers of one of a channel's memories. */
struct channel_card {
    CUipcMemHandle handle;
    struct process process;
    int32_t slot;
    int32_t obstacle; /* an enum reason */
};

/* The newest that a call could use, in any context if that is NULL; or NULL. It is sure to last
 * only if all ranks have its serial. */
struct channel *channel_find(const struct team *team, const struct gpu_context *context,
                             const struct enqueued *call, uint64_t *serial);

/* Making one. Each step says why it fails; the channel must then be released. Beginning gives NULL
 * if not even a slot is left, and takes the place of the team's or the graph's last. */
struct channel *channel_begin(struct team *team, struct gpu_context *context,
                              const struct enqueued *call);
enum reason channel_allocate(struct channel *channel, enum channel_memory memory,
                             const struct gpu_buffer *beside, struct channel_card *card);
enum reason channel_map(struct channel *channel, enum channel_memory memory,
                        const struct channel_card *cards);
/* From then on it lasts as long as the graph. */
enum reason channel_give_to_graph(struct channel *channel, CUgraph graph);
void channel_release(struct channel *channel);

/* The serial of a channel that is spare on all ranks and has not failed, or 0. */
uint64_t channel_find_spare(const struct team *team);

/* In place of the steps up to channel_give_to_graph. NULL if it is no longer spare on this rank. */
struct channel *channel_reopen(struct team *team, uint64_t serial, const struct enqueued *call);

/* Keeps an export mapped in the peers until the channel's graph ends. */
void channel_hold(struct channel *channel, int export);

/* With no check. */
struct allfold_device_comm channel_comm(const struct channel *channel);

/* Where a rank's stage starts. */
CUdeviceptr channel_stage(const struct channel *channel, enum channel_memory memory, int rank);

/* Where the channel's GPU sees a part of a slot. */
CUdeviceptr channel_address_of(const struct channel *channel, const void *in_slot);

/* Tells the peers if the context is idle. Returns whether a spare channel still waits for that. */
bool channels_note_idle(struct gpu_context *context);

/* Takes released channels a step further. The second is for a context that Allfold forgets, under
 * the lock or with no other thread left. If that is `alive`, it must be current and idle. */
void channels_close(struct gpu *gpu);
void channels_forget(struct gpu_context *context, bool alive);

/* Once all contexts are forgotten. */
void channels_destroy(struct gpu *gpu);

#endif
