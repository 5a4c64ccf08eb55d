#include "tools/bench/tune_search.h"

#include <math.h>
#include <stdarg.h>

/* The rest of the time is for the confirmation, which repeats the duels. */
static const double SEARCH_SHARE = 0.55;

/* A crossover here sends every probe the way of small messages. */
#define BEYOND_ALL_PROBES ((size_t)2 * TUNE_LARGEST_PROBE)

/* The knob in hand, and its own probes followed by its guards. */
struct attempt {
    const struct knob *knob;
    struct tuning values;
    struct probe probes[TUNE_MOST_PROBES];
    int own, count;
};

struct search {
    const struct tune_rig *rig;
    struct tuning kept[TUNE_MOST_KNOBS]; /* one for each change */
    int count;
    /* Every call for which there was time, once each. */
    struct probe seen[TUNE_MOST_KNOBS * TUNE_MOST_PROBES];
    int seen_count;
};

enum { NONE = -1 };

__attribute__((format(printf, 2, 3))) static void say(const struct search *search,
                                                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (search->rig->progress != NULL)
        vfprintf(search->rig->progress, format, arguments);
    va_end(arguments);
}

static void add_values(struct tuning *tuning, const struct tuning *values)
{
    for (int i = 0; i < values->count; i++)
        tuning_set(tuning, values->items[i].name, values->items[i].value);
}

static struct tuning kept_but(const struct search *search, int left_out)
{
    struct tuning tuning = {0};
    for (int i = 0; i < search->count; i++)
        if (i != left_out)
            add_values(&tuning, &search->kept[i]);
    return tuning;
}

static bool survey(const struct search *search, const struct attempt *attempt,
                   const struct tuning *rivals, int count, double deadline, struct laps *laps)
{
    for (int i = 0; i < attempt->own; i++) {
        laps[i].rounds = TUNE_SURVEY_ROUNDS;
        if (!search->rig->race(attempt->probes[i], rivals, count, deadline, &laps[i]))
            return false;
    }
    return true;
}

/* Among dozens of calls, one is lost by chance more often than not. So a loss has a rematch. */
static bool duel(const struct search *search, const struct probe *probes, int count,
                 const struct tuning rivals[2], double deadline, struct laps *laps)
{
    for (int i = 0; i < count; i++) {
        laps[i].rounds = TUNE_DUEL_ROUNDS;
        if (!search->rig->race(probes[i], rivals, 2, deadline, &laps[i]) ||
            (tune_loses(&laps[i]) && !search->rig->race(probes[i], rivals, 2, deadline, &laps[i])))
            return false;
    }
    return true;
}

/* The crossover goes between two probes, or a step beyond the last: no further is known. */
static bool propose_crossover(const struct search *search, double deadline, struct attempt *attempt)
{
    const struct knob *knob = attempt->knob;
    int ranks = search->rig->ranks;
    struct tuning ways[2] = {kept_but(search, NONE), kept_but(search, NONE)};
    struct laps laps[TUNE_MOST_PROBES];
    knob_place(knob, ranks, BEYOND_ALL_PROBES, &ways[0]);
    knob_place(knob, ranks, 1, &ways[1]);
    if (!survey(search, attempt, ways, 2, deadline, laps))
        return false;
    int below = tune_crossover(laps, attempt->own);
    knob_place(knob, ranks, (knob->first.bytes << below) / 4 * 3, &attempt->values);
    /* A way that has lost at every size is not opened to fewer ranks. */
    if (below == attempt->own && knob->companion == COMPANION_RANKS)
        attempt->values.count = 1;
    return true;
}

static bool propose_choice(const struct search *search, double deadline, struct attempt *attempt)
{
    const struct knob *knob = attempt->knob;
    struct tuning rivals[TUNE_MOST_RIVALS] = {kept_but(search, NONE)};
    struct laps laps[TUNE_MOST_PROBES];
    int count = 1;
    for (; count < TUNE_MOST_RIVALS && knob->values[count - 1] != NULL; count++) {
        rivals[count] = rivals[0];
        tuning_set(&rivals[count], knob->name, knob->values[count - 1]);
    }
    if (!survey(search, attempt, rivals, count, deadline, laps))
        return false;
    int fastest = tune_fastest(laps, attempt->own, count);
    if (fastest > 0)
        tuning_set(&attempt->values, knob->name, knob->values[fastest - 1]);
    return true;
}

static void note_probes(struct search *search, const struct probe *probes, int count)
{
    for (const struct probe *probe = probes; probe < probes + count; probe++) {
        bool known = false;
        for (const struct probe *seen = search->seen; seen < search->seen + search->seen_count;
             seen++)
            known |= seen->memory == probe->memory && seen->collective == probe->collective &&
                     seen->bytes == probe->bytes;
        if (!known)
            search->seen[search->seen_count++] = *probe;
    }
}

/* The call in which rival 1 fares best or, with a `sign` of -1, worst. */
static int extreme_call(const struct laps *laps, int count, int sign)
{
    int found = 0;
    for (int i = 1; i < count; i++)
        if (sign * tune_gain(&laps[i], 1) > sign * tune_gain(&laps[found], 1))
            found = i;
    return found;
}

