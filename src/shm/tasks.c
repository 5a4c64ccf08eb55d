#include "src/shm/tasks.h"

#include "src/base/clock.h"
#include "src/base/message.h"
#include "src/base/service.h"
#include "src/base/spin_lock.h"
#include "src/shm/arrival.h"
#include "src/simd/mode.h"

#include <stdlib.h>

enum {
    HIGH_RING_NS = 10000, /* a peer that is on its way from the start to the wait needs no help */
    LOW_RING_NS = 1000000,
    WAKE_UP_NS = 50000,
    IDLE_SPELL_NS = 50000,
    LONGEST_SPELL_NS = 1000000, /* the service thread has other work too */
    LONGEST_REST_NS = 1000000
};

struct doorbell {
    _Atomic uint32_t urgency; /* the highest of the rank's tasks */
    _Atomic uint32_t attendants;
    _Atomic uint64_t not_before; /* ns */
};

_Static_assert(sizeof(struct doorbell) <= SEGMENT_DOORBELL_BYTES, "it fits in a segment");

_Atomic enum urgency tasks_urgency;

static struct runtime *node; /* NULL: this rank has no doorbell */
static struct doorbell *own;

/* Guards the lists, and is never held while a task runs. */
static atomic_bool lock;
static struct task_queue *active;
static size_t pending[URGENCY_EAGER + 1];

static struct doorbell *doorbell_of(const struct runtime *runtime, int node_rank)
{
    return (struct doorbell *)(arena_segment(&runtime->arena, node_rank) + SEGMENT_DOORBELL);
}

bool tasks_open(struct runtime *runtime)
{
    if (runtime->arena.base == NULL)
        return false;
    own = doorbell_of(runtime, runtime->node_rank);
    service_set_rank(runtime->node_rank);
    node = arena_allocate(&runtime->arena, own, sizeof(*own)) ? runtime : NULL;
    return node != NULL;
}

/* The x87 control word travels with a fiber, but its flags stay with the thread, where one that is
 * unmasked would trap. So fibers are made and run in the default mode. */
#define FIBER_MODE FOLD_LONG_DOUBLE

static void run_tasks(struct fiber *fiber)
{
    struct task_queue *queue = (struct task_queue *)fiber;
    for (;;) {
        queue->running->run(queue->running);
        queue->running = NULL;
        fiber->can_rest = false;
        fiber->has_moved = true;
        fiber_yield(fiber);
    }
}

struct task_queue *task_queue_create(void)
{
    struct task_queue *queue = calloc(1, sizeof(*queue));
    struct simd_mode_guard mode;
    simd_mode_begin(FIBER_MODE, &mode);
    const bool is_made = queue != NULL && fiber_create(&queue->fiber, run_tasks);
    simd_mode_end(FIBER_MODE, &mode);
    if (is_made)
        return queue;
    free(queue);
    return NULL;
}

void task_queue_destroy(struct task_queue *queue)
{
    if (queue != NULL)
        fiber_destroy(&queue->fiber);
    free(queue);
}

/* Needs the lock. */
static void publish(void)
{
    enum urgency urgency = URGENCY_EAGER;
    while (urgency > URGENCY_NONE && pending[urgency] == 0)
        urgency--;
    atomic_store_explicit(&own->urgency, urgency, memory_order_relaxed);
    atomic_store_explicit(&tasks_urgency, urgency, memory_order_release);
}

/* Returns whether it is done. */
static bool resume(struct task_queue *queue, struct task *task, struct turn turn, bool *moved)
{
    const bool is_timed = arrival_is_pending; /* that is about this thread's own call */
    arrival_is_pending = false;
    queue->running = task;
    queue->fiber.has_moved = false;
    queue->fiber.is_awaited =
        atomic_load_explicit(&queue->awaited, memory_order_relaxed) >= task->number;
    queue->fiber.spins = turn.spins;
    queue->fiber.has_errands_run = turn.runs_errands;
    do {
        struct simd_mode_guard mode;
        simd_mode_begin(FIBER_MODE, &mode);
        queue->fiber.errand = NULL;
        fiber_resume(&queue->fiber);
        simd_mode_end(FIBER_MODE, &mode);
        if (queue->fiber.errand != NULL)
            queue->fiber.errand(queue->fiber.errand_argument);
    } while (queue->fiber.errand != NULL);
    arrival_is_pending = is_timed;
    *moved |= queue->fiber.has_moved;
    return queue->running == NULL;
}

/* Needs the lock, and lets go of it meanwhile. Returns the next queue. */
static struct task_queue *give_turn(struct task_queue *queue, struct turn turn, bool *moved)
{
    for (bool goes_on = !task_queue_is_taken(queue); goes_on;) {
        struct task *task = queue->first;
        atomic_store_explicit(&queue->is_taken, true, memory_order_relaxed);
        spin_unlock(&lock);
        const bool is_done = resume(queue, task, turn, moved);
        spin_lock(&lock);
        atomic_store_explicit(&queue->is_taken, false, memory_order_relaxed);
        if (!is_done)
            break;
        struct task_queue *next = queue->next;
        queue->first = task->next;
        goes_on = queue->first != NULL;
        if (!goes_on && (*queue->link = next) != NULL)
            next->link = queue->link;
        pending[task->urgency]--;
        /* The task may now be freed, and an empty queue too. */
        atomic_store_explicit(&queue->finished, task->number, memory_order_release);
        publish();
        if (!goes_on)
            return next;
    }
    return queue->next;
}

