/* The real timings of --tune: see struct tune_rig. All functions are collective. */
#include "tools/bench/job.h"
#include "tools/bench/median.h"
#include "tools/bench/trial.h"
#include "tools/bench/tune.h"

#include <math.h>
#include <string.h>

/* Long enough for a steady median, and short enough that rivals share the machine's mood. */
static const double TURN_SECONDS = 2e-3;

/* Below this a turn has a second call, so that the change of settings is behind it. */
static const double LONE_CALL_SECONDS = 20e-3;

static const struct options *asked;
static double started;
static struct tuning in_force;

/* One pair for each kind of memory serves all probes until the job ends, so it is mapped once. */
static struct buffers {
    const struct memory *memory;
    void *send, *receive;
} pairs[MEMORY_POOL + 1];

void race_start(const struct options *options)
{
    asked = options;
    started = job_line_up();
    for (int i = 0; knob_at(i) != NULL; i++) {
        allfold_set(knob_at(i)->name, NULL);
        if (knob_at(i)->companion_name != NULL)
            allfold_set(knob_at(i)->companion_name, NULL);
    }
}

double race_elapsed(void)
{
    double seconds = job_clock() - started;
    job_slowest(&seconds, 1);
    return seconds;
}

static void apply(const struct tuning *tuning)
{
    for (int i = 0; i < tuning->count; i++)
        if (*tuning_value(&in_force, tuning->items[i].name) == '\0')
            allfold_set(tuning->items[i].name, tuning->items[i].value);
    for (int i = 0; i < in_force.count; i++) {
        const char *value = tuning_value(tuning, in_force.items[i].name);
        if (strcmp(value, in_force.items[i].value) != 0)
            allfold_set(in_force.items[i].name, value);
    }
    in_force = *tuning;
}

static const struct buffers *buffers_in(enum memory_kind kind)
{
    struct buffers *pair = &pairs[kind];
    if (pair->memory == NULL) {
        if (kind == MEMORY_POOL && asked->memory != MEMORY_GPU)
            kind = asked->memory;
        pair->memory = kind == MEMORY_HOST ? memory_host() : memory_gpu(kind);
        pair->send = pair->memory->allocate(TUNE_LARGEST_PROBE);
        pair->receive = pair->memory->allocate(TUNE_LARGEST_PROBE);
    }
    return pair;
}

static void begin(struct probe probe, struct trial *trial)
{
    const struct buffers *pair = buffers_in(probe.memory);
    trial_of_floats(probe.collective, probe.bytes, pair->memory, trial);
    trial->call.send = pair->send;
    trial->call.receive = pair->receive;
    trial_begin(trial, (uint64_t)asked->seed);
}

/* The slowest rank's figures, which all ranks then hold. */
struct turn {
    double lap;  /* the median call */
    double pace; /* wall time for each call */
    double end;
};

static struct turn take_turn(struct trial *trial, const struct tuning *tuning, int calls)
{
    struct sample samples[TRIAL_LONGEST_TURN];
    double seconds[2 + TRIAL_LONGEST_TURN];
    apply(tuning);
    double start = job_clock();
    trial_turn(trial, ALLFOLD, calls, samples);
    seconds[0] = (job_clock() - start) / calls;
    seconds[1] = job_clock() - started;
    for (int i = 0; i < calls; i++)
        seconds[2 + i] = samples[i].call;
    job_slowest(seconds, 2 + calls);
    int cold = calls > 1;
    return (struct turn){median_of(seconds + 2 + cold, calls - cold), seconds[0], seconds[1]};
}

/* A rival's first call may map, allocate or load; its second shows the pace. Returns the calls in
 * a turn, or 0 if the rounds will not fit. */
static int warm_up(struct trial *trial, const struct tuning *rivals, int count, int rounds,
                   double deadline)
{
    double round = 0;
    struct turn turn = {0};
    for (int rival = 0; rival < count; rival++) {
        double pace = INFINITY;
        for (int call = 0; call < 2; call++) {
            turn = take_turn(trial, &rivals[rival], 1);
            pace = fmin(pace, turn.pace);
            if (turn.end + turn.pace > deadline)
                return 0;
        }
        round += pace;
    }
    double pace = round / count;
    double calls = fmax(TURN_SECONDS / pace, pace < LONE_CALL_SECONDS ? 2 : 1);
    return (int)fmin(fmin(calls, TRIAL_LONGEST_TURN), (deadline - turn.end) / rounds / round);
}

bool race_run(struct probe probe, const struct tuning *rivals, int count, double deadline,
              struct laps *laps)
{
    static struct trial trial;
    if (race_elapsed() >= deadline)
        return false;
    begin(probe, &trial);
    int calls = warm_up(&trial, rivals, count, laps->rounds, deadline);
    bool in_time = calls > 0;
    for (int i = 0; in_time && i < laps->rounds * count; i++) {
        /* Another goes first in each round. */
        int round = i / count;
        int rival = (i + round) % count;
        struct turn turn = take_turn(&trial, &rivals[rival], calls);
        laps->seconds[rival][round] = turn.lap;
        in_time = turn.end < deadline;
    }
    trial_end(&trial);
    return in_time;
}
