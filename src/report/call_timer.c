#include "src/report/call_timer.h"

#include "src/base/clock.h"
#include "src/base/trace.h"

atomic_bool call_timer_on;

struct call_timer call_timer_begin(enum collective_kind collective)
{
    trace_push(collective_kind_name(collective));
    arrival_is_pending = true;
    return (struct call_timer){collective, clock_ns(), arrival_waited_ns};
}

void call_timer_end(const struct call_timer *timer, uint64_t until, struct decision decision,
                    uint64_t bytes)
{
    counts_add(timer->collective, decision, bytes, until - timer->since,
               arrival_waited_ns - timer->waited_ns);
    arrival_is_pending = false;
    trace_mark_route(route_name(decision.route), decision_detail(decision), bytes);
    trace_pop();
}

uint64_t call_timer_pause(const struct call_timer *timer)
{
    arrival_is_pending = false;
    trace_pop();
    return clock_ns() - timer->since;
}

void call_timer_complete(enum collective_kind collective, struct decision decision, uint64_t bytes,
                         uint64_t ns)
{
    counts_add(collective, decision, bytes, ns, 0);
    trace_mark_route(route_name(decision.route), decision_detail(decision), bytes);
}
