#include "src/report/call_timer.h"

#include "src/base/clock.h"
#include "src/base/trace.h"

atomic_bool watching;

struct watch watch_begin(unsigned collective)
{
    trace_push(counts_collective_name(collective));
    arrival_is_pending = true;
    return (struct watch){collective, clock_ns(), arrival_waited_ns};
}

void watch_end(const struct watch *watch, enum path path, uint64_t bytes)
{
    counts_add(watch->collective, path, bytes, clock_ns() - watch->since,
               arrival_waited_ns - watch->waited_ns);
    arrival_is_pending = false;
    if (path == PATH_NONE)
        trace_mark_route(NULL, NULL, bytes);
    else
        trace_mark_route(path_route_name(path), path_detail(path), bytes);
    trace_pop();
}
