/* ALLFOLD_COMPARE's estimate in made-up jobs, whose true saving is known. */
#include "src/report/comparison.h"

#include <stdio.h>
#include <stdlib.h>

enum { JOBS = 2000, RANKS = 4, BASE_NS = 1000 };

static unsigned short random_state[3] = {1, 2, 3};

static double steady(int call)
{
    (void)call;
    return 100 * erand48(random_state);
}

static double in_step_with_turns(int call)
{
    return call % 2 * 5000.0;
}

static double rarely_stalled(int call)
{
    return erand48(random_state) < 0.01 ? 1e7 * erand48(random_state) : steady(call);
}

static double drifting(int call)
{
    return 10.0 * call + steady(call);
}

static struct saving run_job(uint64_t seed, int calls, double (*noise)(int), double gain_ns)
{
    struct samples sides[TURNS] = {0};
    for (int call = 0; call < calls; call++) {
        const enum whose_turn turn = comparison_turn(seed, (uint64_t)call);
        const double share = RANKS * (BASE_NS + noise(call) + (turn == TURN_MPI ? gain_ns : 0));
        sides[turn].number++;
        sides[turn].calls += RANKS;
        sides[turn].ns += share;
        sides[turn].squares += share * share;
    }
    return comparison_saving(sides, RANKS);
}

/* In about 99 of 100 jobs the truth must lie in the interval. */
static bool covers(const char *name, double (*noise)(int), int calls, double gain_ns)
{
    int misses = 0;
    for (uint64_t job = 0; job < JOBS; job++) {
        const struct saving saving = run_job(job, calls, noise, gain_ns);
        misses += saving.calls != (uint64_t)calls * RANKS ||
                  llabs(saving.ns - (int64_t)(calls * gain_ns)) > (int64_t)saving.uncertainty_ns;
    }
    printf("%s, %d calls, %.0f ns: %d of %d jobs miss\n", name, calls, gain_ns, misses, JOBS);
    return misses <= JOBS * 15 / 1000;
}

int main(void)
{
    bool works = true;
    for (int calls = 12; calls <= 1200; calls *= 10) {
        for (int gain = -300; gain <= 300; gain += 300) {
            works &= covers("steady", steady, calls, gain);
            works &= covers("in step", in_step_with_turns, calls, gain);
            works &= covers("stalled", rarely_stalled, calls, gain);
            works &= covers("drifting", drifting, calls, gain);
        }
    }
    /* With a deviation of 29 ns, 2 x 29 x sqrt(800) x 2.59 x sqrt(4 / 3) is 4,900. */
    const uint64_t uncertainty = run_job(1, 800, steady, 300).uncertainty_ns;
    printf("uncertainty: %llu ns\n", (unsigned long long)uncertainty);
    works &= uncertainty > 4400 && uncertainty < 5400 && run_job(1, 11, steady, 300).calls == 0;
    return works ? EXIT_SUCCESS : EXIT_FAILURE;
}
