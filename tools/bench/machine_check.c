#include "tools/bench/machine_check.h"

#include "mpi/allfold.h"
#include "src/base/clock.h"
#include "tools/bench/machine_row.h"
#include "tools/bench/machine_site.h"
#include "tools/bench/output.h"
#include "tools/bench/peer.h"
#include "tools/bench/watchdog.h"
#include "tools/info/parts.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Of a row's share of the time that is left. Two contestants and their warm-up then take half of
 * it, and the rest is kept for rows whose fewest calls outlast theirs. */
static const double CONTESTANTS_PART = 0.2;

/* No row is taken for hung sooner, however short the whole check is to be. */
static const double LEAST_PATIENCE_SECONDS = 10;

/* But for this rank's site and buffers, all ranks hold the same here, and so decide alike. */
struct check {
    const struct options *options;
    struct settings settings;                       /* rank 0's, as Allfold's are */
    char unforced[FORCED_COUNT][PARSE_VALUE_BYTES]; /* likewise */
    struct site site;
    struct buffers on_host, on_gpu;
    MPI_Comm comm; /* of the present way; MPI_COMM_NULL if this rank has no part in it */
    double started;
    int rows_left;
    int rows[RESULT_COUNT];
    int rows_out_of_time; /* among those not run */
};

static bool prints(void)
{
    return job.world_rank == 0;
}

/* ALLFOLD_TIMEOUT says more, so it goes first. */
static void watch(const struct check *check, const char *stage)
{
    const double patience = fmax(check->options->check_seconds, LEAST_PATIENCE_SECONDS) +
                            (double)check->settings.timeout / NS_PER_SECOND;
    watchdog_arm(stage, (unsigned)fmin(ceil(patience), INT_MAX));
}

static double elapsed(const struct check *check)
{
    double seconds = job_clock() - check->started;
    PMPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static void share_settings(struct check *check)
{
    struct setting_view view;
    for (size_t i = 0; settings_view(i, environ, &view); i++)
        for (enum forced setting = 0; setting < FORCED_COUNT; setting++)
            if (strcmp(view.name, forced_name(setting)) == 0)
                snprintf(check->unforced[setting], PARSE_VALUE_BYTES, "%.*s", PARSE_VALUE_BYTES - 1,
                         view.value);
    PMPI_Bcast(check->unforced, sizeof check->unforced, MPI_BYTE, 0, MPI_COMM_WORLD);
    PMPI_Bcast(&check->settings, sizeof check->settings, MPI_BYTE, 0, MPI_COMM_WORLD);
}

/* Where Allfold stands aside, GPU buffers would also reach an MPI that may not take them. */
static bool allfold_serves(const struct check *check)
{
    float token = 0;
    MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_SELF);
    if (!check->settings.compare && strcmp(allfold_last_route(), "mpi") != 0)
        return true;
    if (prints())
        fprintf(stderr, "allfold-bench: nothing to check: calls go to the MPI (%s)\n",
                check->settings.compare ? "by turns, under ALLFOLD_COMPARE"
                                        : allfold_last_detail());
    return false;
}

/* Why no rank can run it, or NULL. */
static const char *section_obstacle(const struct site *site, const struct section *section)
{
    if (section->across_nodes && site->nodes == 1)
        return "the job has one node";
    if (section->on_gpu && site->nodes_with_gpus == 0)
        return "no rank has a GPU";
    if (section->on_gpu && section->across_nodes && site->nodes_with_gpus == 1)
        return "only one node has a GPU";
    return NULL;
}

static bool takes_part(const struct site *site, const struct section *section, enum need need)
{
    return (!section->on_gpu || site->gpu != NULL) &&
           (need != NEEDS_TWO_RANKS || site->node_ranks > 1) &&
           (need != NEEDS_TWO_GPUS || site->node_gpus > 1);
}

static struct buffers *buffers_of(struct check *check, const struct section *section)
{
    return section->on_gpu ? &check->on_gpu : &check->on_host;
}

static void leave_comm(struct check *check)
{
    if (check->comm == MPI_COMM_NULL)
        return;
    job_leave();
    MPI_Comm_free(&check->comm);
}

static void enter_comm(struct check *check, const struct section *section, enum need need)
{
    const int color = section->across_nodes ? 0 : check->site.node;
    leave_comm(check);
    MPI_Comm_split(MPI_COMM_WORLD, takes_part(&check->site, section, need) ? color : MPI_UNDEFINED,
                   0, &check->comm);
    if (check->comm != MPI_COMM_NULL)
        job_enter(check->comm);
    buffers_of(check, section)->are_new = true;
}

static bool forces_exchange(const struct way *way)
{
    return way->forced[FORCED_ROUTE] != NULL && strcmp(way->forced[FORCED_ROUTE], "exchange") == 0;
}

/* Ways share a communicator where they can, since NCCL takes seconds to start on one. But its first
 * call settles whether it takes the route `exchange`. */
static void enter_way(struct check *check, const struct section *section, const struct way *way)
{
    watch(check, way->name);
    for (enum forced setting = 0; setting < FORCED_COUNT; setting++)
        allfold_set(forced_name(setting),
                    way->forced[setting] != NULL ? way->forced[setting] : check->unforced[setting]);
    if (way == section->ways || way[-1].need != way->need || forces_exchange(&way[-1]) ||
        forces_exchange(way))
        enter_comm(check, section, way->need);
}

