#include "src/shm/arrival.h"

#include "src/base/clock.h"
#include "src/base/trace.h"

#include <stdatomic.h>

_Thread_local bool arrival_is_pending __attribute__((tls_model("initial-exec")));
_Thread_local uint64_t arrival_waited_ns __attribute__((tls_model("initial-exec")));
static _Atomic uint64_t meetings;
static _Atomic uint64_t came_last;

void arrival_count(bool ranked, bool last)
{
    arrival_is_pending = false;
    if (ranked)
        atomic_fetch_add_explicit(&meetings, 1, memory_order_relaxed);
    if (ranked && last)
        atomic_fetch_add_explicit(&came_last, 1, memory_order_relaxed);
}

uint64_t arrival_wait_begin(void)
{
    trace_push("waiting for late ranks");
    return clock_ns();
}

void arrival_wait_end(uint64_t since)
{
    arrival_waited_ns += clock_ns() - since;
    trace_pop();
}

struct arrivals arrival_totals(void)
{
    return (struct arrivals){atomic_load_explicit(&meetings, memory_order_relaxed),
                             atomic_load_explicit(&came_last, memory_order_relaxed)};
}
