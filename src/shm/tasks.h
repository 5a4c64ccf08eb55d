/* Calls that go on after their start has returned. Each is a task in its team's queue, whose fiber
 * runs one after the other and yields in every wait. Any thread may advance any queue.
 *
 * Doorbells. A rank shows in shared memory whether it has tasks, and whether a thread of the
 * program attends to them. A rank that has waited for a while looks at all of the node's, again and
 * again, and wakes the service threads of those that are unattended. So no wake-up can be lost, and
 * nothing needs an order. A service thread that finds nothing to do says for how long it wants to
 * be left alone.
 *
 * Threads. A task may go on in the service thread, so it never calls MPI, and holds nothing of a
 * thread's across a yield. Its handles and votes travel in rounds (meeting.h). It has a staging
 * area of its own in place of `exchange` (staging.h). The `mpi` route is chosen before its start,
 * from what all ranks know alike. The error handler and the report come at its completion. */
#ifndef ALLFOLD_SHM_TASKS_H
#define ALLFOLD_SHM_TASKS_H

#include "src/base/fiber.h"
#include "src/shm/runtime.h"

enum urgency {
    URGENCY_NONE,
    URGENCY_LOW,  /* it posts at its start all that peers are likely to need */
    URGENCY_HIGH, /* peers need its further rounds */
    URGENCY_EAGER /* and it is worth advancing before anyone waits */
};

struct task {
    void (*run)(struct task *task);
    enum urgency urgency;
    /* From the start on. */
    struct task *next;
    uint64_t number;
};

struct task_queue {
    struct fiber fiber; /* comes first */
    uint64_t started;   /* by one thread at a time, as MPI orders a communicator's calls */
    _Atomic uint64_t awaited, finished;
    struct task *running; /* its taker's */
    /* Under the lock. */
    struct task *first, *last;
    struct task_queue *next, **link; /* among those that have tasks */
    atomic_bool is_taken;            /* read without it as a hint */
};

/* The highest of this rank's. */
extern _Atomic enum urgency tasks_urgency __attribute__((visibility("hidden")));

/* After false, all that this thread knows of are seen done. */
static inline bool tasks_any(void)
{
    return atomic_load_explicit(&tasks_urgency, memory_order_acquire) != URGENCY_NONE;
}

/* In MPI_Init, ahead of a vote among the node's ranks; false if this one can have no tasks. */
bool tasks_open(struct runtime *runtime);

/* NULL if memory runs out. Only a queue whose tasks are done may be destroyed. */
struct task_queue *task_queue_create(void);
void task_queue_destroy(struct task_queue *queue);

/* Waits for nothing. With `runs_now`, the queue goes on up to its first wait. */
void task_start(struct task_queue *queue, struct task *task, bool runs_now);

static inline bool task_is_done(const struct task_queue *queue, uint64_t number)
{
    return atomic_load_explicit(&queue->finished, memory_order_acquire) >= number;
}

static inline bool task_queue_is_taken(const struct task_queue *queue)
{
    return atomic_load_explicit(&queue->is_taken, memory_order_relaxed);
}

/* The program wants the tasks up to this one, so ALLFOLD_TIMEOUT now applies to them. */
static inline void task_note_awaited(struct task_queue *queue, uint64_t number)
{
    if (atomic_load_explicit(&queue->awaited, memory_order_relaxed) < number)
        atomic_store_explicit(&queue->awaited, number, memory_order_relaxed);
}

struct turn {
    unsigned spins;    /* the polls that a queue which is alone may make before it yields */
    bool runs_errands; /* only within the program's own calls on requests */
};

/* Gives a turn to each queue that no other thread is running. Returns whether any has moved. */
bool tasks_advance(struct turn turn);

/* Around a loop of that, which makes the service thread needless. */
void tasks_attend(bool attends);

/* Whether a thread of a rank is in such a loop. */
bool tasks_are_attended(const struct runtime *runtime, int node_rank);

/* For a rank that has waited so long for its peers. */
void tasks_ring_peers(uint64_t now, uint64_t waited_ns);

#endif
