/* The course of --tune. For each knob a survey proposes a value, which must then win a duel on
 * fresh timings; at the end all changes together must win one against the defaults. It knows
 * neither MPI nor a clock, and all ranks, which get the same figures, take the same course. */
#ifndef ALLFOLD_BENCH_TUNE_SEARCH_H
#define ALLFOLD_BENCH_TUNE_SEARCH_H

#include "tools/bench/tune_knobs.h"

#include <stdio.h>

struct tune_rig {
    int ranks;
    unsigned traits;
    FILE *progress; /* or NULL */
    /* Seconds since the start. */
    double (*elapsed)(void);
    /* Fills `laps->rounds` laps for each rival. False if that would end after `deadline`. */
    bool (*race)(struct probe probe, const struct tuning *rivals, int count, double deadline,
                 struct laps *laps);
};

/* What cannot be measured and confirmed within `seconds` keeps its default. */
void tune_search(const struct tune_rig *rig, double seconds, struct tuning *tuned);

#endif
