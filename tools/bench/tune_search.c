#include "tools/bench/tune_search.h"

#include <math.h>
#include <stdarg.h>

/* The rest of the time is for the confirmation, which repeats the duels of what was kept. */
static const double SEARCH_SHARE = 0.55;

/* A crossover here sends every probe the way of small messages. */
#define BEYOND_ALL_PROBES ((size_t)2 * TUNE_LARGEST_PROBE)

struct change {
    const struct knob *knob;
    struct tuning values;
    struct probe probes[TUNE_MOST_PROBES]; /* the knob's own, then its guards */
    int own, count;
};

struct search {
    const struct tune_rig *rig;
    struct change kept[TUNE_MOST_KNOBS];
    int count;
};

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

static struct tuning all_kept(const struct search *search)
{
    struct tuning tuning = {0};
    for (int i = 0; i < search->count; i++)
        add_values(&tuning, &search->kept[i].values);
    return tuning;
}

static bool survey(const struct search *search, const struct change *change,
                   const struct tuning *rivals, int count, double deadline, struct laps *laps)
{
    for (int i = 0; i < change->own; i++) {
        laps[i].rounds = TUNE_SURVEY_ROUNDS;
        if (!search->rig->race(change->probes[i], rivals, count, deadline, &laps[i]))
            return false;
    }
    return true;
}

/* The crossover goes between two probes, or a step beyond the last: no further is known. */
static bool propose_crossover(const struct search *search, double deadline, struct change *change)
{
    int ranks = search->rig->ranks;
    struct tuning ways[2] = {all_kept(search), all_kept(search)};
    struct laps laps[TUNE_MOST_PROBES];
    knob_place(change->knob, ranks, BEYOND_ALL_PROBES, &ways[0]);
    knob_place(change->knob, ranks, 1, &ways[1]);
    if (!survey(search, change, ways, 2, deadline, laps))
        return false;
    size_t above = change->probes[0].bytes << tune_crossover(laps, change->own);
    knob_place(change->knob, ranks, above / 4 * 3, &change->values);
    return true;
}

static bool propose_choice(const struct search *search, double deadline, struct change *change)
{
    const struct knob *knob = change->knob;
    struct tuning rivals[TUNE_MOST_RIVALS] = {all_kept(search)};
    struct laps laps[TUNE_MOST_PROBES];
    int count = 1;
    for (; count < TUNE_MOST_RIVALS && knob->values[count - 1] != NULL; count++) {
        rivals[count] = rivals[0];
        tuning_set(&rivals[count], knob->name, knob->values[count - 1]);
    }
    if (!survey(search, change, rivals, count, deadline, laps))
        return false;
    int fastest = tune_fastest(laps, change->own, count);
    if (fastest > 0)
        tuning_set(&change->values, knob->name, knob->values[fastest - 1]);
    return true;
}

static bool duel(const struct search *search, const struct change *change,
                 const struct tuning rivals[2], double deadline, struct laps *laps)
{
    for (int i = 0; i < change->count; i++) {
        laps[i].rounds = TUNE_DUEL_ROUNDS;
        if (!search->rig->race(change->probes[i], rivals, 2, deadline, &laps[i]))
            return false;
    }
    return true;
}

static double best_speedup(const struct laps *laps, int count)
{
    double gain = 0;
    for (int i = 0; i < count; i++)
        gain = fmax(gain, tune_gain(&laps[i], 1));
    return exp(gain);
}

static void turn_knob(struct search *search, const struct knob *knob, double deadline)
{
    struct change *change = &search->kept[search->count];
    *change = (struct change){.knob = knob};
    change->own = knob_probes(knob, search->rig->ranks, change->probes);
    change->count = change->own + knob_guards(knob, change->probes + change->own);
    bool in_time =
        (knob->values[0] != NULL ? propose_choice : propose_crossover)(search, deadline, change);

    struct tuning rivals[2] = {all_kept(search), all_kept(search)};
    struct laps laps[TUNE_MOST_PROBES];
    add_values(&rivals[1], &change->values);
    if (in_time && change->values.count == 0) {
        say(search, "the default is the fastest\n");
    } else if (!in_time || !duel(search, change, rivals, deadline, laps)) {
        say(search, "not measured: that needs a longer --tune=SECONDS\n");
    } else if (!tune_wins(laps, change->count)) {
        say(search, "%s is no clear gain\n", change->values.items[0].value);
    } else {
        say(search, "%s is up to %.2f times as fast\n", change->values.items[0].value,
            best_speedup(laps, change->count));
        search->count++;
    }
}

static double worst_gain(const struct laps *laps, int count)
{
    double gain = INFINITY;
    for (int i = 0; i < count; i++)
        gain = fmin(gain, tune_gain(&laps[i], 1));
    return gain;
}

/* One duel of all that is kept against the defaults. If that is lost, the change whose calls fared
 * worst is given up. Returns whether the search is over. */
static bool confirm(struct search *search, double deadline)
{
    const struct tuning rivals[2] = {{0}, all_kept(search)};
    static struct laps laps[TUNE_MOST_KNOBS * TUNE_MOST_PROBES];
    int count = 0;
    int worst = 0;
    double least = INFINITY;
    for (int i = 0; i < search->count; count += search->kept[i++].count) {
        if (!duel(search, &search->kept[i], rivals, deadline, laps + count)) {
            say(search, "out of time, so the defaults stand\n");
            search->count = 0;
            return true;
        }
        double gain = worst_gain(laps + count, search->kept[i].count);
        worst = gain <= least ? i : worst;
        least = fmin(least, gain);
    }
    if (tune_wins(laps, count)) {
        say(search, "up to %.2f times as fast, and nowhere slower\n", best_speedup(laps, count));
        return true;
    }
    say(search, "no clear gain; giving up %s\n", search->kept[worst].knob->name);
    search->kept[worst] = search->kept[--search->count];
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
    for (bool over = false; !over && search.count > 0; over = confirm(&search, seconds))
        say(&search, "all changes against the defaults: ");
    *tuned = all_kept(&search);
}