bool tasks_advance(struct turn turn)
{
    bool moved = false;
    if (!tasks_any() || fiber_current != NULL || fiber_pins != 0)
        return false;
    spin_lock(&lock);
    if (active != NULL && active->next != NULL)
        turn.spins = 0;
    for (struct task_queue *queue = active; queue != NULL;)
        queue = give_turn(queue, turn, &moved);
    spin_unlock(&lock);
    return moved;
}

void tasks_attend(bool attends)
{
    atomic_fetch_add_explicit(&own->attendants, attends ? 1 : UINT32_MAX, memory_order_relaxed);
}

static bool is_unattended(const struct doorbell *doorbell)
{
    return atomic_load_explicit(&doorbell->attendants, memory_order_relaxed) == 0;
}

bool tasks_are_attended(const struct runtime *runtime, int node_rank)
{
    return !is_unattended(doorbell_of(runtime, node_rank));
}

/* The service thread's part. It goes on while tasks move, and rests the longer the less they do. */
static enum service_pace serve(void *unused)
{
    static uint64_t rest_ns;
    (void)unused;
    const uint64_t began = clock_ns();
    uint64_t now = began;
    /* With a core of its own, it can afford to wait for the peers' threads to wake up. */
    const bool lingers = node->has_spare_core && rest_ns == 0 &&
                         atomic_load_explicit(&own->urgency, memory_order_relaxed) == URGENCY_EAGER;
    const uint64_t spell = lingers ? LONGEST_SPELL_NS : IDLE_SPELL_NS;
    for (uint64_t until = lingers ? now + spell : now;
         tasks_any() && is_unattended(own) && now <= until;) {
        atomic_store_explicit(&own->not_before, now + WAKE_UP_NS, memory_order_relaxed);
        const bool moved = tasks_advance((struct turn){0});
        now = clock_ns();
        if (!moved)
            continue;
        until = now + spell;
        rest_ns = 0;
        if (now - began > LONGEST_SPELL_NS)
            return SERVICE_AT_ONCE;
    }
    const bool is_stuck = tasks_any() && is_unattended(own);
    atomic_store_explicit(&own->not_before, is_stuck ? now + rest_ns : 0, memory_order_relaxed);
    rest_ns = is_stuck ? size_min(2 * rest_ns + IDLE_SPELL_NS, LONGEST_REST_NS) : 0;
    return is_stuck && atomic_load_explicit(&own->urgency, memory_order_relaxed) == URGENCY_EAGER
               ? SERVICE_SOON
               : SERVICE_ON_SIGNAL;
}

static void wake(int node_rank)
{
    service_signal_rank(&arena_header(&node->arena)->signals, node_rank);
}

static void call_service(void)
{
    struct arena_header *header = arena_header(&node->arena);
    atomic_store_explicit(&header->has_tasks, true, memory_order_release);
    if (!service_start(SERVICE_TASKS, serve, NULL, &header->signals))
        message_say("no thread can be started: this rank's nonblocking reductions advance only "
                    "while it waits for or tests a request");
}

void task_start(struct task_queue *queue, struct task *task, bool runs_now)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const uint64_t number = task->number = ++queue->started;
    const bool is_eager = task->urgency == URGENCY_EAGER;
    task->next = NULL;
    pthread_once(&once, call_service);
    spin_lock(&lock);
    if (queue->first != NULL) {
        queue->last->next = task;
        if (task->urgency == URGENCY_LOW) /* it cannot post yet */
            task->urgency = URGENCY_HIGH;
    } else {
        queue->first = task;
        if ((queue->next = active) != NULL)
            active->link = &queue->next;
        queue->link = &active;
        active = queue;
    }
    queue->last = task;
    pending[task->urgency]++;
    publish();
    if (runs_now && fiber_pins == 0)
        give_turn(queue, (struct turn){.runs_errands = true}, &(bool){false});
    const bool wakes =
        is_eager && !task_is_done(queue, number) &&
        (queue->first != task || task_queue_is_taken(queue) || !queue->fiber.can_rest);
    spin_unlock(&lock);
    if (wakes)
        wake(node->node_rank);
}

void tasks_ring_peers(uint64_t now, uint64_t waited_ns)
{
    if (waited_ns < HIGH_RING_NS || node == NULL || node->arena.base == NULL ||
        !atomic_load_explicit(&arena_header(&node->arena)->has_tasks, memory_order_acquire))
        return;
    const uint32_t least = waited_ns < LOW_RING_NS ? URGENCY_HIGH : URGENCY_LOW;
    for (int rank = 0; rank < node->node_size; rank++) {
        struct doorbell *doorbell = doorbell_of(node, rank);
        uint64_t not_before = atomic_load_explicit(&doorbell->not_before, memory_order_relaxed);
        /* A time further off than any rest is of another clock, as in a time namespace. */
        const bool rests = not_before > now && not_before - now <= 2 * (uint64_t)LONGEST_REST_NS;
        if (atomic_load_explicit(&doorbell->urgency, memory_order_relaxed) >= least &&
            is_unattended(doorbell) && !rests &&
            (rank != node->node_rank || fiber_current != NULL || fiber_pins != 0) &&
            atomic_compare_exchange_strong_explicit(&doorbell->not_before, &not_before,
                                                    now + WAKE_UP_NS, memory_order_relaxed,
                                                    memory_order_relaxed))
            wake(rank);
    }
}
