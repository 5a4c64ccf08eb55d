#include "src/report/call_timer.h"

#include "src/base/clock.h"
#include "src/base/trace.h"

atomic_bool watching;
_Thread_local bool watch_arriving __attribute__((tls_model("initial-exec")));
static _Thread_local uint64_t waited_ns __attribute__((tls_model("initial-exec")));
static _Atomic uint64_t meetings;
static _Atomic uint64_t came_last;

struct watch watch_begin(unsigned collective)
{
    trace_push(counts_collective_name(collective));
    watch_arriving = true;
    return (struct watch){collective, clock_ns(), waited_ns};
}

void watch_end(const struct watch *watch, enum path path, uint64_t bytes)
{
    counts_add(watch->collective, path, bytes, clock_ns() - watch->since,
               waited_ns - watch->waited_ns);
    watch_arriving = false;
    trace_mark_path(path, bytes);
    trace_pop();
}

void watch_arrive(bool ranked, bool last)
{
    watch_arriving = false;
    if (ranked)
        atomic_fetch_add_explicit(&meetings, 1, memory_order_relaxed);
    if (ranked && last)
        atomic_fetch_add_explicit(&came_last, 1, memory_order_relaxed);
}

uint64_t watch_wait_begin(void)
{
    trace_push("waiting for late ranks");
    return clock_ns();
}

void watch_wait_end(uint64_t since)
{
    waited_ns += clock_ns() - since;
    trace_pop();
}

struct arrivals watch_arrivals(void)
{
    return (struct arrivals){atomic_load_explicit(&meetings, memory_order_relaxed),
                             atomic_load_explicit(&came_last, memory_order_relaxed)};
}
