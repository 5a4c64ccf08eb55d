/* A board is where one rank of one communicator posts for the others. The protocol:
 *
 * Rounds. In round k every rank fills its slot k % 2, stores k in it (release), and waits until it
 * has loaded k from every peer's (acquire). What a rank posts in round k, in its slot or in half
 * k % 2 of its staging area, a peer may use until that peer posts round k + 1. So a rank that has
 * been through round k + 1 may overwrite it, and two slots are enough.
 *
 * Leaving a round early. In a small MPI_Reduce all ranks but the root post, mark their record, and
 * return. Such a rank does the waiting of that round at the start of its next call, before it
 * writes anything, so the rule above holds and no rank is more than one round ahead. Its peers'
 * records are still there for it to compare. A call that a rank has left has no second round, not
 * even after a mismatch.
 *
 * Staging. The staging area serves all of a rank's communicators. Before it passes to another one,
 * its owner waits until every peer's `finished` has reached the last round that used it. A rank
 * that gives up on a round has finished it too.
 *
 * Leaving. A rank that frees the communicator adds 1 to `left` on every board. A board is handed
 * out again only when all have done so; nobody waits for that. */
#ifndef ALLFOLD_BOARD_H
#define ALLFOLD_BOARD_H

#include "src/arena.h"
#include "src/call.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#define SLOT_BYTES (14 * CACHE_LINE)
#define SLOT_HEADER_BYTES ((size_t)16)
#define SLOT_PAYLOAD_BYTES (SLOT_BYTES - SLOT_HEADER_BYTES)

/* The round, the record and the start of the payload share a cache line. */
struct slot {
    _Atomic uint32_t round;
    struct record record;
    alignas(SLOT_HEADER_BYTES) char payload[SLOT_PAYLOAD_BYTES];
};

struct board {
    struct slot slots[2];
    alignas(CACHE_LINE) _Atomic uint64_t folded; /* chunks, in the chain algorithm */
    alignas(CACHE_LINE) _Atomic uint64_t copied;
    alignas(CACHE_LINE) _Atomic uint64_t finished; /* a round */
    /* Peers write these two. */
    alignas(CACHE_LINE) _Atomic uint32_t left;
    _Atomic uint32_t poisoned; /* by ranks that have given up waiting */
};

enum { POISONED_BY_PEER = 1 << 0, POISONED_BY_OWNER = 1 << 1 };

_Static_assert(sizeof(struct slot) == SLOT_BYTES, "the record fits in the header");

enum { BOARDS_PER_RANK = HOME_BOARDS_BYTES / sizeof(struct board), NO_BOARD = -1 };

/* One rank's boards. */
struct board_pool {
    pthread_mutex_t lock;
    int allocated;
    uint32_t members[BOARDS_PER_RANK]; /* how many must leave before a board is free */
};

static inline struct board *board_at(const struct arena *arena, int node_rank, int index)
{
    return (struct board *)(arena_home(arena, node_rank) + HOME_BOARDS) + index;
}

/* The index of a blank board for a communicator of `members` ranks, or NO_BOARD. */
int board_take(struct board_pool *pool, const struct arena *arena, int node_rank, int members);

/* Returns a board that no peer has used. */
void board_put_back(struct board_pool *pool, int index);

#endif
