/* What --tune makes of made-up timings. */
#include "tools/bench/tune_verdict.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* The machine's speed drifts by far more than rivals differ. In the first `reversed` rounds the
 * second rival takes 1 / `ratio` of the first's time, and then `ratio`. */
static struct laps duel(double ratio, int reversed)
{
    struct laps laps = {.rounds = TUNE_DUEL_ROUNDS};
    for (int round = 0; round < laps.rounds; round++) {
        laps.seconds[0][round] = 1 + round * 7 % 5;
        laps.seconds[1][round] = laps.seconds[0][round] * (round < reversed ? 1 / ratio : ratio);
    }
    return laps;
}

#define CALLS(...) \
    (struct laps[]){__VA_ARGS__}, sizeof((struct laps[]){__VA_ARGS__}) / sizeof(struct laps)

static void a_win_must_be_large_and_steady(void **state)
{
    (void)state;
    assert_true(tune_wins(CALLS(duel(0.9, 0))));
    assert_true(tune_wins(CALLS(duel(1, 0), duel(0.9, 2))));
    assert_false(tune_wins(CALLS(duel(1, 0))));
    assert_false(tune_wins(CALLS(duel(0.98, 0), duel(0.98, 0))));
    assert_false(tune_wins(CALLS(duel(0.5, 3))));
    struct laps brief = duel(0.5, 0);
    brief.rounds = 3;
    assert_false(tune_wins(&brief, 1));
}

static void no_win_makes_up_for_a_loss(void **state)
{
    (void)state;
    assert_false(tune_wins(CALLS(duel(0.1, 0), duel(1.03, 0))));
    assert_false(tune_wins(CALLS(duel(1.03, 3), duel(0.1, 0))));
    assert_true(tune_wins(CALLS(duel(0.5, 0), duel(1.01, 0), duel(1.1, 6))));
    assert_false(tune_wins(CALLS(duel(0.9, 0), duel(1.5, 6))));
}

static void one_slow_turn_decides_nothing(void **state)
{
    (void)state;
    struct laps laps = duel(1, 0);
    laps.seconds[0][4] *= 1000;
    assert_false(tune_wins(&laps, 1));
    laps = duel(0.9, 0);
    laps.seconds[1][4] *= 1000;
    assert_true(tune_wins(&laps, 1));
}

static void the_crossover_costs_least_over_all_sizes(void **state)
{
    (void)state;
    assert_int_equal(tune_crossover(CALLS(duel(2, 0), duel(1.1, 0), duel(0.9, 0), duel(0.5, 0))),
                     2);
    assert_int_equal(tune_crossover(CALLS(duel(0.99, 0), duel(2, 0), duel(0.5, 0))), 2);
    assert_int_equal(tune_crossover(CALLS(duel(0.5, 0), duel(1.01, 0), duel(0.5, 0))), 0);
    assert_int_equal(tune_crossover(CALLS(duel(2, 0), duel(1, 0))), 2);
}

/* By ratios, or the largest call would decide alone. */
static void the_fastest_is_so_over_all_calls(void **state)
{
    (void)state;
    const struct laps calls[] = {{1, {{1}, {0.5}, {2}}}, {1, {{1000}, {1000}, {800}}}};
    assert_int_equal(tune_fastest(calls, 2, 3), 1);
    assert_int_equal(tune_fastest(calls + 1, 1, 3), 2);
    assert_int_equal(tune_fastest(calls + 1, 1, 2), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_win_must_be_large_and_steady),
                                       cmocka_unit_test(no_win_makes_up_for_a_loss),
                                       cmocka_unit_test(one_slow_turn_decides_nothing),
                                       cmocka_unit_test(the_crossover_costs_least_over_all_sizes),
                                       cmocka_unit_test(the_fastest_is_so_over_all_calls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
