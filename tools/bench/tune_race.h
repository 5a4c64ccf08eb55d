/* The real timings of --tune: see struct tune_rig. All functions are collective. */
#ifndef ALLFOLD_BENCH_TUNE_RACE_H
#define ALLFOLD_BENCH_TUNE_RACE_H

#include "tools/bench/options.h"
#include "tools/bench/tune_knobs.h"

/* Starts the clock, and gives every knob its default, whatever the environment says. */
void race_start(const struct options *options);

double race_elapsed(void);

bool race_run(struct probe probe, const struct tuning *rivals, int count, double deadline,
              struct laps *laps);

#endif
