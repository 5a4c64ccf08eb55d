#include "src/shm/mailbox.h"

static void blank(struct board *board)
{
    atomic_store_explicit(&board->slots[0].step, 0, memory_order_relaxed);
    atomic_store_explicit(&board->slots[1].step, 0, memory_order_relaxed);
    atomic_store_explicit(&board->folded, 0, memory_order_relaxed);
    atomic_store_explicit(&board->copied, 0, memory_order_relaxed);
    atomic_store_explicit(&board->finished, 0, memory_order_relaxed);
    atomic_store_explicit(&board->passed, 0, memory_order_relaxed);
    for (uint64_t step = 0; step < SPARE_ENTRIES; step++)
        atomic_store_explicit(&board_spare(board, step)->tag, 0, memory_order_relaxed);
    atomic_store_explicit(&board->settling, false, memory_order_relaxed);
    for (int kind = 0; kind < RING_KINDS; kind++)
        atomic_store_explicit(&board->rings[kind], NO_RING, memory_order_relaxed);
    atomic_store_explicit(&board->poisoned, 0, memory_order_relaxed);
    atomic_store_explicit(&board->left, 0, memory_order_release);
}

static bool is_free(const struct board_pool *pool, const struct board *boards, ptrdiff_t index)
{
    return atomic_load_explicit(&boards[index].left, memory_order_acquire) == pool->members[index];
}

static int find_free(struct board_pool *pool, const struct arena *arena, struct board *boards)
{
    for (int index = 0; index < pool->allocated; index++)
        if (is_free(pool, boards, index))
            return index;
    if (pool->allocated == BOARDS_PER_RANK ||
        !arena_allocate(arena, &boards[pool->allocated], sizeof(struct board)))
        return NO_BOARD;
    return pool->allocated++;
}

int board_take(struct board_pool *pool, const struct arena *arena, int node_rank, int members)
{
    struct board *boards = board_at(arena, node_rank, 0);
    pthread_mutex_lock(&pool->lock);
    int index = find_free(pool, arena, boards);
    if (index != NO_BOARD) {
        pool->members[index] = (uint32_t)members;
        blank(&boards[index]);
    }
    pthread_mutex_unlock(&pool->lock);
    return index;
}

static bool is_held(const struct board_pool *pool, const struct board *boards, enum ring_kind kind,
                    int ring)
{
    const struct board *holder = pool->holders[kind][ring];
    return holder != NULL && !is_free(pool, boards, holder - boards) &&
           atomic_load_explicit(&holder->rings[kind], memory_order_relaxed) == ring;
}

bool board_take_ring(struct board_pool *pool, const struct arena *arena, int node_rank,
                     struct board *board, enum ring_kind kind)
{
    pthread_mutex_lock(&pool->lock);
    int ring = 0;
    while (ring < ring_count(kind) && is_held(pool, board_at(arena, node_rank, 0), kind, ring))
        ring++;
    bool taken = ring < ring_count(kind) &&
                 (pool->holders[kind][ring] != NULL ||
                  arena_allocate(arena, ring_entry(arena, node_rank, kind, ring, 0),
                                 RING_ENTRIES * ring_entry_bytes(kind)));
    if (taken) {
        /* A new one is all zeros, and its pages need not be touched yet. */
        for (uint64_t step = 0; pool->holders[kind][ring] != NULL && step < RING_ENTRIES; step++)
            atomic_store_explicit(&ring_entry(arena, node_rank, kind, ring, step)->tag, 0,
                                  memory_order_relaxed);
        pool->holders[kind][ring] = board;
        atomic_store_explicit(&board->rings[kind], (uint8_t)ring, memory_order_release);
    }
    pthread_mutex_unlock(&pool->lock);
    return taken;
}

void board_put_back(struct board_pool *pool, int index)
{
    pthread_mutex_lock(&pool->lock);
    pool->members[index] = 0;
    pthread_mutex_unlock(&pool->lock);
}
