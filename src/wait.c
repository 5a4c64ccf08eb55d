#include "src/wait.h"

#include <sched.h>

enum {
    POLLS_PER_PROGRESS = 16,
    /* Longer than a nap takes, or ranks would send each other to sleep in turn. */
    PATIENCE_NS = 300000,
    NAP_NS = 50000
};

bool wait_patiently(struct wait *wait)
{
    const struct runtime *runtime = wait->runtime;
    if (runtime->basis.crowded)
        sched_yield();
    else
        wait_relax();
    if (wait->polls % POLLS_PER_PROGRESS != 0)
        return true;

    runtime->transport->progress();
    uint64_t waited = stopwatch_read(&wait->stopwatch, runtime->basis.settings.timeout);
    if (waited > PATIENCE_NS && runtime->rationed)
        nanosleep(&(struct timespec){0, NAP_NS}, NULL); /* a yield would still burn the quota */
    else if (waited > PATIENCE_NS)
        sched_yield(); /* threads or other jobs may crowd the node in ways that we cannot count */
    if (runtime->basis.settings.timeout == 0)
        return true;
    if (waited > PATIENCE_NS && wait->group != NULL)
        runtime->transport->answer_roll_call(wait->group);
    return waited < runtime->basis.settings.timeout;
}
