#include "src/cuda/observer.h"

#include "src/cuda/allocations.h"
#include "src/cuda/captures.h"
#include "src/cuda/hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

/* The program's threads are its readers. Writers only try, so a reader never waits for a queue. */
static pthread_rwlock_t activity = PTHREAD_RWLOCK_INITIALIZER;
static _Atomic(const struct hooks *) installed;
static _Thread_local bool looking_up __attribute__((tls_model("initial-exec")));

static void *driver_symbol(const char *name)
{
    void *library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    looking_up = true;
    void *function = library != NULL ? dlsym(library, name) : NULL;
    looking_up = false;
    (void)dlerror(); /* the program must not find our misses there */
    return function;
}

bool observer_is_looking_up(void)
{
    return looking_up;
}

static void unlock_idle(void)
{
    pthread_rwlock_unlock(&activity);
}

static bool lock_idle(void)
{
    if (pthread_rwlock_trywrlock(&activity) != 0)
        return false;
    if (!captures_exist())
        return true;
    unlock_idle();
    return false;
}

static void set_hooks(const struct hooks *hooks)
{
    atomic_store_explicit(&installed, hooks, memory_order_release);
}

const struct observer own_observer = {.driver_symbol = driver_symbol,
                                      .sees_allocations = allocations_are_observed,
                                      .has_allocation = allocations_contain,
                                      .lock_idle = lock_idle,
                                      .unlock_idle = unlock_idle,
                                      .set_hooks = set_hooks};
const struct observer *observer = &own_observer;

/* NULL until there is a back end. */
static const struct hooks *hooks_now(void)
{
    return atomic_load_explicit(&installed, memory_order_acquire);
}

static bool is_child(const struct hooks *hooks)
{
    return hooks != NULL && hooks->is_child();
}

bool observer_await_frees(void)
{
    const struct hooks *hooks = hooks_now();
    return hooks != NULL && hooks->await_frees();
}

void observer_note_allocation(uint64_t base)
{
    if (!is_child(hooks_now()))
        allocations_add(base);
}

bool observer_note_free(uint64_t base, bool synchronizes)
{
    const struct hooks *hooks = hooks_now();
    return !is_child(hooks) && allocations_remove(base) && hooks != NULL &&
           hooks->reclaim(base, synchronizes);
}

/* Allfold's own kernels wait for nothing, so they need not be kept apart from its set-up. */
bool observer_enter(void)
{
    const struct hooks *hooks = hooks_now();
    if (hooks != NULL && (hooks->is_child() || hooks->is_own_call()))
        return false;
    pthread_rwlock_rdlock(&activity);
    return true;
}

void observer_leave(bool entered)
{
    if (entered)
        pthread_rwlock_unlock(&activity);
}

void observer_leave_context(bool entered, void *destroyed, int device)
{
    const struct hooks *hooks = hooks_now();
    bool ended = hooks != NULL && hooks->forget_context(destroyed, device);
    observer_leave(entered);
    if (ended)
        hooks->reclaim_freed();
}
