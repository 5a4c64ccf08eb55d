/* Shows the report of a job that no test could start: the JSON on stdout, the table on stderr. It
 * has 100,000 ranks, calls for every reason, and the arguments as the names of its first hosts. */
#include "src/report/report.h"

#include <stdlib.h>

enum { RANKS = 100000 };

static struct report report = {.program = "a \"program\"\n", .simd = "avx2", .size = RANKS};
static struct report_rank ranks[RANKS];

static enum route route_for(enum reason reason)
{
    if (reason == REASON_GPUS_VIA_HOST || reason == REASON_FOLDS_ON_GPUS)
        return ROUTE_NODES;
    return reason == REASON_NONE ? ROUTE_NONE : ROUTE_MPI;
}

int main(int argc, char **argv)
{
    for (enum reason reason = REASON_NONE; reason < REASON_COUNT; reason++)
        counts_add(COLLECTIVE_REDUCE_LOCAL, decision_for(route_for(reason), reason), 1536, 1000, 0);
    for (int power = 0; power < 42; power++)
        counts_add(COLLECTIVE_ALLREDUCE, decision_of(ROUTE_HOST, ALGORITHM_CHAIN),
                   UINT64_C(1) << power, UINT64_C(1) << 56, 7000);
    for (int64_t key = counts_next_key(0); key < INT64_MAX; key = counts_next_key(key))
        report.lines[report.length++] = counts_line_of(key);
    report.totals = report_own(NULL, 0, UINT64_C(1) << 63).totals;
    for (int i = 1; i < argc; i++)
        snprintf(ranks[i - 1].host, sizeof(ranks->host), "%s", argv[i]);
    ranks[3].totals.arrivals = (struct arrivals){.meetings = 9, .came_last = 2};
    ranks[RANKS - 1].totals =
        (struct report_totals){.reductions.ns = 2000, .others.ns = 3000, .arrivals = {9, 7}};
    report.ranks = ranks;
    report_print_table(&report);
    report_write_json(&report, stdout);
    return EXIT_SUCCESS;
}
