#include "mpi/front/dispatch.h"

#include "mpi/front/back_end.h"
#include "mpi/front/bypass.h"
#include "mpi/front/caller.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

_Atomic(any_function *) dispatch_targets[ENTRY_COUNT];
_Atomic(any_function *) dispatch_served_targets[ENTRY_COUNT];
_Atomic(const struct call_site *) dispatch_sites[ENTRY_COUNT][SITE_LISTS];

/* Without memory, the next call asks the loader again. */
static void remember(enum entry entry, const void *caller, any_function *target)
{
    _Atomic(const struct call_site *) *list =
        &dispatch_sites[entry][(uintptr_t)caller % SITE_LISTS];
    struct call_site *site = malloc(sizeof(*site));
    if (site == NULL)
        return;
    *site = (struct call_site){caller, target, atomic_load_explicit(list, memory_order_acquire)};
    while (!atomic_compare_exchange_weak_explicit(list, &site->next, site, memory_order_acq_rel,
                                                  memory_order_acquire))
        continue;
}

/* Loads the back end for the first MPI that is asked about. */
static bool is_served(const void *mpi)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (mpi == NULL)
        return false;
    if (back_end_mpi() == NULL) {
        pthread_mutex_lock(&lock);
        if (back_end_mpi() == NULL) {
            back_end_load(mpi);
            bypass_look_for_init();
            (void)dlerror(); /* the program must not find our misses there */
        }
        pthread_mutex_unlock(&lock);
    }
    return back_end_mpi() == mpi;
}

static any_function *find_own(enum entry entry, const void *caller)
{
    if (entry == ENTRY_allfold_init)
        bypass_note_served(entry); /* before the back end is loaded, and MPI_Init is missed */
    const void *mpi = back_end_mpi() != NULL ? back_end_mpi() : caller_mpi(caller);
    const struct wrapper *wrapper = is_served(mpi) ? back_end_wrapper(entry) : NULL;
    if (wrapper == NULL)
        return NULL;
    atomic_store_explicit(&dispatch_targets[entry], wrapper->function, memory_order_release);
    return wrapper->function;
}

static any_function *target_of(enum entry entry, struct link link)
{
    struct wrapper *wrapper = is_served(link.mpi) ? back_end_wrapper(entry) : NULL;
    if (link.mpi != NULL && !link.is_for_all)
        chain_pin(link.function);
    if (wrapper == NULL)
        return link.function;
    any_function *unset = NULL;
    __atomic_compare_exchange_n(&wrapper->next, &unset, link.function, false, __ATOMIC_ACQ_REL,
                                __ATOMIC_ACQUIRE);
    bypass_note_served(entry);
    return wrapper->function;
}

static any_function *find_mpis(enum entry entry, any_function *twin, const void *caller)
{
    bool is_bound = false;
    const struct link link = caller_find(entry, twin, caller, &is_bound);
    any_function *target = target_of(entry, link);
    /* Tail calls may share a place of return. So it never stands for a stub, which would drop an
     * MPI's call without a word. */
    if (link.is_for_all)
        atomic_store_explicit(&dispatch_targets[entry], target, memory_order_release);
    else if (target != NULL ? link.mpi != NULL && !is_bound : back_end_mpi() != NULL)
        remember(entry, caller, target);
    return target;
}

any_function *dispatch_find_served(enum entry entry, any_function *twin, const void *caller)
{
    const struct link link = caller_find_served(entry, twin, caller);
    any_function *target = target_of(entry, link);
    if (link.mpi != NULL || link.is_for_all)
        atomic_store_explicit(&dispatch_served_targets[entry], target, memory_order_release);
    return target;
}

any_function *dispatch_find(enum entry entry, any_function *twin, const void *caller)
{
    if (dispatch_recall(entry, caller) != NULL || dispatch_site(entry, caller) != NULL)
        return dispatch_recall(entry, caller);
    return entry_is_own(entry) ? find_own(entry, caller) : find_mpis(entry, twin, caller);
}
