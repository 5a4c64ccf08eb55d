/* Where a rank keeps the calls that it has left until they are read: an entry for each, in a ring
 * that is indexed by step. run_ahead.h has the protocol. */
#ifndef ALLFOLD_SHM_RING_H
#define ALLFOLD_SHM_RING_H

#include "src/shm/arena.h"

#include <stdalign.h>
#include <stdatomic.h>

enum entry_state {
    ENTRY_FREE,
    ENTRY_OPEN,
    ENTRY_FAILED, /* a mismatch in its step has been named, and its owner has yet to fail */
    ENTRY_SHOWN,  /* a broadcast's: it is free once all ranks have passed its step */
    ENTRY_STATES
};

struct entry {
    _Atomic uint64_t tag; /* step * ENTRY_STATES + state */
    uint64_t number;      /* of the call, for messages */
    struct record record;
    alignas(16) char payload[];
};

/* Every mailbox has two wide entries, its spares: the owner claims the lines of one while the root
 * reads the other. It gets a ring of a kind when they are not enough. */
enum ring_kind { RING_NARROW, RING_WIDE, RING_KINDS };

enum {
    SPARE_ENTRIES = 2,
    RING_ENTRIES = 1024,
    NARROW_RINGS = 24,
    WIDE_RINGS = 4,
    NO_RING = UINT8_MAX
};

#define NARROW_ENTRY_BYTES (2 * CACHE_LINE)
#define WIDE_ENTRY_BYTES (15 * CACHE_LINE)

#define WIDE_PAYLOAD_BYTES (WIDE_ENTRY_BYTES - sizeof(struct entry))

_Static_assert((NARROW_RINGS * NARROW_ENTRY_BYTES + WIDE_RINGS * WIDE_ENTRY_BYTES) * RING_ENTRIES <=
                   SEGMENT_RINGS_BYTES,
               "the rings fit in a segment");

static inline enum ring_kind ring_kind_for(size_t payload_bytes)
{
    return sizeof(struct entry) + payload_bytes <= NARROW_ENTRY_BYTES ? RING_NARROW : RING_WIDE;
}

/* How many a rank has. */
static inline int ring_count(enum ring_kind kind)
{
    return kind == RING_NARROW ? NARROW_RINGS : WIDE_RINGS;
}

static inline size_t ring_entry_bytes(enum ring_kind kind)
{
    return kind == RING_NARROW ? NARROW_ENTRY_BYTES : WIDE_ENTRY_BYTES;
}

static inline struct entry *ring_entry(const struct arena *arena, int node_rank,
                                       enum ring_kind kind, int ring, uint64_t step)
{
    size_t first = kind == RING_NARROW ? 0 : NARROW_ENTRY_BYTES * RING_ENTRIES * NARROW_RINGS;
    size_t index = (size_t)ring * RING_ENTRIES + step % RING_ENTRIES;
    return (struct entry *)(arena_segment(arena, node_rank) + SEGMENT_RINGS + first +
                            index * ring_entry_bytes(kind));
}

static inline uint64_t entry_tag(uint64_t step, enum entry_state state)
{
    return step * ENTRY_STATES + state;
}

#endif
