/* The median of times, for the benchmark and the tuner. */
#ifndef ALLFOLD_BENCH_MEDIAN_H
#define ALLFOLD_BENCH_MEDIAN_H

#include <stdlib.h>

static inline int median_compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts them. It takes the lower of two middles: of two calls, the cold one does not count. */
static inline double median_of(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, median_compare);
    return values[(count - 1) / 2];
}

#endif
