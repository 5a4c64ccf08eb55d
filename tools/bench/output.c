#include "tools/bench/output.h"

#include "mpi/allfold.h"
#include "tools/bench/job.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Scripts read these by name: add columns, but never rename or remove one. */
static const char CSV_HEADER[] =
    "mode,memory,ranks,type,op,in_place,bytes,allfold_us,peer_us,speedup,baseline_us,copy_percent,"
    "step_ratio,added_ns,allfold_first_us,peer_first_us,allfold_mean_us,peer_mean_us,"
    "allfold_calls,peer_calls,peer,route,detail,collective,nccl_us,nccl_window_us,nccl_speedup";

static const double MICRO = 1e6;
static bool all_staged; /* the table's heading says so */

struct row {
    const char *mode;
    const struct trial *trial;
    const struct timing *timing; /* by contestant */
    const char *route, *detail;
};

static double speedup(const struct row *row)
{
    return row->timing[PEER].median / row->timing[ALLFOLD].median;
}

/* Against the faster of its two. */
static double nccl_speedup(const struct row *row)
{
    return fmin(row->timing[NCCL].median, row->timing[NCCL_WINDOW].median) /
           row->timing[ALLFOLD].median;
}

/* Bytes per second, against the copy's. On the host all ranks copy at once. On a GPU one rank
 * does, while the call reads and writes the buffers of all ranks on that card. */
static double copy_percent(const struct row *row)
{
    int devices = row->trial->memory->devices;
    int copies = devices > 0 ? (job.node_ranks + devices - 1) / devices : 1;
    if (row->trial->mode != MODE_COLLECTIVE)
        return NAN;
    return 100.0 * copies * collective_traffic(row->trial->call.collective) *
           row->timing[BASELINE].median / row->timing[ALLFOLD].median;
}

static double step_ratio(const struct row *row)
{
    if (row->trial->mode != MODE_STEP && !mode_has_requests(row->trial->mode))
        return NAN;
    return row->timing[ALLFOLD].median / row->timing[BASELINE].median;
}

static double added_ns(const struct row *row)
{
    if (row->trial->mode != MODE_PASS_THROUGH)
        return NAN;
    return (row->timing[ALLFOLD].median - row->timing[PEER].median) * 1e9;
}

static void csv_number(double number)
{
    putchar(',');
    if (!isnan(number))
        printf("%.3f", number);
}

static void csv_quoted(const char *text)
{
    putchar('"');
    for (; *text; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    putchar('"');
}

static const char *peer_kind(const struct trial *trial)
{
    if (collective_is_api(trial->call.collective))
        return "wrapper";
    return trial->staged ? "staged" : "direct";
}

static void csv_row(const struct row *row)
{
    const struct trial *trial = row->trial;
    const struct timing *ours = &row->timing[ALLFOLD];
    const struct timing *peer = &row->timing[PEER];
    const double numbers[] = {ours->median * MICRO, peer->median * MICRO,
                              speedup(row),         row->timing[BASELINE].median * MICRO,
                              copy_percent(row),    step_ratio(row),
                              added_ns(row),        ours->first * MICRO,
                              peer->first * MICRO,  ours->mean * MICRO,
                              peer->mean * MICRO};
    printf("%s,%s,%d,%s,%s,%s,%zu", row->mode, trial->memory->name, job.ranks,
           trial_type_name(trial), trial_op_name(trial), trial->call.in_place ? "yes" : "no",
           trial->bytes);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        csv_number(numbers[i]);
    printf(",%d,%d,%s,%s,", ours->calls, peer->calls, peer_kind(trial), row->route);
    csv_quoted(row->detail);
    printf(",%s", collective_name(trial->call.collective));
    csv_number(row->timing[NCCL].median * MICRO);
    csv_number(row->timing[NCCL_WINDOW].median * MICRO);
    csv_number(nccl_speedup(row));
    putchar('\n');
}

static void table_number(double number, int decimals, const char *unit)
{
    if (isnan(number))
        printf(" %10s", "-");
    else
        printf(" %*.*f%s", 10 - (int)strlen(unit), decimals, number, unit);
}

void output_time(double seconds)
{
    table_number(seconds * MICRO, seconds < 100 / MICRO ? 2 : 0, "");
}

static void table_row(const struct row *row)
{
    const struct trial *trial = row->trial;
    char size[SIZE_TEXT];
    char title[TRIAL_TITLE_BYTES];
    char what[96];
    size_format(trial->bytes, size);
    /* A mode's extra rows are named "MODE-KIND". */
    const char *kind = row->mode + strlen(options_mode_name(trial->mode));
    trial_title(trial, title);
    snprintf(what, sizeof what, "%s%s%s", title, *kind ? ", " : "", *kind ? kind + 1 : "");
    printf("%-25s %9s", what, size);
    output_time(row->timing[ALLFOLD].median);
    if (mode_is_loop(trial->mode)) {
        output_time(row->timing[NCCL].median);
        output_time(row->timing[NCCL_WINDOW].median);
        table_number(nccl_speedup(row), 2, "x");
    } else {
        output_time(row->timing[PEER].median);
        table_number(speedup(row), 2, "x");
    }
    if (trial_has_baseline(trial->mode))
        output_time(row->timing[BASELINE].median);
    if (trial->mode == MODE_COLLECTIVE)
        table_number(copy_percent(row), 0, "%");
    if (trial->mode == MODE_STEP || mode_has_requests(trial->mode))
        table_number(step_ratio(row), 2, "x");
    if (trial->mode == MODE_PASS_THROUGH)
        table_number(added_ns(row), 0, " ns");
    if (!mode_is_loop(trial->mode))
        output_time(row->timing[ALLFOLD].first);
    printf("  %s%s%s%s\n", row->route, *row->detail ? ": " : "", row->detail,
           trial->staged && !all_staged ? " (peer staged)" : "");
}

void output_start(const struct options *options, const struct memory *memory, bool staged)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    if (options->csv) {
        puts(CSV_HEADER);
        return;
    }
    all_staged = staged;
    PMPI_Get_library_version(version, &length);
    printf("Allfold %s, %d rank%s", allfold_version(), job.ranks, job.ranks == 1 ? "" : "s");
    if (job.nodes > 1)
        printf(" of %d nodes", job.nodes);
    printf("%s, %s buffers; times in microseconds\n", job.oversubscribed ? " on fewer cores" : "",
           options->memory == MEMORY_GPU ? "GPU" : memory->name);
    printf("Peer: %.*s%s\n", (int)strcspn(version, ",\n"), version,
           staged ? ", staged: copy to the host, call, copy back" : "");
}

