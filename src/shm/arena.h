/* The shared memory of a job on one node: a memfd, so that it has no name and dies with the job.
 * Every rank maps all of it and owns one segment in it. It is sparse: an owner allocates its pages
 * before anyone touches them, which also puts them on the owner's NUMA node.
 *
 * Only the job's user can open it. Indexes, types, counts, offsets and sizes that a peer has posted
 * are checked before use. That keeps accesses in bounds, but cannot tell a damaged value that is in
 * bounds from a right one. */
#ifndef ALLFOLD_SHM_ARENA_H
#define ALLFOLD_SHM_ARENA_H

#include "src/plan/call.h"
#include "src/topo/topology.h"

#include <stdbool.h>
#include <stdint.h>

/* Whom each of a rank's staging areas serves: see staging.h. */
enum staging_area { STAGING_BLOCKING, STAGING_TASKS, STAGING_IN_TURN, STAGING_AREAS };

/* The parts of a segment. */
#define SEGMENT_EXPORTS ((size_t)0)
#define SEGMENT_EXPORTS_BYTES (8 * KIB)
#define SEGMENT_MAILBOXES (SEGMENT_EXPORTS + SEGMENT_EXPORTS_BYTES)
#define SEGMENT_MAILBOXES_BYTES (4 * MIB)
#define SEGMENT_STAGING (SEGMENT_MAILBOXES + SEGMENT_MAILBOXES_BYTES)
#define SEGMENT_STAGING_BYTES (STAGING_AREAS * 2 * STAGING_HALF_BYTES)
#define SEGMENT_RINGS (SEGMENT_STAGING + SEGMENT_STAGING_BYTES)
#define SEGMENT_RINGS_BYTES (6912 * KIB)
#define SEGMENT_CALL_LOG (SEGMENT_RINGS + SEGMENT_RINGS_BYTES)
#define SEGMENT_CALL_LOG_BYTES (32 * KIB)
#define SEGMENT_DOORBELL (SEGMENT_CALL_LOG + SEGMENT_CALL_LOG_BYTES)
#define SEGMENT_DOORBELL_BYTES CACHE_LINE
#define SEGMENT_BYTES (14 * MIB)

/* Before the segments: one page, always allocated, and the GPU map, allocated when it is sought. */
#define ARENA_HEADER_BYTES (4 * KIB)
#define ARENA_GPU_MAP_BYTES (12 * KIB)
#define ARENA_SEGMENTS (ARENA_HEADER_BYTES + ARENA_GPU_MAP_BYTES)

/* Behind the segments, on a node of more than one group: the relays of each mailbox. Those of one
 * index lie side by side, so that a team's share their page tables. */
enum { MAILBOXES_PER_RANK = 1024 };
#define ARENA_RELAYS_BYTES (4 * KIB)

/* At the end: the slots of all ranks' GPU channels, allocated with the first. */
enum { ARENA_CHANNELS_PER_RANK = 256 };
#define ARENA_CHANNEL_BYTES (5 * CACHE_LINE)
#define ARENA_LARGEST_PAGE (64 * KIB)

/* Whoever first sets `is_sought` does the work; `is_known` then releases its results. */
struct discovery {
    _Atomic bool is_sought;
    _Atomic bool is_known;
    bool succeeded;
    _Atomic int32_t seeker; /* its rank in the job */
};

/* The ranks that have passed buffers on a card. Cards beyond these are not counted. */
enum { ARENA_CARDS = 64 };
struct card_count {
    _Atomic uint64_t key; /* 0: free */
    _Atomic uint32_t ranks;
    _Atomic bool is_needed_whole;
};

struct arena_header {
    _Atomic uint32_t signals; /* service threads sleep on it */
    _Atomic bool has_tasks;   /* some rank has had any, so all have doorbells */
    struct discovery of_topology;
    struct discovery of_gpu_map;
    _Atomic bool told_of_unknown_gpu;
    struct topology topology;
    struct card_count cards[ARENA_CARDS];
};

struct arena {
    char *base; /* NULL: there is no arena */
    size_t bytes;
    int fd;
};

/* How another process of the same user finds the arena. */
struct arena_locator {
    int32_t pid; /* 0: there is none */
    int32_t fd;
    uint64_t device;
    uint64_t inode;
};

/* These three return 0 or an errno. Attaching goes through /proc/PID/fd. Adopting takes over a
 * descriptor that has come another way, and closes it unless it is the arena's. */
int arena_create(int ranks, struct arena *arena, struct arena_locator *locator);
int arena_attach(const struct arena_locator *locator, int ranks, struct arena *arena);
int arena_adopt(int fd, const struct arena_locator *locator, int ranks, struct arena *arena);
void arena_detach(struct arena *arena);

/* Backs a part of the arena with memory. */
bool arena_allocate(const struct arena *arena, const void *start, size_t bytes);

/* A second mapping of whole pages, for the caller to unmap; NULL on failure. */
void *arena_map_again(const struct arena *arena, const void *start, size_t bytes);

/* The bytes that all ranks have allocated. */
uint64_t arena_allocated(const struct arena *arena);

static inline struct arena_header *arena_header(const struct arena *arena)
{
    return (struct arena_header *)arena->base;
}

static inline struct gpu_map *arena_gpu_map(const struct arena *arena)
{
    return (struct gpu_map *)(arena->base + ARENA_HEADER_BYTES);
}

static inline size_t arena_segments_end(int ranks)
{
    return size_round_up(ARENA_SEGMENTS + (size_t)ranks * SEGMENT_BYTES, ARENA_LARGEST_PAGE);
}

static inline void *arena_relays(const struct arena *arena, int ranks, int node_rank, int mailbox)
{
    return arena->base + arena_segments_end(ranks) +
           ((size_t)mailbox * (size_t)ranks + (size_t)node_rank) * ARENA_RELAYS_BYTES;
}

static inline size_t arena_channels_bytes(int ranks)
{
    return size_round_up((size_t)ranks * ARENA_CHANNELS_PER_RANK * ARENA_CHANNEL_BYTES,
                         ARENA_LARGEST_PAGE);
}

static inline void *arena_channels(const struct arena *arena, int ranks)
{
    return arena->base + arena->bytes - arena_channels_bytes(ranks);
}

/* Segments are staggered, so that a fold's sources fall into different cache sets. */
static inline char *arena_segment(const struct arena *arena, int node_rank)
{
    size_t rank = (size_t)node_rank;
    return arena->base + ARENA_SEGMENTS + rank * SEGMENT_BYTES + rank % 16 * 4 * CACHE_LINE;
}

#endif
