#include "src/shm/call_log.h"

#include "src/base/clock.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert(sizeof(struct call_log) <= SEGMENT_CALL_LOG_BYTES, "it fits in a segment");

static const struct runtime *node; /* NULL unless the logs are shared */
static struct call_log unshared;
static struct call_log *own = &unshared;

static struct call_log *in_segment(const struct runtime *runtime, int node_rank)
{
    return (struct call_log *)(arena_segment(&runtime->arena, node_rank) + SEGMENT_CALL_LOG);
}

enum status call_log_open(struct runtime *runtime, const struct group *neighbours)
{
    int64_t is_shared =
        runtime->arena.base != NULL &&
        arena_allocate(&runtime->arena, in_segment(runtime, runtime->node_rank), sizeof(*own));
    const enum status status = runtime->transport->least(neighbours, &is_shared, 1);
    if (status == STATUS_OK && is_shared) {
        node = runtime;
        own = in_segment(runtime, runtime->node_rank);
    }
    return status;
}

bool call_log_is_shared(void)
{
    return node != NULL;
}

void call_log_close(void)
{
    atomic_store_explicit(&own->is_closed, true, memory_order_relaxed);
    own = &unshared;
    node = NULL;
}

struct call_log *call_log_of(int node_rank)
{
    return node != NULL && node_rank >= 0 && node_rank < node->node_size
               ? in_segment(node, node_rank)
               : NULL;
}

struct call_log *call_log_own(void)
{
    return own;
}

/* The key's count, or the free one that it would get. */
static struct call_count *find_count(struct call_log *log, uint64_t members, bool takes)
{
    for (size_t i = 0; i < LENGTH_OF(log->counts); i++) {
        struct call_count *count = &log->counts[(members + i) % LENGTH_OF(log->counts)];
        uint64_t found = atomic_load_explicit(&count->members, memory_order_relaxed);
        if (found == 0 && takes)
            (void)atomic_compare_exchange_strong_explicit(
                &count->members, &found, members, memory_order_relaxed, memory_order_relaxed);
        if (found == 0 || found == members)
            return count;
    }
    return NULL;
}

struct call_count *call_log_counter(uint64_t members)
{
    return find_count(own, members, true);
}

/* It ticks every few milliseconds, and is the quickest to read. */
static uint64_t coarse_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* Each thread starts at a place of its own, so that its last call stays there. */
struct log_entry *call_log_take(void)
{
    static atomic_uint threads;
    static _Thread_local struct {
        int32_t id;
        unsigned place;
    } thread __attribute__((tls_model("initial-exec")));
    if (thread.id == 0) {
        thread.id = (int32_t)syscall(SYS_gettid);
        thread.place = atomic_fetch_add_explicit(&threads, 1, memory_order_relaxed);
    }
    for (unsigned i = 0; i < CALL_LOG_ENTRIES; i++) {
        struct log_entry *entry = &own->entries[(thread.place + i) % CALL_LOG_ENTRIES];
        uint64_t state = atomic_load_explicit(&entry->state, memory_order_relaxed);
        if (call_phase_of(state) == PHASE_LEFT &&
            atomic_compare_exchange_strong_explicit(&entry->state, &state,
                                                    state + PHASES + PHASE_CHANGING,
                                                    memory_order_acquire, memory_order_relaxed)) {
            entry->thread = thread.id;
            entry->since = coarse_ns();
            return entry;
        }
    }
    return NULL;
}

void call_log_move(struct log_entry *entry, enum call_phase phase)
{
    uint64_t state = atomic_load_explicit(&entry->state, memory_order_relaxed);
    const uint64_t use = state - call_phase_of(state);
    if (call_phase_of(state) == PHASE_IN_MPI)
        (void)atomic_compare_exchange_strong_explicit(&entry->state, &state, use + PHASE_INSIDE,
                                                      memory_order_relaxed, memory_order_relaxed);
    while (call_phase_of(state) == PHASE_EXPIRED)
        clock_sleep(NS_PER_SECOND);
    if (phase == PHASE_LEFT)
        entry->since = coarse_ns();
    atomic_store_explicit(&entry->state, use + phase, memory_order_release);
}

bool call_log_read(const struct log_entry *entry, struct log_entry *copy)
{
    enum { TRIES = 1000 };
    for (int tries = 0; tries < TRIES; tries++) {
        const uint64_t state = atomic_load_explicit(&entry->state, memory_order_acquire);
        if (state == 0)
            return false;
        copy->since = entry->since;
        copy->thread = entry->thread;
        copy->call = entry->call;
        atomic_init(&copy->state, state);
        copy->call.name[CALL_LOG_NAME_BYTES - 1] = '\0';
        atomic_signal_fence(memory_order_seq_cst);
        if (call_phase_of(state) != PHASE_CHANGING &&
            atomic_load_explicit(&entry->state, memory_order_acquire) == state)
            return copy->call.id.collective < COLLECTIVE_KINDS;
    }
    return false;
}

static bool are_alike(const struct logged_call *one, const struct logged_call *other)
{
    return one->members == other->members && one->id.collective == other->id.collective &&
           one->id.number == other->id.number && strcmp(one->name, other->name) == 0;
}

/* Threads with communicators of the same members enter their calls in any order. So the counts come
 * second, and whoever is not absent by them is still elsewhere. */
enum standing call_log_standing(int node_rank, const struct logged_call *call)
{
    struct call_log *log = call_log_of(node_rank);
    for (int i = 0; i < CALL_LOG_ENTRIES; i++) {
        struct log_entry entry;
        if (call_log_read(&log->entries[i], &entry) && call_log_is_inside(&entry) &&
            are_alike(&entry.call, call))
            return STANDING_INSIDE;
    }
    const struct call_count *count = find_count(log, call->members, false);
    if (count == NULL || call->position == 0)
        return STANDING_ELSEWHERE;
    const uint64_t calls = atomic_load_explicit(&count->calls, memory_order_relaxed);
    const bool made_another =
        atomic_load_explicit(&count->last, memory_order_relaxed) != call->id.collective;
    return calls < call->position || (calls == call->position && made_another) ? STANDING_ABSENT
                                                                               : STANDING_ELSEWHERE;
}
