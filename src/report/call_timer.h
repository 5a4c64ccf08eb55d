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
#include "src/shm/arrival.h"

#include <stdatomic.h>

struct watch {
    unsigned collective;
    uint64_t since;     /* ns */
    uint64_t waited_ns; /* by this thread, before the call */
};

extern atomic_bool watching __attribute__((visibility("hidden")));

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

#endif
