/* A mailbox is where one rank of one communicator posts for the others. The protocol:
 *
 * Rounds. In round k every rank fills its slot k % 2, stores the step in it (release), and waits
 * until it has loaded that from every peer's (acquire). What a rank posts in round k, in its slot
 * or in half k % 2 of its staging area, a peer may use until that peer posts round k + 1. So a rank
 * that has been through round k + 1 may overwrite it, and two slots are enough. Among many
 * ranks, most learn of each other's posts through a third: see relay.h.
 *
 * Steps count the rounds, and the calls that hold none: run_ahead.h has those.
 *
 * Staging. The staging area serves all of a rank's communicators. Before it passes to another one,
 * its owner waits until every peer's `finished` has reached the last round that used it. A rank
 * that gives up on a round has finished it too.
 *
 * Switching. Nonblocking calls go to the MPI until all ranks know each other's mailboxes, and none
 * may wait to learn when that is. So each changes one word on the first rank's mailbox atomically,
 * at the start of every such call from the time that it knows: it counts itself in, once, and notes
 * the last call that it has left to the MPI. When all are in, the word stays as it is, and all
 * calls after the noted one are the team's.
 *
 * Leaving. A rank that frees the communicator adds 1 to `left` on the first rank's mailbox. The
 * mailboxes are handed out again only when all have done so; nobody waits for that. `left` never
 * goes back, since others may look at it long after. */
#ifndef ALLFOLD_SHM_MAILBOX_H
#define ALLFOLD_SHM_MAILBOX_H

#include "src/shm/ring.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { RELAY_LEVELS = 2 };

#define RELAY_BYTES (16 * CACHE_LINE)
#define RELAY_HEADER_BYTES ((size_t)32)
#define RELAY_PAYLOAD_BYTES (RELAY_BYTES - RELAY_HEADER_BYTES)

/* The step, the record and the start of the payload share a cache line. */
struct slot {
    _Atomic uint32_t step;
    struct record record;
    alignas(SLOT_HEADER_BYTES) char payload[SLOT_PAYLOAD_BYTES];
};

/* What a rank has learned of a block of ranks, in a round by groups. */
struct relay {
    _Atomic uint32_t step;
    struct record record; /* its owner's, with the flags that any of its ranks has */
    uint8_t all;          /* the flags that each has */
    bool agree;
    bool has_partial;
    alignas(RELAY_HEADER_BYTES) char payload[RELAY_PAYLOAD_BYTES];
};

struct mailbox {
    struct slot slots[2];
    alignas(CACHE_LINE) _Atomic uint64_t folded; /* chunks, in the chain algorithm */
    _Atomic uint64_t claimed; /* the round of its last slice that any rank has taken on */
    alignas(CACHE_LINE) _Atomic uint64_t copied;
    alignas(CACHE_LINE) _Atomic uint64_t finished; /* a round */
    alignas(CACHE_LINE) _Atomic uint64_t passed;   /* a step */
    alignas(CACHE_LINE) char spares[SPARE_ENTRIES][WIDE_ENTRY_BYTES];
    /* Seldom written: by peers, but for `left_by_all` and `rings`. */
    alignas(CACHE_LINE) _Atomic uint64_t left;
    uint64_t left_by_all;              /* what that will be */
    _Atomic uint64_t switching;        /* on the first rank's mailbox */
    _Atomic uint32_t poisoned;         /* by ranks that have given up waiting */
    _Atomic bool settling;             /* on the first rank's mailbox, the team's lock */
    _Atomic uint8_t rings[RING_KINDS]; /* among the owner's, or NO_RING */
};

enum { POISONED_BY_PEER = 1 << 0, POISONED_BY_OWNER = 1 << 1 };

_Static_assert(sizeof(struct relay) * 2 * RELAY_LEVELS == ARENA_RELAYS_BYTES, "they fill a page");
_Static_assert(sizeof(struct slot) == SLOT_BYTES, "the record fits in the header");
_Static_assert(sizeof(struct entry) + SLOT_PAYLOAD_BYTES <= WIDE_ENTRY_BYTES,
               "an entry holds as much");

enum { NO_MAILBOX = -1 };

_Static_assert(MAILBOXES_PER_RANK * sizeof(struct mailbox) <= SEGMENT_MAILBOXES_BYTES,
               "they fit in a segment");

/* A mailbox is free once `left` has reached `until`. */
struct lease {
    const _Atomic uint64_t *left;
    uint64_t until;
};

/* One rank's mailboxes and rings. */
struct mailbox_pool {
    pthread_mutex_t lock;
    int allocated;
    struct lease leases[MAILBOXES_PER_RANK];
    struct mailbox *holders[RING_KINDS][NARROW_RINGS]; /* each ring's last; NULL: not allocated */
};

static inline struct mailbox *mailbox_at(const struct arena *arena, int node_rank, int index)
{
    return (struct mailbox *)(arena_segment(arena, node_rank) + SEGMENT_MAILBOXES) + index;
}

static inline struct entry *mailbox_spare(struct mailbox *mailbox, uint64_t step)
{
    return (struct entry *)mailbox->spares[step % SPARE_ENTRIES];
}

/* Takes lines back from the caches of the peers that have read them, in the background. The next
 * post to them then travels at once, and need not first invalidate those copies. */
static inline void prefetch_for_write(const void *start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE) {
#ifdef __x86_64__
        /* The builtin gives this only under -mprfchw, though every x86-64 CPU takes it. */
        __asm__ volatile("prefetchw %0" : : "m"(((const char *)start)[at]));
#else
        __builtin_prefetch((const char *)start + at, 1);
#endif
    }
}

/* The index of a blank mailbox for a communicator of `members` ranks, or NO_MAILBOX. */
int mailbox_take(struct mailbox_pool *pool, const struct arena *arena, int node_rank, int members);

/* Once the communicator's first mailbox is known: this rank's is free when that is. */
void mailbox_tie(struct mailbox_pool *pool, int index, const struct mailbox *first);

/* Gives one of this rank's mailboxes a blank ring, until the mailbox is free. False if none is
 * left. */
bool mailbox_take_ring(struct mailbox_pool *pool, const struct arena *arena, int node_rank,
                       struct mailbox *mailbox, enum ring_kind kind);

/* Whether the call with this number, counted from 1, is the team's. `is_new` in a rank's first. */
bool mailbox_switch(struct mailbox *first, int members, uint64_t call, bool is_new);

/* Returns a mailbox that no peer has used. */
void mailbox_put_back(struct mailbox_pool *pool, int index);

#endif
