/* The course of --tune on made-up machines, which time the library's real plans. */
#include "tools/bench/tune_search.h"

#include "src/base/message.h"
#include "src/plan/decide.h"
#include "tests/support/reference.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { BUDGET = 45, HOST = TRAIT_ONE_NODE | TRAIT_OWN_CORES, EVERY_TRAIT = 0xff };

/* A call's cost under some settings, as a factor. */
typedef double model(struct probe probe, const struct plan_inputs *inputs);

static struct {
    model *cost;
    double noise;
    double race_seconds;
    double now;
    uint64_t seed;
} machine;

static double elapsed(void)
{
    return machine.now;
}

static struct plan_inputs inputs_of(const struct tuning *tuning)
{
    struct plan_inputs inputs = {.settings = SETTINGS_DEFAULTS, .topology.private_cache = MIB};
    struct message complaint = {0};
    for (const struct assignment *item = tuning->items; item < tuning->items + tuning->count;
         item++)
        if (strchr(item->value, ' ') != NULL ||
            !settings_parse_threshold(item->name, item->value, &inputs.settings, &complaint))
            fail_msg("%s=%s: %s", item->name, item->value, complaint.text);
    return inputs;
}

static bool race(struct probe probe, const struct tuning *rivals, int count, double deadline,
                 struct laps *laps)
{
    assert_in_range(probe.bytes, 1, TUNE_LARGEST_PROBE);
    if (machine.now + machine.race_seconds > deadline)
        return false;
    machine.now += machine.race_seconds;
    for (int rival = 0; rival < count; rival++) {
        const struct plan_inputs inputs = inputs_of(&rivals[rival]);
        for (int round = 0; round < laps->rounds; round++) {
            double chance = (double)(reference_random(&machine.seed) % 1000) / 1000;
            laps->seconds[rival][round] =
                machine.cost(probe, &inputs) * (1 + machine.noise * chance);
        }
    }
    return true;
}

static struct tuning search(model *cost, unsigned traits, int ranks)
{
    struct tuning tuned;
    machine.cost = cost;
    machine.now = 0;
    tune_search(&(struct tune_rig){ranks, traits, NULL, elapsed, race}, BUDGET, &tuned);
    assert_true(machine.now <= BUDGET);
    return tuned;
}

static int reset(void **state)
{
    (void)state;
    machine.noise = 0.05;
    machine.race_seconds = 0.01;
    machine.seed = 1;
    return 0;
}

static enum algorithm algorithm_among_4(struct probe probe, const struct plan_inputs *inputs)
{
    return plan_decide(inputs, &(struct call){.count = probe.bytes / 4, .type = FOLD_F32},
                       &(struct plan_facts){.size = 4})
        .algorithm;
}

static double flat(struct probe probe, const struct plan_inputs *inputs)
{
    (void)probe, (void)inputs;
    return 1;
}

static double whole_to_32k_and_chain_from_2m(struct probe probe, const struct plan_inputs *inputs)
{
    enum algorithm best = probe.bytes <= 32 * KIB ? ALGORITHM_WHOLE
                          : probe.bytes < 2 * MIB ? ALGORITHM_SLICED
                                                  : ALGORITHM_CHAIN;
    return algorithm_among_4(probe, inputs) == best ? 1 : 1.3;
}

static void it_finds_the_crossovers(void **state)
{
    (void)state;
    const struct tuning tuned = search(whole_to_32k_and_chain_from_2m, HOST, 4);
    assert_int_equal(tuned.count, 4);
    assert_string_equal(tuning_value(&tuned, "ALLFOLD_HOST_WHOLE_UP_TO"), "48K");
    assert_string_equal(tuning_value(&tuned, "ALLFOLD_HOST_WHOLE_TOTAL_UP_TO"), "144K");
    assert_string_equal(tuning_value(&tuned, "ALLFOLD_HOST_CHAIN_FROM"), "1536K");
    assert_string_equal(tuning_value(&tuned, "ALLFOLD_HOST_CHAIN_FROM_RANKS"), "4");
}

static double likes_512_threads(struct probe probe, const struct plan_inputs *inputs)
{
    return probe.memory == MEMORY_GPU && inputs->settings.gpu_threads == 512 ? 0.8 : 1;
}

static void it_turns_the_gpu_only_if_asked(void **state)
{
    (void)state;
    assert_int_equal(search(likes_512_threads, HOST, 4).count, 0);
    const struct tuning tuned = search(likes_512_threads, HOST | TRAIT_GPU, 4);
    assert_int_equal(tuned.count, 1);
    assert_string_equal(tuning_value(&tuned, "ALLFOLD_GPU_THREADS"), "512");
}

/* Chance wins about one search in thirty here, so which seeds are spared depends on the knobs.
 * Every value that any knob tries must be valid too, at any number of ranks. */