void output_mode(const struct options *options, const struct trial *trial)
{
    enum mode mode = trial->mode;
    enum collective collective = trial->call.collective;
    if (options->csv)
        return;
    if (options->collectives != 1U << ALLREDUCE)
        printf("\n%s%s", collective_name(collective),
               collective_is_api(collective) ? ": the peer is Allfold's MPI_Allreduce" : "");
    printf("\n%-25s %9s %10s", options_mode_name(mode), "size", "Allfold");
    if (mode_is_loop(mode)) {
        printf(" %10s %10s %10s %10s  route\n", "NCCL", "in windows", "speed-up", "no call");
        return;
    }
    printf(" %10s %10s", "peer", "speed-up");
    if (mode == MODE_COLLECTIVE)
        printf(" %10s %10s", "copy", "copy's B/s");
    if (mode == MODE_STEP || mode_has_requests(mode))
        printf(" %10s %10s", mode == MODE_STEP ? "no call" : "blocking", "ratio");
    if (mode == MODE_PASS_THROUGH)
        printf(" %10s", "added");
    printf(" %10s  route\n", "first");
}

/* The first sample alone, as a measurement of its own. */
static void first_only(const struct timing *timing, struct timing *first)
{
    for (int who = 0; who < CONTESTANT_COUNT; who++) {
        double seconds = timing[who].first;
        first[who] = (struct timing){seconds, seconds, seconds, timing[who].calls > 0};
    }
}

void output_measurement(const struct options *options, const struct trial *trial,
                        const struct measurement *measurement)
{
    static bool earlier_rows;
    void (*print)(const struct row *) = options->csv ? csv_row : table_row;
    const char *route = measurement->route;
    const char *detail = measurement->detail;
    if (trial->mode == MODE_SHORT_RUN && !earlier_rows) {
        struct timing first[CONTESTANT_COUNT];
        first_only(measurement->call, first);
        print(&(struct row){"short-run-first", trial, first, route, detail});
    }
    print(&(struct row){options_mode_name(trial->mode), trial, measurement->call, route, detail});
    if (trial->mode == MODE_FRESH)
        print(&(struct row){"fresh-cycle", trial, measurement->cycle, route, detail});
    if (mode_is_late(trial->mode))
        print(
            &(struct row){trial->mode == MODE_LATE_ROOT ? "late-root-late" : "late-receivers-late",
                          trial, measurement->cycle, route, detail});
    earlier_rows = true;
    if (fflush(stdout) != 0)
        job_fail("cannot write the results: %m");
}
