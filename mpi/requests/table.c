#include "mpi/requests/table.h"

#include "src/base/spin_lock.h"

atomic_size_t table_in_use;
atomic_bool table_bucket_is_used[TABLE_BUCKETS];

static atomic_bool lock;
static struct pending *buckets[TABLE_BUCKETS];
static struct pending *spares;

/* Needs the lock. */
static void count(int change)
{
    const size_t before = atomic_load_explicit(&table_in_use, memory_order_relaxed);
    atomic_store_explicit(&table_in_use, before + (size_t)change, memory_order_relaxed);
}

void table_add(struct pending *pending)
{
    const size_t bucket = table_bucket_of(pending->handle);
    spin_lock(&lock);
    pending->next = buckets[bucket];
    buckets[bucket] = pending;
    atomic_store_explicit(&table_bucket_is_used[bucket], true, memory_order_relaxed);
    count(1);
    spin_unlock(&lock);
}

void table_remove(struct pending *pending)
{
    const size_t bucket = table_bucket_of(pending->handle);
    struct pending **link = &buckets[bucket];
    spin_lock(&lock);
    while (*link != pending)
        link = &(*link)->next;
    *link = pending->next;
    atomic_store_explicit(&table_bucket_is_used[bucket], buckets[bucket] != NULL,
                          memory_order_relaxed);
    count(-1);
    spin_unlock(&lock);
}

struct pending *table_claim(MPI_Request handle)
{
    if (!table_may_hold(handle))
        return NULL;
    spin_lock(&lock);
    struct pending *pending = buckets[table_bucket_of(handle)];
    while (pending != NULL && (pending->handle != handle ||
                               atomic_load_explicit(&pending->is_claimed, memory_order_acquire)))
        pending = pending->next;
    if (pending != NULL)
        atomic_store_explicit(&pending->is_claimed, true, memory_order_relaxed);
    spin_unlock(&lock);
    return pending;
}

void table_put_spare(struct pending *pending)
{
    spin_lock(&lock);
    pending->next_claimed = spares;
    spares = pending;
    count(-1);
    spin_unlock(&lock);
}

struct pending *table_take_spare(void)
{
    spin_lock(&lock);
    struct pending *pending = spares;
    if (pending != NULL) {
        spares = pending->next_claimed;
        count(1);
    }
    spin_unlock(&lock);
    return pending;
}

struct pending *table_take_all(void)
{
    struct pending *all = NULL;
    if (spares == NULL && table_is_empty())
        return NULL; /* and the buckets' pages stay untouched */
    for (size_t bucket = 0; bucket < TABLE_BUCKETS; bucket++)
        while (buckets[bucket] != NULL) {
            struct pending *pending = buckets[bucket];
            buckets[bucket] = pending->next;
            pending->next = all;
            all = pending;
        }
    spares = NULL;
    atomic_store_explicit(&table_in_use, 0, memory_order_relaxed);
    return all;
}
