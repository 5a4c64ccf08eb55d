/* Where a call goes: to the back end, or to the function that it would reach without Allfold.
 *
 * If a library that came with the program has the name, the exported function is the same for all
 * callers. Else most come by its twin, and for the rest the answer is kept by place of return. */
#ifndef ALLFOLD_MPI_FRONT_DISPATCH_H
#define ALLFOLD_MPI_FRONT_DISPATCH_H

#include "mpi/front/entries.h"

#include <stdatomic.h>
#include <stddef.h>

/* Never changed or freed, once it is in a list. */
struct call_site {
    const void *caller;
    any_function *target;
    const struct call_site *next;
};

enum { SITE_LISTS = 32 };

extern _Atomic(any_function *) dispatch_targets[ENTRY_COUNT] __attribute__((visibility("hidden")));
extern _Atomic(any_function *) dispatch_served_targets[ENTRY_COUNT]
    __attribute__((visibility("hidden")));
extern _Atomic(const struct call_site *) dispatch_sites[ENTRY_COUNT][SITE_LISTS]
    __attribute__((visibility("hidden")));

__attribute__((always_inline)) static inline const struct call_site *
dispatch_site(enum entry entry, const void *caller)
{
    const struct call_site *site = atomic_load_explicit(
        &dispatch_sites[entry][(uintptr_t)caller % SITE_LISTS], memory_order_acquire);
    while (site != NULL && site->caller != caller)
        site = site->next;
    return site;
}

/* NULL says nothing. */
__attribute__((always_inline)) static inline any_function *dispatch_recall(enum entry entry,
                                                                           const void *caller)
{
    any_function *target = atomic_load_explicit(&dispatch_targets[entry], memory_order_acquire);
    if (__builtin_expect(target != NULL, 1))
        return target;
    const struct call_site *site = dispatch_site(entry, caller);
    return site != NULL ? site->target : NULL;
}

static inline any_function *dispatch_recall_served(enum entry entry)
{
    return atomic_load_explicit(&dispatch_served_targets[entry], memory_order_acquire);
}

/* For the exported function, and for its twin. They load the back end at the first call that means
 * an MPI. NULL if nothing has this function. */
any_function *dispatch_find(enum entry entry, any_function *twin, const void *caller);
any_function *dispatch_find_served(enum entry entry, any_function *twin, const void *caller);

/* Whether a call has shown that the exported function is the same for all callers. */
static inline bool dispatch_is_for_all(enum entry entry)
{
    return atomic_load_explicit(&dispatch_targets[entry], memory_order_relaxed) != NULL;
}

#endif
