/* The one wait loop:
 *
 *     for (struct wait wait = wait_begin(runtime); !ready(); )
 *         if (!wait_continue(&wait))
 *             return timed_out();
 *
 * It spins, then drives MPI as the MPI's own wait would, and gives the core away if another rank
 * may need it. It also advances this rank's tasks, and has its peers' advanced. In a task it only
 * yields, to a thread that is in this loop or has other things to do. */
#ifndef ALLFOLD_SHM_WAIT_H
#define ALLFOLD_SHM_WAIT_H

#include "src/base/deadline.h"
#include "src/shm/tasks.h"

enum { WAIT_SPINS = 128 }; /* a few microseconds */

/* WAIT_SPINS if this thread's last waits found work for MPI, as the next is then likely to; or 0.
 */
extern _Thread_local unsigned wait_spins_skipped
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

struct wait {
    const struct runtime *runtime;
    const struct group *group; /* whose ranks it is for, or NULL */
    enum deadline deadline;
    unsigned polls;
    unsigned long_polls;        /* in a row */
    bool gave_way;              /* in its last step */
    bool is_for_task;           /* its caller advances them */
    struct stopwatch stopwatch; /* starts once the wait has grown long enough to read the clock */
};

/* A wait for other ranks, which answers their roll calls. */
static inline struct wait wait_begin_among(const struct runtime *runtime, const struct group *group)
{
    return (struct wait){.runtime = runtime,
                         .group = group,
                         .polls = runtime->inputs.oversubscribed || fiber_current != NULL
                                      ? WAIT_SPINS
                                      : wait_spins_skipped};
}

static inline struct wait wait_begin(const struct runtime *runtime)
{
    return wait_begin_among(runtime, NULL);
}

static inline void wait_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

bool wait_patiently(struct wait *wait);

/* False once the wait has passed its deadline. */
static inline bool wait_continue(struct wait *wait)
{
    if (++wait->polls > WAIT_SPINS)
        return wait_patiently(wait);
    wait_relax();
    return true;
}

/* Until the task with this number is done. Its own waits keep the deadline. */
void wait_for_task(const struct runtime *runtime, struct task_queue *queue, uint64_t number);

#endif
