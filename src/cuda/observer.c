#include "src/cuda/observer.h"

#include "src/cuda/hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Threads that launch are its readers. Writers only try, so a reader never waits for a queue. */
static pthread_rwlock_t activity = PTHREAD_RWLOCK_INITIALIZER;
static _Atomic unsigned launch_count;
static _Atomic uint64_t most_cooperative_blocks;
static _Atomic(const struct hooks *) installed;
/* Volatile: glibc declares that dlsym never calls back, but the front's own does. */
static _Thread_local volatile bool looking_up __attribute__((tls_model("initial-exec")));

enum { HANDED_OUT = 1 << 0, MISSED = 1 << 1 };
static _Atomic unsigned wrappers;

static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;
static void *allocations; /* a tree whose keys are the addresses themselves */
static void *pieces;      /* a tree of struct piece, under the same lock */

/* The graph captures that are under way, by the streams in which they began. Beyond these, they are
 * only counted. */
enum { MOST_KNOWN_CAPTURES = 64 };
static struct {
    pthread_mutex_t lock;
    void *streams[MOST_KNOWN_CAPTURES]; /* threads' default streams share a handle */
    int known;
    _Atomic int count;
} captures = {.lock = PTHREAD_MUTEX_INITIALIZER};

void observer_note_wrapper(bool handed_out)
{
    atomic_fetch_or_explicit(&wrappers, handed_out ? HANDED_OUT : MISSED, memory_order_relaxed);
}

static unsigned launches(void)
{
    return atomic_load_explicit(&launch_count, memory_order_relaxed);
}

static uint64_t cooperative_blocks(void)
{
    return atomic_load_explicit(&most_cooperative_blocks, memory_order_relaxed);
}

static bool sees_allocations(void)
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

static bool has_allocation(uint64_t base)
{
    pthread_mutex_lock(&allocations_lock);
    bool found = tfind(key_of(base), &allocations, compare) != NULL;
    pthread_mutex_unlock(&allocations_lock);
    return found;
}

/* Ranges that overlap are equal. No two in the tree do. */
static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    return a->base < b->base ? -(b->base - a->base >= a->bytes) : a->base - b->base >= b->bytes;
}

/* Needs the lock. */
static struct piece *piece_in(struct piece range)
{
    void *node = tfind(&range, &pieces, compare_pieces);
    return node != NULL ? *(struct piece **)node : NULL;
}

static struct piece piece_at(uint64_t address)
{
    pthread_mutex_lock(&allocations_lock);
    const struct piece *found = piece_in((struct piece){address, 1});
    const struct piece piece = found != NULL ? *found : (struct piece){0};
    pthread_mutex_unlock(&allocations_lock);
    return piece;
}

void observer_begin_capture(void *stream)
{
    pthread_mutex_lock(&captures.lock);
    if (captures.known < MOST_KNOWN_CAPTURES)
        captures.streams[captures.known++] = stream;
    captures.count++;
    pthread_mutex_unlock(&captures.lock);
}

void observer_end_capture(void *stream)
{
    if (captures.count == 0)
        return;
    pthread_mutex_lock(&captures.lock);
    int index = 0;
    while (index < captures.known && captures.streams[index] != stream)
        index++;
    if (index < captures.known || captures.count > captures.known)
        captures.count--;
    if (index < captures.known)
        captures.streams[index] = captures.streams[--captures.known];
    pthread_mutex_unlock(&captures.lock);
}

void observer_end_all_captures(void)
{
    if (captures.count == 0)
        return;
    pthread_mutex_lock(&captures.lock);
    captures.count = captures.known = 0;
    pthread_mutex_unlock(&captures.lock);
}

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

static void begin_launch(void)
{
    pthread_rwlock_rdlock(&activity);
    atomic_fetch_add_explicit(&launch_count, 1, memory_order_relaxed);
}

static void unlock(void)
{
    pthread_rwlock_unlock(&activity);
}

static bool lock_idle(void)
{
    if (pthread_rwlock_trywrlock(&activity) != 0)
        return false;
    if (captures.count == 0)
        return true;
    unlock();
    return false;
}

