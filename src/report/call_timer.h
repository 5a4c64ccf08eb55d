/* Times a call, counts it and shows it to a profiler:
 *
 *     if (!call_timer_is_on())
 *         return serve();
 *     const struct call_timer timer = call_timer_begin(collective);
 *     serve();
 *     call_timer_end(&timer, clock_ns(), decision, bytes);
 *
 * Timers may nest, since an operator or an error handler may reduce too. */
#ifndef ALLFOLD_REPORT_CALL_TIMER_H
#define ALLFOLD_REPORT_CALL_TIMER_H

#include "src/report/counts.h"
#include "src/shm/arrival.h"

#include <stdatomic.h>

struct call_timer {
    enum collective_kind collective;
    uint64_t since;     /* ns */
    uint64_t waited_ns; /* by this thread, before the call */
};

extern atomic_bool call_timer_on __attribute__((visibility("hidden")));

static inline bool call_timer_is_on(void)
{
    return atomic_load_explicit(&call_timer_on, memory_order_relaxed);
}

/* For good: for a report, a profiler, or a program that asks for a figure. */
static inline void call_timer_turn_on(void)
{
    atomic_store_explicit(&call_timer_on, true, memory_order_relaxed);
}

struct call_timer call_timer_begin(enum collective_kind collective);
void call_timer_end(const struct call_timer *timer, uint64_t until, struct decision decision,
                    uint64_t bytes);

/* Instead, for the start of a call that is counted when it completes. Returns its time. */
uint64_t call_timer_pause(const struct call_timer *timer);
void call_timer_complete(enum collective_kind collective, struct decision decision, uint64_t bytes,
                         uint64_t ns);

#endif
