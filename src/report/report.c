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

static struct call_totals own_totals(bool of_reductions)
{
    struct call_totals totals = {0};
    for (enum route route = ROUTE_NONE; route < ROUTE_COUNT; route++) {
        totals.calls += counts_total(of_reductions, route, REPORT_CALLS);
        totals.ns += counts_total(of_reductions, route, REPORT_NS);
        totals.waiting_ns += counts_total(of_reductions, route, REPORT_WAITING_NS);
    }
    return totals;
}

struct report_rank report_own(const struct runtime *runtime, uint64_t set_up_ns, uint64_t run_ns)
{
    struct report_rank own = {.totals = {.set_up_ns = set_up_ns,
                                         .run_ns = run_ns,
                                         .reductions = own_totals(true),
                                         .others = own_totals(false),
                                         .arrivals = arrival_totals(),
                                         .held = report_held(runtime)}};
    (void)gethostname(own.host, sizeof(own.host) - 1);
    return own;
}

static void add(struct call_totals *totals, const struct report_row *row)
{
    totals->calls += row->sums[REPORT_CALLS];
    totals->ns += row->sums[REPORT_NS];
    totals->waiting_ns += row->sums[REPORT_WAITING_NS];
}

struct report_share report_share_of(const struct report *report)
{
    struct report_share share = {0};
    for (size_t i = 0; i < report->length; i++) {
        const struct counts_line *line = &report->lines[i];
        const struct report_row sum = counts_sum(line);
        const enum collective_kind row = collective_blocking(line->collective);
        if (collective_manner(line->collective) == MANNER_LOCAL)
            continue;
        add(&share.all, &sum);
        if (line->decision.route != ROUTE_NONE && line->decision.route != ROUTE_MPI)
            add(&share.taken, &sum);
        if ((row >= COLLECTIVE_ALLTOALL && row <= COLLECTIVE_ALLTOALLW) ||
            (row >= COLLECTIVE_NEIGHBOR_ALLTOALL && row <= COLLECTIVE_NEIGHBOR_ALLTOALLW))
            add(&share.all_to_all, &sum);
    }
    return share;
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
