/* Giving the core away lets a peer run, but delays any message that only this rank's MPI can
 * answer. So a wait polls MPI whenever it has the core, and keeps the core while MPI has work. No
 * MPI says whether it had any, but such a poll takes several times as long as an idle one. */
#include "src/shm/wait.h"

#include <sched.h>

enum {
    /* Longer than a nap takes, or ranks would send each other to sleep in turn. */
    PATIENCE_NS = 300000,
    NAP_NS = 50000,
    TIME_SLICE_NS = 1000000, /* a yield that takes longer has gone to a thread that computes */
    LEAST_TURN_NS = 1000, /* a poll that takes longer has had work, or the MPI has yielded in it */
    MOST_LONG_POLLS = 8,  /* between two yields, in case it is merely slow */
    LEAST_WORK_NS = 200,
    LEAST_LINGER_NS = 8000, /* a peer's next message comes by then */
    POLLS_PER_SAMPLE = 32,  /* an idle MPI looks at some of its networks only now and then */
    POLLS_UNTIL_QUIET = 256,
    POLLS_PER_ROLL_CALL = 16,
    POLLS_PER_RING = 16
};

_Thread_local unsigned wait_spins_skipped __attribute__((tls_model("initial-exec")));

/* What this thread's waits have learned. Times are in ns. */
static _Thread_local struct {
    uint64_t idle_poll;   /* the least `sample` so far, or 0 */
    uint64_t sample;      /* the longest of the last few polls */
    unsigned polls;       /* of MPI */
    unsigned quiet_polls; /* since the last that had work */
    uint64_t absence;     /* how long the core was last away */
    uint64_t keep_until;  /* it is not given away before */
} pace __attribute__((tls_model("initial-exec")));

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static bool had_work(uint64_t poll)
{
    pace.sample = later(pace.sample, poll);
    if (++pace.polls % POLLS_PER_SAMPLE == 0) {
        if (pace.idle_poll == 0 || pace.sample < pace.idle_poll)
            pace.idle_poll = pace.sample;
        pace.sample = 0;
    }
    return poll > pace.idle_poll + pace.idle_poll / 2 + LEAST_WORK_NS;
}

static bool naps(const struct wait *wait)
{
    return wait->runtime->under_cpu_quota && wait->stopwatch.elapsed > PATIENCE_NS;
}

/* Whether to stay for the next message, after a poll that had work. Among ranks that share a core,
 * a quick yield costs no more than a message does; and a run of long polls may be the MPI's own
 * yields, which burn a quota. */
static bool lingers(const struct wait *wait)
{
    if (!wait->runtime->inputs.oversubscribed)
        return true;
    return naps(wait) ? wait->gave_way || pace.quiet_polls > 0 : pace.absence > PATIENCE_NS;
}

static void poll_mpi(struct wait *wait)
{
    wait->runtime->transport->progress();
    uint64_t now = clock_ns();
    uint64_t poll = now - wait->stopwatch.last_read;
    wait->long_polls = poll > LEAST_TURN_NS ? wait->long_polls + 1 : 0;
    if (had_work(poll)) {
        if (lingers(wait))
            pace.keep_until = later(pace.keep_until, now + LEAST_LINGER_NS + pace.absence / 64);
        pace.quiet_polls = 0;
        wait_spins_skipped = WAIT_SPINS;
    } else if (++pace.quiet_polls == POLLS_UNTIL_QUIET) {
        wait_spins_skipped = 0;
    }
    wait->gave_way = false;
}

/* Threads or other jobs may crowd the node in ways that we cannot count, so every long wait yields.
 * But if the ranks have a core each and a yield has not ended the wait, the next can wait: that
 * way a thread that computes gets a sixteenth more than its share at most. */
static void come_back(const struct wait *wait, uint64_t absence)
{
    pace.absence = absence;
    if (!wait->runtime->inputs.oversubscribed && !wait->runtime->under_cpu_quota)
        pace.keep_until =
            wait->stopwatch.last_read + (absence > TIME_SLICE_NS ? 16 * absence : NAP_NS);
}

/* After the MPI's own yield, another would pass up a turn in which to poll. */
static bool should_give_way(const struct wait *wait)
{
    if (wait->long_polls > 0 && wait->long_polls < MOST_LONG_POLLS && !naps(wait))
        return false;
    return !wait->gave_way && wait->stopwatch.last_read >= pace.keep_until &&
           (wait->runtime->inputs.oversubscribed || wait->stopwatch.elapsed > PATIENCE_NS);
}

static void give_way(struct wait *wait)
{
    if (naps(wait))
        clock_sleep(NAP_NS); /* a yield would still burn the quota */
    else
        sched_yield();
    wait->gave_way = true;
    wait->long_polls = 0;
}

static bool yield_task(struct wait *wait, struct fiber *fiber)
{
    fiber->has_moved |= wait->polls == WAIT_SPINS + 1; /* or it would be in the same wait */
    if (fiber->spins > 0) {
        fiber->spins--;
        wait->polls--;
        wait_relax();
        return true;
    }
    fiber_yield(fiber);
    return deadline_timeout() == 0 || !fiber->is_awaited ||
           !deadline_has_passed(wait->deadline, &wait->stopwatch);
}

/* One step for each look of the caller's, since Open MPI may itself yield in a poll. */
bool wait_patiently(struct wait *wait)
{
    const struct runtime *runtime = wait->runtime;
    if (fiber_current != NULL && fiber_pins == 0)
        return yield_task(wait, fiber_current);
    uint64_t before = wait->stopwatch.elapsed;
    bool in_time = !deadline_has_passed(wait->deadline, &wait->stopwatch);
    uint64_t waited = wait->stopwatch.elapsed;
    if (wait->gave_way)
        come_back(wait, waited - before);
    if (should_give_way(wait))
        give_way(wait);
    else
        poll_mpi(wait);
    if (tasks_any() && !wait->is_for_task)
        (void)tasks_advance((struct turn){0});
    if (wait->polls % POLLS_PER_RING == 0 || wait->gave_way)
        tasks_ring_peers(wait->stopwatch.last_read, waited);
    if (deadline_timeout() == 0)
        return true;
    if (waited > PATIENCE_NS && wait->group != NULL && fiber_current == NULL &&
        wait->polls % POLLS_PER_ROLL_CALL == 0)
        runtime->transport->answer_roll_call(wait->group);
    return in_time;
}

void wait_for_task(const struct runtime *runtime, struct task_queue *queue, uint64_t number)
{
    struct wait fresh = wait_begin(runtime);
    const unsigned first_spins = WAIT_SPINS - fresh.polls; /* the task makes them itself */
    unsigned spins = first_spins;
    bool attends = false;
    fresh.polls = WAIT_SPINS;
    fresh.is_for_task = true;
    task_note_awaited(queue, number);
    for (struct wait wait = fresh; !task_is_done(queue, number);) {
        if (!attends && (wait.polls > WAIT_SPINS ||
                         atomic_load_explicit(&tasks_urgency, memory_order_relaxed) > URGENCY_LOW))
            tasks_attend(attends = true);
        const bool moved = tasks_advance((struct turn){spins, true});
        spins = moved ? first_spins : 0;
        if (moved)
            wait = fresh;
        else if (!task_is_done(queue, number))
            (void)wait_continue(&wait);
        /* The thread that runs it may have lost this very core. */
        if (!moved && task_queue_is_taken(queue) && !runtime->has_spare_core)
            sched_yield();
    }
    if (attends)
        tasks_attend(false);
}