static double best_speedup(const struct laps *laps, int count)
{
    return exp(tune_gain(&laps[extreme_call(laps, count, 1)], 1));
}

/* The call that rival 1 has lost by most; if it has lost none, that in which it fares worst. */
static int worst_call(const struct laps *laps, int count)
{
    int found = extreme_call(laps, count, -1);
    for (int i = 0; i < count; i++)
        if (tune_loses(&laps[i]) &&
            (!tune_loses(&laps[found]) || tune_gain(&laps[i], 1) < tune_gain(&laps[found], 1)))
            found = i;
    return found;
}

static void say_why_not(const struct search *search, const struct probe *probes,
                        const struct laps *laps, int count)
{
    int worst = worst_call(laps, count);
    if (tune_loses(&laps[worst]))
        say(search, "%.2f times as slow in a call of %zu KiB", exp(-tune_gain(&laps[worst], 1)),
            probes[worst].bytes >> 10);
    else
        say(search, "no clear gain");
}

static void turn_knob(struct search *search, const struct knob *knob, double deadline)
{
    struct attempt attempt = {.knob = knob};
    const struct tuning *values = &attempt.values;
    attempt.own = knob_probes(knob, search->rig->ranks, attempt.probes);
    attempt.count = attempt.own + knob_guards(knob, attempt.probes + attempt.own);
    bool in_time =
        (knob->values[0] != NULL ? propose_choice : propose_crossover)(search, deadline, &attempt);

    struct tuning rivals[2] = {kept_but(search, NONE), kept_but(search, NONE)};
    struct laps laps[TUNE_MOST_PROBES];
    add_values(&rivals[1], values);
    if (in_time && values->count == 0) {
        say(search, "the default is the fastest\n");
        return;
    }
    if (!in_time || !duel(search, attempt.probes, attempt.count, rivals, deadline, laps)) {
        say(search, "not measured: that needs a longer --tune=SECONDS\n");
        return;
    }
    note_probes(search, attempt.probes, attempt.count);
    if (tune_wins(laps, attempt.count)) {
        say(search, "%s is up to %.2f times as fast\n", values->items[0].value,
            best_speedup(laps, attempt.count));
        search->kept[search->count++] = attempt.values;
    } else {
        say(search, "%s is ", values->items[0].value);
        say_why_not(search, attempt.probes, laps, attempt.count);
        say(search, "\n");
    }
}

/* The change without which this call gains most; NONE if time runs out. */
static int blame(const struct search *search, struct probe probe, double deadline)
{
    struct laps laps[TUNE_MOST_KNOBS];
    for (int i = 0; i < search->count; i++) {
        const struct tuning rivals[2] = {kept_but(search, NONE), kept_but(search, i)};
        if (!duel(search, &probe, 1, rivals, deadline, &laps[i]))
            return NONE;
    }
    return extreme_call(laps, search->count, 1);
}

/* One duel of all that is kept against the defaults. If that is lost, one change is given up, and
 * all of them if time runs out. */
static bool confirm(struct search *search, double deadline)
{
    const struct tuning rivals[2] = {{0}, kept_but(search, NONE)};
    static struct laps laps[TUNE_MOST_KNOBS * TUNE_MOST_PROBES];
    int count = search->seen_count;
    int guilty = NONE;
    say(search, "all changes against the defaults: ");
    if (duel(search, search->seen, count, rivals, deadline, laps)) {
        if (tune_wins(laps, count)) {
            say(search, "up to %.2f times as fast, and nowhere slower\n",
                best_speedup(laps, count));
            return true;
        }
        guilty = blame(search, search->seen[worst_call(laps, count)], deadline);
    }
    if (guilty == NONE) {
        say(search, "not confirmed: that needs a longer --tune=SECONDS\n");
        search->count = 0;
    } else {
        say_why_not(search, search->seen, laps, count);
        say(search, "; giving up %s\n", search->kept[guilty].items[0].name);
        search->kept[guilty] = search->kept[--search->count];
    }
    return false;
}

void tune_search(const struct tune_rig *rig, double seconds, struct tuning *tuned)
{
    static struct search search;
    search = (struct search){.rig = rig};
    int knobs = 0;
    for (int i = 0; knob_at(i) != NULL; i++)
        knobs += knob_applies(knob_at(i), rig->traits);
    for (int i = 0, done = 0; knob_at(i) != NULL; i++) {
        if (!knob_applies(knob_at(i), rig->traits))
            continue;
        /* Most knobs need far less than an even share, so one may take up to two. */
        double now = rig->elapsed();
        double share = fmin(1, 2.0 / (knobs - done));
        say(&search, "[%d/%d] %s: ", ++done, knobs, knob_at(i)->name);
        turn_knob(&search, knob_at(i), now + (seconds * SEARCH_SHARE - now) * share);
    }
    while (search.count > 0)
        if (confirm(&search, seconds))
            break;
    *tuned = kept_but(&search, NONE);
}
