/* allfold-bench --tune. */
#ifndef ALLFOLD_BENCH_TUNE_H
#define ALLFOLD_BENCH_TUNE_H

#include "tools/bench/options.h"

/* Collective. Rank 0 prints lines for a shell; false, with a message, if it cannot tune this job.
 */
bool tune(const struct options *options, const struct memory *memory);

#endif
