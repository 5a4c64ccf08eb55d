#include "tools/bench/machine_row.h"

#include "src/base/sizes.h"
#include "tools/bench/measure.h"
#include "tools/bench/peer.h"

#include <math.h>
#include <stdio.h>

struct row {
    struct options options;
    const struct way *way;
    size_t bytes;
    struct buffers *buffers;
};

static void measure_in(struct row *row, enum mode mode, uint64_t contestants,
                       struct measurement *measurement)
{
    static struct trial trial;
    const enum collective collective = row->way->collective;
    const size_t blocks = collective_gathers(collective) ? (size_t)job.ranks : 1;
    trial_of_floats(collective, row->bytes / blocks, row->buffers->memory, &trial);
    trial.mode = mode;
    trial.is_thorough = true;
    trial.call.send = row->buffers->send;
    trial.call.receive = row->buffers->receive;
    trial.staged = peer_is_staged(&row->options, mode, &trial.call);
    row->options.contestants = contestants;
    measure(&row->options, &trial, row->buffers->are_new, measurement);
    row->buffers->are_new = false;
}

static bool is_taken_by_all(const struct way *way, const struct measurement *measurement)
{
    double is_missed = !way_is_taken(way, measurement->route, measurement->detail);
    job_slowest(&is_missed, 1);
    return is_missed == 0;
}

/* A call that would block cannot be captured, and only on a stream does it tell why. The MPI has
 * no such calls: its step is a kernel, a wait and a blocking call. */
static void measure_loop(struct row *row, struct measurement *measurement)
{
    const struct way *way = row->way;
    const double seconds = row->options.seconds;
    struct measurement of_peer;
    if (way->mode == MODE_GRAPH)
        row->options.seconds = 0;
    measure_in(row, MODE_STREAM, 1U << ALLFOLD, measurement);
    row->options.seconds = seconds;
    if (!is_taken_by_all(way, measurement))
        return;
    if (way->mode == MODE_GRAPH)
        measure_in(row, MODE_GRAPH, 1U << ALLFOLD, measurement);
    measure_in(row, MODE_STEP, 1U << PEER, &of_peer);
    measurement->call[PEER] = of_peer.call[PEER];
}

static void judge(const struct way *way, const struct measurement *measurement,
                  const struct wrong_results *wrong, struct outcome *outcome)
{
    const char *route = measurement->route;
    const char *detail = measurement->detail;
    const bool has_run = measurement->call[ALLFOLD].calls > 0;
    const bool is_taken = has_run && way_is_taken(way, route, detail);
    const bool explains = !is_taken && way->condition != NULL;
    *outcome = (struct outcome){.result = is_taken ? RESULT_RIGHT : RESULT_NOT_RUN,
                                .allfold = measurement->call[ALLFOLD].median,
                                .peer = measurement->call[PEER].median};
    if (has_run)
        snprintf(outcome->route, sizeof outcome->route, "%s%s%s%s%s%s%s",
                 is_taken ? "" : "it took ", route, *detail ? ": " : "", detail,
                 explains ? " (" : "", explains ? way->condition : "", explains ? ")" : "");
    else
        snprintf(outcome->route, sizeof outcome->route, "the call could not be captured");
    if (*wrong->of_allfold == '\0' && *wrong->of_peer == '\0')
        return;
    outcome->result = *wrong->of_allfold ? RESULT_WRONG : RESULT_MPI_WRONG;
    snprintf(outcome->complaint, sizeof outcome->complaint, "%s",
             *wrong->of_allfold ? wrong->of_allfold : wrong->of_peer);
}

void row_run(const struct options *asked, const struct way *way, size_t bytes, double seconds,
             struct buffers *buffers, struct outcome *outcome)
{
    static struct wrong_results wrong;
    struct row row = {*asked, way, bytes, buffers};
    struct measurement measurement;
    row.options.seconds = seconds;
    row.options.gpu = buffers->memory->devices > 0;
    wrong = (struct wrong_results){0};
    job.wrong_results = &wrong;
    if (mode_is_loop(way->mode))
        measure_loop(&row, &measurement);
    else
        measure_in(&row, way->mode, 1U << ALLFOLD | 1U << PEER, &measurement);
    judge(way, &measurement, &wrong, outcome);
}

int row_pool(struct outcome *outcome)
{
    int worst[] = {(int)outcome->result, job.world_rank};
    int present = outcome->result != RESULT_ABSENT;
    /* MPI's maximum of a NaN is undefined, and fmax drops it. */
    double times[] = {fmax(outcome->allfold, -1), fmax(outcome->peer, -1)};
    PMPI_Allreduce(MPI_IN_PLACE, worst, 1, MPI_2INT, MPI_MAXLOC, MPI_COMM_WORLD);
    PMPI_Allreduce(MPI_IN_PLACE, &present, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    PMPI_Allreduce(MPI_IN_PLACE, times, LENGTH_OF(times), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    PMPI_Bcast(outcome, sizeof *outcome, MPI_BYTE, worst[1], MPI_COMM_WORLD);
    outcome->rank = worst[1];
    const bool is_timed = outcome->result != RESULT_NOT_RUN;
    outcome->allfold = is_timed && times[0] >= 0 ? times[0] : NAN;
    outcome->peer = is_timed && times[1] >= 0 ? times[1] : NAN;
    return present;
}
