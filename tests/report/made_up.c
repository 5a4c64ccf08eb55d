/* Shows the report of a job that no test could start: the JSON on stdout, the table on stderr. It
 * has 100,000 ranks, calls on every path, and the arguments as the names of its first hosts. */
#include "src/report/report.h"

#include <stdlib.h>

enum { RANKS = 100000 };

static struct report report = {.program = "a \"program\"\n", .simd = "avx2", .size = RANKS};
static struct report_rank ranks[RANKS];

int main(int argc, char **argv)
{
    for (enum path path = PATH_NONE; path < PATH_COUNT; path++)
        counts_add(REPORT_REDUCE_LOCAL, path, 1536, 1000, 0);
    for (int power = 0; power < 42; power++)
        counts_add(COLLECTIVE_ALLREDUCE, PATH_HOST_CHAIN, UINT64_C(1) << power, UINT64_C(1) << 56,
                   7000);
    counts_copy(&report.counts);
    report.totals = report_own(NULL, 0, UINT64_C(1) << 63).totals;
    for (int i = 1; i < argc; i++)
        snprintf(ranks[i - 1].host, sizeof(ranks->host), "%s", argv[i]);
    ranks[3].totals.arrivals = (struct arrivals){.meetings = 9, .came_last = 2};
    ranks[RANKS - 1].totals = (struct report_totals){.ns = 5000, .arrivals = {9, 7}};
    report.ranks = ranks;
    report_print_table(&report);
    report_write_json(&report, stdout);
    return EXIT_SUCCESS;
}
