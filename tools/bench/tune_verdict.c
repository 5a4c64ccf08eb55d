/* Noise is neither small nor normal, but two turns of one round share most of it. So a difference
 * counts by how many rounds show it: a sign test. */
#include "tools/bench/tune_verdict.h"

#include "tools/bench/median.h"

#include <math.h>

/* By chance, 13 rounds of 15 go one way in 0.4% of duels, and 12 in 2%. In doubt, nothing changes.
 */
enum { WIN_DISSENT = 2, LOSS_DISSENT = 3 };
static const double LEAST_WIN = 0.03, LEAST_LOSS = 0.02;

double tune_gain(const struct laps *laps, int rival)
{
    double gains[TUNE_DUEL_ROUNDS];
    for (int round = 0; round < laps->rounds; round++)
        gains[round] = log(laps->seconds[0][round] / laps->seconds[rival][round]);
    return median_of(gains, laps->rounds);
}

int tune_crossover(const struct laps *sizes, int count)
{
    int best = count;
    double best_gain = 0;
    double gain = 0;
    for (int first = count - 1; first >= 0; first--) {
        gain += tune_gain(&sizes[first], 1);
        if (gain > best_gain) {
            best = first;
            best_gain = gain;
        }
    }
    return best;
}

static double total_gain(const struct laps *calls, int count, int rival)
{
    double gain = 0;
    for (int call = 0; call < count; call++)
        gain += tune_gain(&calls[call], rival);
    return gain;
}

int tune_fastest(const struct laps *calls, int count, int rivals)
{
    int best = 0;
    for (int rival = 1; rival < rivals; rival++)
        if (total_gain(calls, count, rival) > total_gain(calls, count, best))
            best = rival;
    return best;
}

static int rounds_not_won(const struct laps *laps, int rival)
{
    int rounds = 0;
    for (int round = 0; round < laps->rounds; round++)
        rounds += laps->seconds[rival][round] >= laps->seconds[!rival][round];
    return rounds;
}

bool tune_loses(const struct laps *laps)
{
    return tune_gain(laps, 1) < -LEAST_LOSS && rounds_not_won(laps, 0) <= LOSS_DISSENT;
}

bool tune_wins(const struct laps *calls, int count)
{
    bool wins = false;
    for (const struct laps *laps = calls; laps < calls + count; laps++) {
        if (laps->rounds < TUNE_DUEL_ROUNDS || tune_loses(laps))
            return false;
        wins |= tune_gain(laps, 1) > LEAST_WIN && rounds_not_won(laps, 1) <= WIN_DISSENT;
    }
    return wins && total_gain(calls, count, 1) > 0;
}
