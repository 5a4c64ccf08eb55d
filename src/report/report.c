#include "src/report/report.h"

#include "src/cuda/gpu.h"
#include "src/shm/runtime.h"

#include <unistd.h>

struct held report_held(const struct runtime *runtime)
{
    struct held held = {0};
    if (runtime == NULL)
        return held;
    gpu_memory_held(runtime->gpu, &held.pinned, &held.exported, &held.workspace);
    if (runtime->node_rank == 0)
        held.shared = arena_allocated(&runtime->arena);
    return held;
}

struct report_rank report_own(const struct runtime *runtime, uint64_t set_up_ns, uint64_t run_ns)
{
    struct report_rank own = {.totals = {.set_up_ns = set_up_ns,
                                         .run_ns = run_ns,
                                         .arrivals = arrival_totals(),
                                         .held = report_held(runtime)}};
    for (enum route route = ROUTE_NONE; route < ROUTE_COUNT; route++) {
        own.totals.calls += counts_total(route, REPORT_CALLS);
        own.totals.ns += counts_total(route, REPORT_NS);
        own.totals.waiting_ns += counts_total(route, REPORT_WAITING_NS);
    }
    (void)gethostname(own.host, sizeof(own.host) - 1);
    return own;
}

int report_latest_rank(const struct report *report)
{
    int latest = -1;
    uint64_t most = 0;
    for (int rank = 0; report->ranks != NULL && rank < report->size; rank++)
        if (report->ranks[rank].totals.arrivals.came_last > most) {
            most = report->ranks[rank].totals.arrivals.came_last;
            latest = rank;
        }
    return latest;
}
