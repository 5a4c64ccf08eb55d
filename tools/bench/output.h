/* The table for people, and the CSV for programs. Only rank 0 calls these. */
#ifndef ALLFOLD_BENCH_OUTPUT_H
#define ALLFOLD_BENCH_OUTPUT_H

#include "tools/bench/measure.h"

void output_start(const struct options *options, const struct memory *memory, bool staged);
void output_mode(const struct options *options, const struct trial *trial);
void output_measurement(const struct options *options, const struct trial *trial,
                        const struct measurement *measurement);

/* A column of a table: microseconds, or a dash for NAN. */
void output_time(double seconds);

#endif
