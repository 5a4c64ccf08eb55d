/* Times a call, counts it and shows it to a profiler:
 *
 *     if (!watch_is_on())
 *         return serve();
 *     const struct watch watch = watch_begin(collective);
 *     serve();
 *     watch_end(&watch, path, bytes);
 *
 * Watches may nest, since an operator or an error handler may reduce too. */
#ifndef ALLFOLD_REPORT_CALL_TIMER_H
#define ALLFOLD_REPORT_CALL_TIMER_H

#include "src/report/counts.h"

#include <stdatomic.h>
#include <stdbool.h>

struct watch {
    unsigned collective;
    uint64_t since;     /* ns */
    uint64_t waited_ns; /* by this thread, before the call */
};

/* Of the watched calls in which this rank met others. */
struct arrivals {
    uint64_t meetings;
    uint64_t came_last;
};

extern atomic_bool watching __attribute__((visibility("hidden")));
extern _Thread_local bool watch_arriving
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

static inline bool watch_is_on(void)
{
    return atomic_load_explicit(&watching, memory_order_relaxed);
}

/* For good: for a report, a profiler, or a program that asks for a figure. */
static inline void watch_turn_on(void)
{
    atomic_store_explicit(&watching, true, memory_order_relaxed);
}

struct watch watch_begin(unsigned collective);
void watch_end(const struct watch *watch, enum path path, uint64_t bytes);

/* Whether this thread is in a watched call that has had no round yet. Until then, whoever it waits
 * for is late; afterwards, at work. */
static inline bool watch_is_arriving(void)
{
    return watch_arriving;
}

/* In that round. `ranked` is false if not all ranks will say whether they are last. */
void watch_arrive(bool ranked, bool last);

/* Around a wait for late ranks. */
uint64_t watch_wait_begin(void);
void watch_wait_end(uint64_t since);

struct arrivals watch_arrivals(void);

#endif
