#include "src/shm/mailbox.h"

static void blank(struct mailbox *mailbox, int members)
{
    atomic_store_explicit(&mailbox->slots[0].step, 0, memory_order_relaxed);
    atomic_store_explicit(&mailbox->slots[1].step, 0, memory_order_relaxed);
    atomic_store_explicit(&mailbox->folded, 0, memory_order_relaxed);
    atomic_store_explicit(&mailbox->claimed, 0, memory_order_relaxed);
    atomic_store_explicit(&mailbox->copied, 0, memory_order_relaxed);
    atomic_store_explicit(&mailbox->finished, 0, memory_order_relaxed);
    atomic_store_explicit(&mailbox->passed, 0, memory_order_relaxed);
    for (uint64_t step = 0; step < SPARE_ENTRIES; step++)
        atomic_store_explicit(&mailbox_spare(mailbox, step)->tag, 0, memory_order_relaxed);
    atomic_store_explicit(&mailbox->settling, false, memory_order_relaxed);
    for (int kind = 0; kind < RING_KINDS; kind++)
        atomic_store_explicit(&mailbox->rings[kind], NO_RING, memory_order_relaxed);
    atomic_store_explicit(&mailbox->switching, 0, memory_order_relaxed);
    atomic_store_explicit(&mailbox->poisoned, 0, memory_order_relaxed);
    mailbox->left_by_all =
        atomic_load_explicit(&mailbox->left, memory_order_relaxed) + (uint64_t)members;
}

static bool is_free(const struct mailbox_pool *pool, ptrdiff_t index)
{
    const struct lease *lease = &pool->leases[index];
    return atomic_load_explicit(lease->left, memory_order_acquire) >= lease->until;
}

static int find_free(struct mailbox_pool *pool, const struct arena *arena,
                     struct mailbox *mailboxes)
{
    for (int index = 0; index < pool->allocated; index++)
        if (is_free(pool, index))
            return index;
    if (pool->allocated == MAILBOXES_PER_RANK ||
        !arena_allocate(arena, &mailboxes[pool->allocated], sizeof(struct mailbox)))
        return NO_MAILBOX;
    return pool->allocated++;
}

int mailbox_take(struct mailbox_pool *pool, const struct arena *arena, int node_rank, int members)
{
    struct mailbox *mailboxes = mailbox_at(arena, node_rank, 0);
    pthread_mutex_lock(&pool->lock);
    int index = find_free(pool, arena, mailboxes);
    if (index != NO_MAILBOX) {
        pool->leases[index] = (struct lease){&mailboxes[index].left, UINT64_MAX};
        blank(&mailboxes[index], members);
    }
    pthread_mutex_unlock(&pool->lock);
    return index;
}

void mailbox_tie(struct mailbox_pool *pool, int index, const struct mailbox *first)
{
    pthread_mutex_lock(&pool->lock);
    pool->leases[index] = (struct lease){&first->left, first->left_by_all};
    pthread_mutex_unlock(&pool->lock);
}

static bool is_held(const struct mailbox_pool *pool, const struct mailbox *mailboxes,
                    enum ring_kind kind, int ring)
{
    const struct mailbox *holder = pool->holders[kind][ring];
    return holder != NULL && !is_free(pool, holder - mailboxes) &&
           atomic_load_explicit(&holder->rings[kind], memory_order_relaxed) == ring;
}

bool mailbox_take_ring(struct mailbox_pool *pool, const struct arena *arena, int node_rank,
                       struct mailbox *mailbox, enum ring_kind kind)
{
    pthread_mutex_lock(&pool->lock);
    int ring = 0;
    while (ring < ring_count(kind) && is_held(pool, mailbox_at(arena, node_rank, 0), kind, ring))
        ring++;
    bool taken = ring < ring_count(kind) &&
                 (pool->holders[kind][ring] != NULL ||
                  arena_allocate(arena, ring_entry(arena, node_rank, kind, ring, 0),
                                 RING_ENTRIES * ring_entry_bytes(kind)));
    if (taken) {
        /* A new one too, or receivers would wait for a page fault every few calls. */
        for (uint64_t step = 0; step < RING_ENTRIES; step++)
            atomic_store_explicit(&ring_entry(arena, node_rank, kind, ring, step)->tag, 0,
                                  memory_order_relaxed);
        pool->holders[kind][ring] = mailbox;
        atomic_store_explicit(&mailbox->rings[kind], (uint8_t)ring, memory_order_release);
    }
    pthread_mutex_unlock(&pool->lock);
    return taken;
}

bool mailbox_switch(struct mailbox *first, int members, uint64_t call, bool is_new)
{
    enum { RANK_BITS = 16 };
    uint64_t word = atomic_load_explicit(&first->switching, memory_order_relaxed);
    for (;;) {
        const uint64_t ranks = word % (1U << RANK_BITS) + is_new;
        const bool all_are_in = ranks == (uint64_t)members;
        uint64_t last_left = word >> RANK_BITS;
        if (is_new || !all_are_in)
            last_left = size_max(last_left, all_are_in ? call - 1 : call);
        if (atomic_compare_exchange_weak_explicit(&first->switching, &word,
                                                  last_left << RANK_BITS | ranks,
                                                  memory_order_relaxed, memory_order_relaxed))
            return call > last_left;
    }
}

void mailbox_put_back(struct mailbox_pool *pool, int index)
{
    pthread_mutex_lock(&pool->lock);
    pool->leases[index].until = 0;
    pthread_mutex_unlock(&pool->lock);
}
