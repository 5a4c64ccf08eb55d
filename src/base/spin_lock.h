/* For a few stores on a hot path: half the atomic operations of a mutex. Its holder may share this
 * thread's core, so a wait yields. */
#ifndef ALLFOLD_BASE_SPIN_LOCK_H
#define ALLFOLD_BASE_SPIN_LOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

static inline void spin_lock(atomic_bool *lock)
{
    enum { SPINS = 256 };
    while (atomic_exchange_explicit(lock, true, memory_order_acquire))
        for (unsigned polls = 0; atomic_load_explicit(lock, memory_order_relaxed); polls++)
            if (polls >= SPINS)
                sched_yield();
}

static inline void spin_unlock(atomic_bool *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}

#endif
