#include "src/cuda/allocations.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>

enum { HANDED_OUT = 1 << 0, MISSED = 1 << 1 };

static _Atomic unsigned wrappers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree; /* the addresses themselves are its keys */

void allocations_note_wrapper(bool handed_out)
{
    atomic_fetch_or_explicit(&wrappers, handed_out ? HANDED_OUT : MISSED, memory_order_relaxed);
}

bool allocations_are_observed(void)
{
    return atomic_load_explicit(&wrappers, memory_order_relaxed) == HANDED_OUT;
}

static const void *key_of(uint64_t base)
{
    return (const void *)base; /* NOLINT(performance-no-int-to-ptr): it is never followed */
}

static int compare(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* Without memory for a node, the allocation stays unseen. */
void allocations_add(uint64_t base)
{
    pthread_mutex_lock(&lock);
    (void)tsearch(key_of(base), &tree, compare);
    pthread_mutex_unlock(&lock);
}

bool allocations_contain(uint64_t base)
{
    pthread_mutex_lock(&lock);
    bool found = tfind(key_of(base), &tree, compare) != NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

bool allocations_remove(uint64_t base)
{
    pthread_mutex_lock(&lock);
    bool found = tdelete(key_of(base), &tree, compare) != NULL;
    pthread_mutex_unlock(&lock);
    return found;
}
