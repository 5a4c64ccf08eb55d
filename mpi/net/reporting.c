/* Brings the ranks' figures to rank 0, which shows them. */
#include "mpi/init.h"
#include "mpi/lifecycle.h"
#include "mpi/net/own_comm.h"
#include "src/base/clock.h"
#include "src/base/message.h"
#include "src/base/trace.h"
#include "src/report/report.h"
#include "src/simd/simd.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static int rank;
static int has_file; /* rank 0's environment decides */
static struct report_file file;
static struct report report; /* too large for a thread's stack */

void reporting_start(void)
{
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    const char *path = rank == 0 ? settings_report_file(environ) : NULL;
    if (path != NULL) {
        MPI_Comm parent = MPI_COMM_NULL;
        pmpi.Comm_get_parent(&parent);
        report_file_open(path, parent != MPI_COMM_NULL, &file);
    }
    has_file = path != NULL;
    pmpi.Bcast(&has_file, 1, MPI_INT, 0, own_comm());
    lifecycle.reports = has_file || lifecycle.settings.report || lifecycle.settings.compare;
    if (trace_start() || lifecycle.reports)
        call_timer_turn_on();
}

/* Into rank 0's. */
static bool combine(void *values, size_t bytes, MPI_Op op)
{
    return pmpi.Reduce(rank == 0 ? MPI_IN_PLACE : values, rank == 0 ? values : NULL,
                       (int)(bytes / sizeof(int64_t)), MPI_INT64_T, op, 0,
                       own_comm()) == MPI_SUCCESS;
}

/* Moves on to the next key that some rank has. */
static bool agree_on_key(int64_t *key, int64_t own_next, bool with_peers)
{
    *key = own_next;
    return !with_peers ||
           pmpi.Allreduce(MPI_IN_PLACE, key, 1, MPI_INT64_T, MPI_MIN, own_comm()) == MPI_SUCCESS;
}

static bool collect_lines(bool with_peers)
{
    int64_t key = 0;
    for (report.length = 0; report.length < COUNTS_MOST_LINES; report.length++) {
        struct counts_line *line = &report.lines[report.length];
        if (!agree_on_key(&key, counts_next_key(key), with_peers))
            return false;
        if (key == INT64_MAX)
            break;
        *line = counts_line_of(key);
        if (with_peers && !(combine(line->sums, sizeof(line->sums), MPI_SUM) &&
                            combine(line->extremes, sizeof(line->extremes), MPI_MAX)))
            return false;
    }
    return true;
}

static bool collect_rest(bool with_peers)
{
    int64_t key = 0;
    for (report.rest_length = 0; report.rest_length < REST_MOST_LINES; report.rest_length++) {
        struct rest_line *line = &report.rest[report.rest_length];
        if (!agree_on_key(&key, rest_next_key(key), with_peers))
            return false;
        if (key == INT64_MAX)
            break;
        *line = rest_line_of(key);
        if (with_peers && !(combine(&line->name, sizeof(line->name), MPI_BOR) &&
                            combine(line->sums, sizeof(line->sums), MPI_SUM)))
            return false;
    }
    rest_sort(report.rest, report.rest_length);
    return true;
}

static bool collect_comparison(void)
{
    return !lifecycle.settings.compare ||
           pmpi.Reduce(comparison_own(), &report.comparison,
                       sizeof(report.comparison) / sizeof(double), MPI_DOUBLE, MPI_SUM, 0,
                       own_comm()) == MPI_SUCCESS;
}

/* Only rank 0 gets the list, and only if it has the memory. */
static struct report_rank *gather(const struct report_rank *own)
{
    struct report_rank *ranks = rank == 0 ? calloc((size_t)report.size, sizeof(*ranks)) : NULL;
    int has_room = ranks != NULL;
    if (pmpi.Bcast(&has_room, 1, MPI_INT, 0, own_comm()) == MPI_SUCCESS && has_room &&
        pmpi.Gather(own, sizeof(*own), MPI_BYTE, ranks, sizeof(*own), MPI_BYTE, 0, own_comm()) ==
            MPI_SUCCESS)
        return ranks;
    free(ranks);
    return NULL;
}

static void show(void)
{
    report.program = program_invocation_short_name;
    report.simd = simd_name();
    report.compares = lifecycle.settings.compare;
    if (!lifecycle.running)
        report.uncompared = reason_text(lifecycle.refusal);
    else if (lifecycle.check != FOLD_CHECK_OFF)
        report.uncompared = "ALLFOLD_CHECK is set";
    const bool is_written = has_file && report_file_write(&file, &report);
    if (!is_written || lifecycle.settings.report)
        report_print_table(&report);
}

static void show_with_peers(const struct report_rank *own)
{
    pmpi.Comm_size(MPI_COMM_WORLD, &report.size);
    bool combined = combine(&report.totals, sizeof(report.totals), MPI_SUM);
    combined &= collect_lines(true);
    combined &= collect_rest(true);
    combined &= collect_comparison();
    struct report_rank *ranks = gather(own);
    report.ranks = ranks;
    if (rank == 0 && combined)
        show();
    else if (rank == 0)
        message_say("there is no report: the MPI failed to add up the ranks' figures");
    report.ranks = NULL;
    free(ranks);
}

/* Any other rank may be dead, and MPI_COMM_WORLD revoked. */
static void show_alone(const struct report_rank *own)
{
    message_say("%s, so the report covers rank 0 alone", reason_text(REASON_FAULT_TOLERANCE));
    (void)collect_lines(false);
    (void)collect_rest(false);
    report.size = 1;
    report.ranks = own;
    show();
    report.ranks = NULL;
}

void reporting_finish(uint64_t started, uint64_t set_up_ns)
{
    if (!lifecycle.reports)
        return;
    const struct report_rank own =
        report_own(lifecycle.running ? &lifecycle.runtime : NULL, set_up_ns, clock_ns() - started);
    report.totals = own.totals;
    lifecycle.reports = false;
    if (!lifecycle.fault_tolerant)
        show_with_peers(&own);
    else if (rank == 0)
        show_alone(&own);
}
