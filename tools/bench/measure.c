#include "tools/bench/measure.h"

#include "mpi/allfold.h"
#include "tools/bench/job.h"
#include "tools/bench/median.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Allfold maps GPU buffers only once they have been used enough, and lets further ranks map them
 * later still. Its steady state is worth waiting for, however short --time is. */
enum { WARM_UP_CALLS = 2 * TRIAL_LONGEST_TURN, MAPPING_CALLS = 7 * TRIAL_LONGEST_TURN };
static const double MAPPING_SECONDS = 2;

/* All ranks hold the same figures here, and so decide alike. */
struct runner {
    enum contestant who;
    int sample_calls;     /* from trial_enter; 0 if it takes no part */
    double *call, *cycle; /* samples */
    int count;
    struct sample first;
    bool cold;    /* the first call stands among the samples */
    double spent; /* seconds of wall time, preparation included */
    double pace;  /* the same, for one call of the last turn */
};

/* Adds `calls` samples. */
static void take_turn(struct trial *trial, struct runner *runner, int calls)
{
    struct sample samples[TRIAL_LONGEST_TURN];
    double seconds[2 * TRIAL_LONGEST_TURN + 1];
    double *call = seconds + 1;
    double *cycle = call + calls;
    double start = job_clock();
    trial_turn(trial, runner->who, calls, samples);
    seconds[0] = job_clock() - start;
    for (int i = 0; i < calls; i++) {
        call[i] = samples[i].call;
        cycle[i] = samples[i].cycle;
    }
    job_slowest(seconds, 2 * calls + 1);
    for (int i = 0; i < calls; i++, runner->count++) {
        runner->call[runner->count] = call[i];
        runner->cycle[runner->count] = cycle[i];
    }
    runner->spent += seconds[0];
    runner->pace = seconds[0] / calls;
}

static int turn_length(const struct runner *runner, double seconds)
{
    double calls = seconds / runner->pace;
    if (calls < 1)
        return 1;
    return calls < TRIAL_LONGEST_TURN ? (int)calls : TRIAL_LONGEST_TURN;
}

static void warm_up(const struct options *options, struct trial *trial, bool new_buffers,
                    struct runner *runner)
{
    bool maps = runner->who == ALLFOLD && options->gpu && new_buffers &&
                (trial->mode == MODE_COLLECTIVE || mode_has_requests(trial->mode) ||
                 mode_is_late(trial->mode) || trial->mode == MODE_STEP ||
                 trial->mode == MODE_BLOCKING || trial->mode == MODE_STREAM);
    int calls = maps ? MAPPING_CALLS / runner->sample_calls : WARM_UP_CALLS;
    double seconds = maps ? MAPPING_SECONDS : options->seconds / 4;

    take_turn(trial, runner, 1);
    runner->first = (struct sample){runner->call[0], runner->cycle[0]};
    /* A call that outlasts the whole warm-up counts, unless enough others follow it. */
    runner->cold = !maps && runner->spent > seconds && trial->mode != MODE_SHORT_RUN;
    while (calls > 0 && runner->spent < seconds) {
        runner->count = 0;
        int length = turn_length(runner, seconds - runner->spent);
        take_turn(trial, runner, length < calls ? length : calls);
        calls -= runner->count;
    }
    runner->count = runner->cold ? 1 : 0;
    runner->spent = 0;
}

static bool wants_more(const struct options *options, const struct runner *runner)
{
    if (runner->count >= options->max_calls)
        return false;
    return runner->count < options->min_calls || runner->spent + runner->pace < options->seconds;
}

static struct timing summarize(double *seconds, int count, double first)
{
    double total = 0;
    if (count == 0)
        return (struct timing){NAN, NAN, NAN, 0};
    for (int i = 0; i < count; i++)
        total += seconds[i];
    return (struct timing){median_of(seconds, count), total / count, first, count};
}

static bool is_asked_for(const struct options *options, const struct trial *trial,
                         enum contestant who)
{
    return set_has(options->contestants, (int)who) &&
           (who != PEER ||
            (trial->bytes <= options->peer_up_to && element_has_peer(trial->call.type)));
}

static void note_route(const struct trial *trial, struct measurement *measurement)
{
    /* A sum inside a kernel is no call of the library's, and it tells nothing of one that it only
     * watches. */
    if (trial->mode == MODE_KERNEL || trial->call.collective == ALLTOALL)
        return;
    const bool reduces = collective_reduces(trial->call.collective);
    const char *route = reduces ? allfold_last_route() : allfold_last_move_route();
    const char *detail = reduces ? allfold_last_detail() : allfold_last_move_detail();
    if (mode_is_loop(trial->mode)) {
        route = trial->loops[ALLFOLD].route;
        detail = trial->loops[ALLFOLD].detail;
    }
    snprintf(measurement->route, sizeof measurement->route, "%s", route);
    snprintf(measurement->detail, sizeof measurement->detail, "%s", detail);
}

static void alternate(const struct options *options, struct trial *trial, struct runner *runners,
                      struct measurement *measurement)
{
    for (bool more = true; more;) {
        more = false;
        for (struct runner *runner = runners; runner < runners + CONTESTANT_COUNT; runner++) {
            if (runner->sample_calls == 0 || !wants_more(options, runner))
                continue;
            int calls = turn_length(runner, options->seconds / 4);
            int room = options->max_calls - runner->count;
            take_turn(trial, runner, calls < room ? calls : room);
            if (runner->who == ALLFOLD)
                note_route(trial, measurement);
            more = true;
        }
    }
}

void measure(const struct options *options, struct trial *trial, bool new_buffers,
             struct measurement *measurement)
{
    size_t capacity = (size_t)options->max_calls + TRIAL_LONGEST_TURN;
    double *samples = memory_host()->allocate(capacity * 2 * CONTESTANT_COUNT * sizeof *samples);
    struct runner runners[CONTESTANT_COUNT];

    measurement->route[0] = measurement->detail[0] = '\0';
    trial_begin(trial, (uint64_t)options->seed);
    for (enum contestant who = ALLFOLD; who < CONTESTANT_COUNT; who++) {
        double *own = samples + capacity * 2 * who;
        runners[who] = (struct runner){.who = who, .call = own, .cycle = own + capacity};
        runners[who].sample_calls = is_asked_for(options, trial, who) ? trial_enter(trial, who) : 0;
        if (runners[who].sample_calls > 0)
            warm_up(options, trial, new_buffers, &runners[who]);
        if (runners[who].count > 0 && who == ALLFOLD)
            note_route(trial, measurement);
    }
    alternate(options, trial, runners, measurement);
    for (enum contestant who = ALLFOLD; who < CONTESTANT_COUNT; who++)
        if (runners[who].sample_calls > 0)
            trial_leave(trial, who);
    trial_end(trial);

    for (enum contestant who = ALLFOLD; who < CONTESTANT_COUNT; who++) {
        struct runner *runner = &runners[who];
        int skip = runner->cold && runner->count > options->min_calls ? 1 : 0;
        int count = runner->count - skip;
        measurement->call[who] = summarize(runner->call + skip, count, runner->first.call);
        measurement->cycle[who] = summarize(runner->cycle + skip, count, runner->first.cycle);
    }
    free(samples);
}
