/* --plot: a panel of time over size for each kind of row, drawn by gnuplot. Only rank 0 calls
 * these. */
#ifndef ALLFOLD_BENCH_PLOT_H
#define ALLFOLD_BENCH_PLOT_H

#include "tools/bench/measure.h"

/* Ends the job now, and not after the measurements, if gnuplot or the file is not to be had. */
void plot_start(const char *path);

void plot_add(const struct trial *trial, const struct measurement *measurement);

/* Draws the file. An earlier one stays as it is unless gnuplot succeeds. */
void plot_finish(void);

#endif
