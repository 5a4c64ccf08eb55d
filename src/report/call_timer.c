#include "src/report/call_timer.h"

#include "src/base/clock.h"
#include "src/base/trace.h"

atomic_bool call_timer_on;

struct call_timer call_timer_begin(unsigned collective)
{
    trace_push(counts_collective_name(collective));
    arrival_is_pending = true;
    return (struct call_timer){collective, clock_ns(), arrival_waited_ns};
}

void call_timer_end(const struct call_timer *timer, enum path path, uint64_t bytes)
{
    counts_add(timer->collective, path, bytes, clock_ns() - timer->since,
               arrival_waited_ns - timer->waited_ns);
    arrival_is_pending = false;
    if (path == PATH_NONE)
        trace_mark_route(NULL, NULL, bytes);
    else
        trace_mark_route(path_route_name(path), path_detail(path), bytes);
    trace_pop();
}
