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
    if (trace_start() || has_file || lifecycle.settings.report)
        call_timer_turn_on();
}

/* Into rank 0's. */
static bool combine(void *values, size_t bytes, MPI_Op op)
{
    return pmpi.Reduce(rank == 0 ? MPI_IN_PLACE : values, rank == 0 ? values : NULL,
                       (int)(bytes / sizeof(int64_t)), MPI_INT64_T, op, 0,
                       own_comm()) == MPI_SUCCESS;
}

/* Each line that some rank has. */
static bool collect_lines(bool with_peers)
{
    int64_t key = 0;
    for (report.length = 0; report.length < COUNTS_MOST_LINES; report.length++) {
        struct counts_line *line = &report.lines[report.length];
        key = counts_next_key(key);
        if (with_peers &&
            pmpi.Allreduce(MPI_IN_PLACE, &key, 1, MPI_INT64_T, MPI_MIN, own_comm()) != MPI_SUCCESS)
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
    bool lost = has_file && !report_file_write(&file, &report);
    if (lost || lifecycle.settings.report)
        report_print_table(&report);
}

static void show_with_peers(const struct report_rank *own)
{
    pmpi.Comm_size(MPI_COMM_WORLD, &report.size);
    bool combined = combine(&report.totals, sizeof(report.totals), MPI_SUM);
    combined &= collect_lines(true);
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
    report.size = 1;
    report.ranks = own;
    show();
    report.ranks = NULL;
}

void reporting_finish(uint64_t started, uint64_t set_up_ns)
{
    if (!has_file && !lifecycle.settings.report)
        return;
    const struct report_rank own =
        report_own(lifecycle.running ? &lifecycle.runtime : NULL, set_up_ns, clock_ns() - started);
    report.totals = own.totals;
    if (!lifecycle.fault_tolerant)
        show_with_peers(&own);
    else if (rank == 0)
        show_alone(&own);
}