static void print_outcome(const struct check *check, const struct outcome *outcome, int ranks)
{
    static const char *const results[RESULT_COUNT] = {[RESULT_RIGHT] = "right",
                                                      [RESULT_NOT_RUN] = "not run",
                                                      [RESULT_MPI_WRONG] = "MPI WRONG",
                                                      [RESULT_WRONG] = "WRONG"};
    printf("%-9s", results[outcome->result]);
    output_time(outcome->allfold);
    output_time(outcome->peer);
    printf("  %s", outcome->route);
    if (outcome->result == RESULT_NOT_RUN && outcome->rank > 0)
        printf(" [on rank %d]", outcome->rank);
    else if (ranks > 0 && ranks < check->site.ranks)
        printf(" [%d of %d ranks]", ranks, check->site.ranks);
    putchar('\n');
    if (*outcome->complaint != '\0')
        printf("    %s\n", outcome->complaint);
}

static void run_row(struct check *check, const struct section *section, const struct way *way,
                    size_t bytes)
{
    static const char *const needs[] = {[NEEDS_TWO_RANKS] = "it needs 2 ranks on a node",
                                        [NEEDS_TWO_GPUS] = "it needs ranks on 2 GPUs of a node"};
    char size[SIZE_TEXT];
    char stage[128];
    size_format(bytes, size);
    snprintf(stage, sizeof stage, "'%s' at %s (%s)", way->name, size, section->title);
    watch(check, stage);
    /* Out before the row runs, so that a crash shows where. */
    if (prints()) {
        printf("%-20s %8s  ", way->name, size);
        fflush(stdout);
    }
    const double left = check->options->check_seconds - elapsed(check);
    const double seconds =
        fmin(check->options->seconds, CONTESTANTS_PART * left / check->rows_left--);
    struct outcome outcome = {.result = RESULT_ABSENT, .allfold = NAN, .peer = NAN};
    if (left > 0 && check->comm != MPI_COMM_NULL)
        row_run(check->options, way, bytes, seconds, buffers_of(check, section), &outcome);
    const int ranks = row_pool(&outcome);
    if (ranks == 0) {
        outcome.result = RESULT_NOT_RUN;
        snprintf(outcome.route, sizeof outcome.route, "%s",
                 left > 0 ? needs[way->need] : "the time is up");
    }
    check->rows[outcome.result]++;
    check->rows_out_of_time += left <= 0;
    if (prints()) {
        print_outcome(check, &outcome, ranks);
        fflush(stdout);
    }
}

static void run_section(struct check *check, const struct section *section)
{
    const char *obstacle = section_obstacle(&check->site, section);
    if (obstacle != NULL) {
        if (prints())
            printf("\n%s: not run, since %s\n", section->title, obstacle);
        return;
    }
    if (prints())
        printf("\n%s\n%-20s %8s  %-9s %10s %10s  route\n", section->title, "", "size", "result",
               "Allfold us", "MPI us");
    for (const struct way *way = section->ways; way->name != NULL; way++) {
        enter_way(check, section, way);
        run_row(check, section, way, way->small);
        if (way->large > 0)
            run_row(check, section, way, way->large);
    }
    leave_comm(check);
}

static int count_rows(const struct site *site)
{
    int rows = 0;
    for (int i = 0; section_at(i) != NULL; i++) {
        if (section_obstacle(site, section_at(i)) != NULL)
            continue;
        for (const struct way *way = section_at(i)->ways; way->name != NULL; way++)
            rows += way->large > 0 ? 2 : 1;
    }
    return rows;
}

static bool give_verdict(const struct check *check)
{
    const int *rows = check->rows;
    const int wrong = rows[RESULT_WRONG] + rows[RESULT_MPI_WRONG];
    const bool passes = wrong == 0 && rows[RESULT_RIGHT] > 0;
    const double seconds = elapsed(check);
    if (!prints())
        return passes;
    printf("\nVerdict: %s. %d row%s right, %d wrong",
           !passes                       ? "FAILED"
           : check->rows_out_of_time > 0 ? "incomplete"
                                         : "passed",
           rows[RESULT_RIGHT], plural((size_t)rows[RESULT_RIGHT]), wrong);
    if (rows[RESULT_MPI_WRONG] > 0)
        printf(" (%d by the MPI alone)", rows[RESULT_MPI_WRONG]);
    printf(", %d not run, in %.0f s.\n", rows[RESULT_NOT_RUN], seconds);
    if (check->rows_out_of_time > 0)
        printf("There was no time for %d: give more, as in --check-machine=5min.\n",
               check->rows_out_of_time);
    fflush(stdout);
    return passes;
}

/* They last until the process ends, so that they are mapped once. */
static struct buffers allocate_buffers(const struct memory *memory)
{
    if (memory == NULL)
        return (struct buffers){0};
    return (struct buffers){.memory = memory,
                            .send = memory->allocate(WAY_MOST_BYTES),
                            .receive = memory->allocate(WAY_MOST_BYTES)};
}

static bool run_sections(struct check *check)
{
    check->on_host = allocate_buffers(memory_host());
    check->on_gpu = allocate_buffers(check->site.gpu);
    check->rows_left = count_rows(&check->site);
    for (int i = 0; section_at(i) != NULL; i++)
        run_section(check, section_at(i));
    return give_verdict(check);
}

bool machine_check(const struct options *options)
{
    struct check check = {.options = options, .comm = MPI_COMM_NULL};
    settings_read(environ, false, &check.settings);
    watch(&check, "the start of CUDA");
    const struct memory *gpu = site_open_gpu();
    watch(&check, "MPI_Init");
    MPI_Init(NULL, NULL);
    check.started = job_clock();
    job_enter(MPI_COMM_WORLD);
    watch(&check, "the survey of the nodes");
    peer_start();
    job_leave();
    share_settings(&check);
    site_survey(&check.settings, gpu, &check.site);
    fflush(stdout);
    const bool passes = allfold_serves(&check) && run_sections(&check);
    watch(&check, "MPI_Finalize");
    MPI_Finalize();
    return passes;
}
