/* allfold-bench --tune. */
#ifndef ALLFOLD_BENCH_TUNE_H
#define ALLFOLD_BENCH_TUNE_H

#include "tools/bench/options.h"
#include "tools/bench/tune_knobs.h"

/* Collective. Rank 0 prints lines for a shell; false, with a message, if it cannot tune this job.
 */
bool tune(const struct options *options, const struct memory *memory);

/* Starts the clock, and gives every knob its default, whatever the environment says. */
void race_start(const struct options *options);

double race_elapsed(void);

bool race_run(struct probe probe, const struct tuning *rivals, int count, double deadline,
              struct laps *laps);

#endif
