#ifndef ALLFOLD_BASE_CLOCK_H
#define ALLFOLD_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND UINT64_C(1000000000)

/* Comparable among the processes of a node. */
static inline uint64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline void clock_sleep(uint64_t ns)
{
    const struct timespec span = {(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
    (void)nanosleep(&span, NULL);
}

/* Times a loop that polls. It starts as all zeros, and runs from its first reading. */
struct stopwatch {
    uint64_t last_read; /* ns */
    uint64_t elapsed;
};

/* A long gap between readings means that this process was suspended, most likely with its whole
 * job, and nobody is late for that. So a gap counts for at most a quarter of the timeout, if there
 * is one. */
static inline uint64_t stopwatch_read(struct stopwatch *stopwatch, uint64_t timeout_ns)
{
    uint64_t now = clock_ns();
    uint64_t gap = stopwatch->last_read != 0 ? now - stopwatch->last_read : 0;
    uint64_t most = timeout_ns != 0 ? timeout_ns / 4 + 1 : UINT64_MAX;
    stopwatch->last_read = now;
    stopwatch->elapsed += gap < most ? gap : most;
    return stopwatch->elapsed;
}

#endif
