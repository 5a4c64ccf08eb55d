/* What timings say, as pure functions. */
#ifndef ALLFOLD_BENCH_TUNE_VERDICT_H
#define ALLFOLD_BENCH_TUNE_VERDICT_H

#include <stdbool.h>

enum { TUNE_MOST_RIVALS = 6, TUNE_SURVEY_ROUNDS = 7, TUNE_DUEL_ROUNDS = 15 };

/* One call under several rival settings, which took turns in each round. */
struct laps {
    int rounds;
    double seconds[TUNE_MOST_RIVALS][TUNE_DUEL_ROUNDS];
};

/* The logarithm of how many times faster a rival is than rival 0: the median over the rounds. */
double tune_gain(const struct laps *laps, int rival);

/* For ascending sizes: how many of them should take way 0, if all larger ones take way 1. */
int tune_crossover(const struct laps *sizes, int count);

/* The rival that is the fastest over all calls together. */
int tune_fastest(const struct laps *calls, int count, int rivals);

/* Whether rival 1 is slower than rival 0 beyond the noise. */
bool tune_loses(const struct laps *laps);

/* Whether rival 1 should replace rival 0: it is faster beyond the noise in some call, slower in
 * none, and faster over all. */
bool tune_wins(const struct laps *calls, int count);

#endif