static void set_hooks(const struct hooks *hooks)
{
    atomic_store_explicit(&installed, hooks, memory_order_release);
}

const struct observer own_observer = {.driver_symbol = driver_symbol,
                                      .sees_allocations = sees_allocations,
                                      .has_allocation = has_allocation,
                                      .piece_at = piece_at,
                                      .lock_idle = lock_idle,
                                      .unlock_idle = unlock,
                                      .begin_launch = begin_launch,
                                      .end_launch = unlock,
                                      .launches = launches,
                                      .cooperative_blocks = cooperative_blocks,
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

void observer_note_cooperative(uint64_t blocks)
{
    uint64_t most = cooperative_blocks();
    while (most < blocks &&
           !atomic_compare_exchange_weak_explicit(&most_cooperative_blocks, &most, blocks,
                                                  memory_order_relaxed, memory_order_relaxed))
        continue;
    const struct hooks *hooks = hooks_now();
    if (most < blocks && hooks != NULL)
        hooks->tell_need();
}

bool observer_await_frees(void)
{
    const struct hooks *hooks = hooks_now();
    return hooks != NULL && hooks->await_frees();
}

/* Without memory for a node, the allocation stays unseen. */
void observer_note_allocation(uint64_t base)
{
    if (is_child(hooks_now()))
        return;
    pthread_mutex_lock(&allocations_lock);
    (void)tsearch(key_of(base), &allocations, compare);
    pthread_mutex_unlock(&allocations_lock);
}

bool observer_note_free(uint64_t base, bool synchronizes)
{
    const struct hooks *hooks = hooks_now();
    if (is_child(hooks))
        return false;
    pthread_mutex_lock(&allocations_lock);
    bool was_seen = tdelete(key_of(base), &allocations, compare) != NULL;
    pthread_mutex_unlock(&allocations_lock);
    return was_seen && hooks != NULL && hooks->reclaim(base, synchronizes);
}

/* Without memory for a node, the piece stays unseen. */
void observer_note_map(struct piece piece)
{
    const struct hooks *hooks = hooks_now();
    if (hooks != NULL && (hooks->is_child() || hooks->is_own_call()))
        return;
    observer_note_unmap(piece); /* should one have passed the wrappers by */
    struct piece *key = malloc(sizeof(*key));
    if (key == NULL)
        return;
    *key = piece;
    pthread_mutex_lock(&allocations_lock);
    void *node = tsearch(key, &pieces, compare_pieces);
    if (node == NULL || *(struct piece **)node != key)
        free(key);
    pthread_mutex_unlock(&allocations_lock);
}

void observer_note_unmap(struct piece range)
{
    const struct hooks *hooks = hooks_now();
    for (bool found = !is_child(hooks) && range.bytes > 0; found;) {
        pthread_mutex_lock(&allocations_lock);
        struct piece *piece = piece_in(range);
        found = piece != NULL && tdelete(piece, &pieces, compare_pieces) != NULL;
        pthread_mutex_unlock(&allocations_lock);
        if (found && hooks != NULL)
            hooks->reclaim_piece(piece->base);
        free(piece);
    }
}

/* Allfold's own calls may hold the lock already. Those that need it use begin_launch. */
bool observer_enter(void)
{
    const struct hooks *hooks = hooks_now();
    if (hooks != NULL && (hooks->is_child() || hooks->is_own_call()))
        return false;
    begin_launch();
    return true;
}

void observer_leave(bool entered)
{
    if (entered)
        unlock();
}

void observer_prepare_for_end(void *destroyed, int device, bool is_certain)
{
    const struct hooks *hooks = hooks_now();
    if (hooks != NULL && !hooks->is_child() && !hooks->is_own_call())
        hooks->prepare_for_end(destroyed, device, is_certain);
}

void observer_leave_context(bool entered, void *destroyed, int device)
{
    const struct hooks *hooks = hooks_now();
    bool ended = hooks != NULL && hooks->forget_context(destroyed, device);
    observer_leave(entered);
    if (ended)
        hooks->reclaim_freed();
}