static void noise_alone_seldom_changes_anything(void **state)
{
    (void)state;
    int changes = 0;
    for (int ranks = 2; ranks < 100000; ranks *= 2) {
        machine.noise = 0.1 * (ranks % 7);
        changes += search(flat, EVERY_TRAIT, ranks).count > 0;
    }
    assert_in_range(changes, 0, 2);
}

static double a_chunk_that_slows_reduce(struct probe probe, const struct plan_inputs *inputs)
{
    if (inputs->settings.host_chunk != 64 * KIB)
        return 1;
    return probe.collective == REDUCE ? 1.1 : 0.5;
}

static void a_gain_at_another_collectives_cost_is_refused(void **state)
{
    (void)state;
    assert_int_equal(search(a_chunk_that_slows_reduce, HOST, 4).count, 0);
}

/* The chunk spoils calls of 1 KiB, at which only the first knob looks. */
static double a_chunk_that_slows_small_calls(struct probe probe, const struct plan_inputs *inputs)
{
    double chunk = probe.bytes == KIB ? 1.2 : 0.5;
    return whole_to_32k_and_chain_from_2m(probe, inputs) *
           (inputs->settings.host_chunk == 64 * KIB ? chunk : 1);
}

static void the_whole_set_must_beat_the_defaults(void **state)
{
    (void)state;
    const struct tuning tuned = search(a_chunk_that_slows_small_calls, HOST, 4);
    const struct plan_inputs inputs = inputs_of(&tuned);
    assert_int_equal(tuned.count, 4);
    assert_int_equal(inputs.settings.host_chunk, 0);
}

static double a_gain_that_passes(struct probe probe, const struct plan_inputs *inputs)
{
    return machine.now < 0.45 ? whole_to_32k_and_chain_from_2m(probe, inputs) : 1;
}

static void a_gain_that_does_not_repeat_is_given_up(void **state)
{
    (void)state;
    assert_int_equal(search(a_gain_that_passes, HOST, 4).count, 0);
}

/* Calls that no change touches differ by chance, and so are lost now and then. */
static void a_plain_gain_survives_much_noise(void **state)
{
    (void)state;
    int kept = 0;
    machine.noise = 0.25;
    for (int i = 0; i < 50; i++)
        kept += search(whole_to_32k_and_chain_from_2m, HOST, 4).count == 4;
    assert_in_range(kept, 40, 50);
}

static double a_fluke_against_the_chain(struct probe probe, const struct plan_inputs *inputs)
{
    if (algorithm_among_4(probe, inputs) == ALGORITHM_CHAIN)
        return 2;
    return inputs->settings.host_chain_from > MIB ? 0.8 : 1;
}

static void a_way_that_always_loses_is_not_opened_beyond_the_probes(void **state)
{
    (void)state;
    const struct tuning tuned = search(a_fluke_against_the_chain, HOST, 4);
    const struct plan_inputs inputs = inputs_of(&tuned);
    assert_int_equal(tuned.count, 1);
    assert_int_equal(algorithm_among_4((struct probe){.bytes = 64 * MIB}, &inputs),
                     ALGORITHM_SLICED);
}

static double stalls_after_the_first_knob(struct probe probe, const struct plan_inputs *inputs)
{
    machine.race_seconds = machine.now > 0.3 ? 5 : 0.01;
    return whole_to_32k_and_chain_from_2m(probe, inputs);
}

static void what_there_is_no_time_to_confirm_is_given_up(void **state)
{
    (void)state;
    assert_int_equal(search(stalls_after_the_first_knob, HOST, 4).count, 0);
    machine.race_seconds = 0.5;
    assert_string_equal(
        tuning_value((struct tuning[]){search(whole_to_32k_and_chain_from_2m, HOST, 4)},
                     "ALLFOLD_HOST_WHOLE_UP_TO"),
        "48K");
}

static void every_knobs_probes_fit(void **state)
{
    (void)state;
    for (int i = 0; knob_at(i) != NULL; i++) {
        struct probe probes[64];
        assert_in_range(knob_probes(knob_at(i), 2, probes), 3, TUNE_MOST_PROBES - TUNE_GUARDS);
        assert_true(knob_at(i)->values[0] != NULL || knob_at(i)->factor == 2);
    }
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(it_finds_the_crossovers),
        TEST(it_turns_the_gpu_only_if_asked),
        TEST(noise_alone_seldom_changes_anything),
        TEST(a_gain_at_another_collectives_cost_is_refused),
        TEST(the_whole_set_must_beat_the_defaults),
        TEST(a_gain_that_does_not_repeat_is_given_up),
        TEST(a_plain_gain_survives_much_noise),
        TEST(a_way_that_always_loses_is_not_opened_beyond_the_probes),
        TEST(what_there_is_no_time_to_confirm_is_given_up),
        TEST(every_knobs_probes_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
