/* The requests that Allfold must see completed, by handle: its own (served.h), and some of the
 * MPI's (staged.h).
 *
 * A call that takes requests claims these among them first, and settles them afterwards. Looking
 * only afterwards would not do: once the MPI has freed a request, another thread can get the same
 * handle. */
#ifndef ALLFOLD_MPI_REQUESTS_TABLE_H
#define ALLFOLD_MPI_REQUESTS_TABLE_H

#include "mpi/pmpi.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pending {
    struct pending *next; /* in its bucket */
    MPI_Request handle;
    bool is_served;
    bool is_persistent;
    bool is_active;

    /* A claimed one is its thread's alone, and no other claim finds it. */
    atomic_bool is_claimed;
    struct pending *next_claimed; /* or spare */
    int index;                    /* among the call's requests */
    bool is_replaced;             /* there, by `stand_in` */
    MPI_Request stand_in;
};

extern atomic_size_t table_in_use __attribute__((visibility("hidden")));

/* Relaxed is enough: whoever holds a request has learnt of it after it was counted. */
static inline bool table_is_empty(void)
{
    return atomic_load_explicit(&table_in_use, memory_order_relaxed) == 0;
}

enum { TABLE_BUCKET_BITS = 10, TABLE_BUCKETS = 1 << TABLE_BUCKET_BITS };

extern atomic_bool table_bucket_is_used[TABLE_BUCKETS] __attribute__((visibility("hidden")));

static inline size_t table_bucket_of(MPI_Request handle)
{
    return (uint64_t)(uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BUCKET_BITS);
}

/* Spares most of the MPI's own requests the lock. */
static inline bool table_may_hold(MPI_Request handle)
{
    return atomic_load_explicit(&table_bucket_is_used[table_bucket_of(handle)],
                                memory_order_relaxed);
}

/* Unless it is claimed, any thread can find it from then on. */
void table_add(struct pending *pending);

/* Takes a claimed one. */
void table_remove(struct pending *pending);

/* NULL if the handle is none of these, or is claimed. */
struct pending *table_claim(MPI_Request handle);

static inline void table_unclaim(struct pending *pending)
{
    atomic_store_explicit(&pending->is_claimed, false, memory_order_release);
}

/* A served one keeps its handle for the next call. It stays claimed, and does not count as in use.
 * Taking gives NULL if there is none. */
void table_put_spare(struct pending *pending);
struct pending *table_take_spare(void);

/* For MPI_Finalize: empties the table, and returns all as a list by `next`. */
struct pending *table_take_all(void);

#endif
