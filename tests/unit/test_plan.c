/* What holds of every plan, wherever the thresholds lie. */
#include "src/plan/decide.h"

#include "device/kernels.h"
#include "src/shm/mailbox.h"
#include "src/shm/staging.h"
#include "tests/support/reference.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define ALGORITHM_NAME(name, text) text,
static const char *const algorithm_names[] = {"auto", HOST_ALGORITHMS(ALGORITHM_NAME)};

enum { SAMPLES = 100000 };

struct sample {
    struct plan_inputs inputs;
    struct plan_facts team;
    enum fold_type type;
    size_t count, size;
};

/* From 1 to under 2^bits, each power of two as likely as the next. */
static size_t spread(uint64_t *seed, unsigned bits)
{
    size_t least = (size_t)1 << reference_random(seed) % bits;
    return least + reference_random(seed) % least;
}

static bool coin(uint64_t *seed)
{
    return reference_random(seed) % 2 == 0;
}

static struct sample random_sample(uint64_t seed)
{
    struct sample sample = {.inputs.topology = {.numa_nodes = 1, .packages = 1}};
    struct plan_inputs *inputs = &sample.inputs;
    settings_read(NULL, false, &inputs->settings);
    if (coin(&seed))
        inputs->settings.host_algorithm = reference_random(&seed) % LENGTH_OF(algorithm_names);
    if (coin(&seed))
        inputs->settings.host_chunk = spread(&seed, 32);
    inputs->topology.private_cache = 64 * KIB * spread(&seed, 8);
    inputs->topology.shared_cache = MIB * spread(&seed, 10);
    inputs->topology.shared_caches = (uint32_t)spread(&seed, 4);
    inputs->topology.cores = (uint32_t)spread(&seed, 9);
    inputs->oversubscribed = coin(&seed);
    sample.team.size = 1 + (int)spread(&seed, 10);
    sample.type = (enum fold_type)(reference_random(&seed) % FOLD_TYPE_COUNT);
    sample.size = fold_traits(sample.type)->size;
    sample.count = spread(&seed, 31);
    return sample;
}

struct outcome {
    struct decision decision;
    struct host_plan sizes; /* zeros unless the algorithm stages */
};

static struct outcome outcome_of(const struct sample *sample, const struct call *call)
{
    struct outcome outcome = {.decision = plan_decide(&sample->inputs, call, &sample->team)};
    if (algorithm_is_staged(outcome.decision.algorithm))
        outcome.sizes =
            plan_host(&sample->inputs, call, sample->team.size, outcome.decision.algorithm);
    return outcome;
}

static struct outcome plan_of(const struct sample *sample)
{
    return outcome_of(sample, &(struct call){.count = sample->count, .type = sample->type});
}

static bool uses(const struct outcome *plan, const char *algorithm)
{
    return strcmp(decision_detail(plan->decision), algorithm) == 0;
}

#define REQUIRE(condition)                                                               \
    if (!(condition))                                                                    \
    fail_msg("sample %d, %zu elements of %zu bytes on %d ranks: %s", seed, sample.count, \
             sample.size, sample.team.size, #condition)

static void data_fits_where_the_plan_puts_it(void **state)
{
    (void)state;
    for (int seed = 0; seed < SAMPLES; seed++) {
        struct sample sample = random_sample((uint64_t)seed);
        struct outcome plan = plan_of(&sample);
        REQUIRE(plan.decision.route == ROUTE_HOST && !uses(&plan, "copy"));
        if (uses(&plan, "board")) {
            REQUIRE(sample.count * sample.size <= SLOT_PAYLOAD_BYTES && plan.sizes.staging == 0);
            continue;
        }
        size_t slices = uses(&plan, "sliced") ? (size_t)sample.team.size : 1;
        REQUIRE(plan.sizes.stride > 0);
        REQUIRE(plan.sizes.stride * sample.size % CACHE_LINE ==
                0); /* or two ranks write one line */
        REQUIRE(plan.sizes.staging >= plan.sizes.stride * sample.size * slices);
        REQUIRE(plan.sizes.staging <= STAGING_HALF_BYTES);
    }
}

static void a_forced_algorithm_is_used_only_where_it_is_right(void **state)
{
    (void)state;
    for (int seed = 0; seed < SAMPLES; seed++) {
        struct sample sample = random_sample((uint64_t)seed);
        struct outcome plan = plan_of(&sample);
        bool narrow = fold_type_is_narrow(sample.type);
        REQUIRE(!narrow || !uses(&plan, "chain")); /* it would round at every link */
        uint64_t forced = sample.inputs.settings.host_algorithm;
        bool too_many = forced == ALGORITHM_CHAIN && sample.team.size > 64;
        REQUIRE(!too_many || !uses(&plan, "chain"));
        if (forced != ALGORITHM_NONE && !narrow && !too_many && !uses(&plan, "board"))
            REQUIRE(uses(&plan, algorithm_names[forced]));
    }
}

/* Ranks learn the topology at different times, and must plan alike meanwhile. */
static void the_topology_counts_only_where_it_is_asked_for(void **state)
{
    (void)state;
    for (int seed = 0; seed < SAMPLES; seed++) {
        struct sample sample = random_sample((uint64_t)seed);
        if (sample.count * sample.size >= HOST_TOPOLOGY_FROM)
            continue;
        struct outcome known = plan_of(&sample);
        sample.inputs.topology = (struct topology){0};
        struct outcome unknown = plan_of(&sample);
        REQUIRE(known.decision.algorithm == unknown.decision.algorithm &&
                known.sizes.stride == unknown.sizes.stride &&
                known.sizes.stream == unknown.sizes.stream);
    }
}

static void one_rank_copies_and_no_boards_mean_exchange(void **state)
{
    (void)state;
    for (int seed = 0; seed < 1000; seed++) {
        struct sample sample = random_sample((uint64_t)seed);
        sample.team.unshared = REASON_NO_MAILBOX;
        REQUIRE(decision_key(plan_of(&sample).decision) ==
                decision_key(decision_for(ROUTE_EXCHANGE, REASON_NO_MAILBOX)));
        sample.team = (struct plan_facts){.size = 1};
        REQUIRE(plan_of(&sample).decision.algorithm == ALGORITHM_COPY);
    }
}

static void exchange_advances_in_bounded_steps(void **state)
{
    (void)state;
    for (int seed = 0; seed < SAMPLES; seed++) {
        struct sample sample = random_sample((uint64_t)seed);
        size_t stride =
            plan_exchange_stride(sample.team.size, fold_traits(sample.type)->size, sample.count);
        REQUIRE(stride > 0 && stride <= sample.count);
        REQUIRE(stride * sample.size * (size_t)sample.team.size <= 4 * MIB);
    }
}

static void assert_decides(struct plan_facts facts, enum route route, const char *detail)
{
    const struct plan_inputs inputs = {.settings = SETTINGS_DEFAULTS};
    const struct call call = {.count = facts.layout.nodes > 0 ? MIB : 1, .type = FOLD_F32};
    facts.size = 2;
    facts.layout.leaders = 1;
    const struct decision decision = plan_decide(&inputs, &call, &facts);
    assert_int_equal(decision.route, route);
    assert_string_equal(decision_detail(decision), detail);
}

/* Each flag of one rank decides, whichever lesser flags the ranks have. */
static void the_gravest_flag_chooses_the_route(void **state)
{
    (void)state;
    const struct {
        unsigned flag;
        enum route route;
        enum reason reason;
    } rising[] = {{0, ROUTE_HOST, REASON_NONE},
                  {RECORD_NO_STAGING, ROUTE_EXCHANGE, REASON_NO_STAGING},
                  {RECORD_ON_GPU, ROUTE_GPU_VIA_HOST, REASON_MIXED},
                  {RECORD_UNKNOWN_MEMORY, ROUTE_MPI, REASON_UNKNOWN_MEMORY},
                  {RECORD_INVALID, ROUTE_MPI, REASON_INVALID}};
    assert_decides((struct plan_facts){0}, ROUTE_HOST, "board");
    for (size_t i = 1; i < LENGTH_OF(rising); i++)
        for (size_t lesser = 0; lesser < i; lesser++)
            assert_decides((struct plan_facts){.any = rising[i].flag | rising[lesser].flag},
                           rising[i].route, reason_text(rising[i].reason));
}

static void an_obstacle_gives_the_next_route(void **state)
{
    (void)state;
    struct plan_facts facts = {.any = RECORD_ON_GPU,
                               .all = RECORD_ON_GPU,
                               .offer = decision_for(ROUTE_GPU_DIRECT, REASON_OVER_CACHE)};
    assert_decides(facts, ROUTE_GPU_DIRECT,
                   "mapped for one call: allocations do not fit in ALLFOLD_GPU_CACHE");
    facts.obstacle = REASON_OPEN_FAILED;
    assert_decides(facts, ROUTE_GPU_VIA_HOST, reason_text(REASON_OPEN_FAILED));
    facts.layout = (struct nodes_layout){.ranks = 16, .nodes = 4, .leaders = 4};
    assert_decides(facts, ROUTE_NODES, "mpi; GPU buffers go through the host");
    facts.obstacle = REASON_NONE;
    assert_decides(facts, ROUTE_NODES, "mpi; a node folds and spreads on its GPUs");
    facts.obstacle = REASON_NO_STAGING;
    assert_decides(facts, ROUTE_EXCHANGE, reason_text(REASON_NO_STAGING));
    /* The other nodes do not know of it before the vote. */
    assert_decides((struct plan_facts){.layout = facts.layout, .any = RECORD_INVALID}, ROUTE_NODES,
                   "mpi");
}

static void kernels_get_only_what_they_fold_right(void **state)
{
    (void)state;
    struct sample sample = random_sample(1);
    struct plan_facts team = {.size = KERNEL_MAX_POINTERS};
    const struct call floats = {.count = 1, .type = FOLD_F32};
    const struct call narrow = {.count = 1, .type = FOLD_BF16};
    const struct call wide = {.count = 1, .type = FOLD_LONG_DOUBLE};
    assert_int_equal(plan_gpu_obstacle(&sample.inputs, &narrow, &team), REASON_NONE);
    assert_int_equal(plan_gpu_obstacle(&sample.inputs, &wide, &team), REASON_NO_KERNEL);
    team.size++;
    assert_int_equal(plan_gpu_obstacle(&sample.inputs, &floats, &team), REASON_NONE);
    assert_int_equal(plan_gpu_obstacle(&sample.inputs, &narrow, &team), REASON_NO_KERNEL);
    team.unshared = REASON_NO_ARENA;
    assert_int_equal(plan_gpu_obstacle(&sample.inputs, &floats, &team), REASON_NO_ARENA);
    sample.inputs.settings.route = ROUTE_GPU_VIA_HOST;
    assert_int_equal(plan_gpu_obstacle(&sample.inputs, &floats, &team), REASON_ASKED);
}

static void use_earns_a_mapping_and_never_loses_it(void **state)
{
    (void)state;
    struct plan_inputs inputs = random_sample(1).inputs;
    assert_false(plan_has_earned_mapping(&inputs, 1, 8, 0));
    assert_true(plan_has_earned_mapping(&inputs, 10000, 80000, 0));
    assert_true(plan_has_earned_mapping(&inputs, 1, 1024 * MIB, 65536 * MIB));
    assert_true(plan_has_earned_mapping(&inputs, 1, 4 * MIB, 4 * MIB));
    assert_false(plan_has_earned_mapping(&inputs, 1, 4 * MIB, 65536 * MIB));
    uint64_t seed = 1;
    for (int i = 0; i < SAMPLES; i++) {
        uint64_t calls = spread(&seed, 12);
        uint64_t bytes = spread(&seed, 36);
        if (plan_has_earned_mapping(&inputs, calls, bytes, 0))
            assert_true(plan_has_earned_mapping(&inputs, calls + 1, bytes + spread(&seed, 36), 0));
    }
    inputs.settings.route = ROUTE_GPU_DIRECT;
    assert_true(plan_has_earned_mapping(&inputs, 1, 8, 0));
}

static void chunks_fit_in_a_bounded_workspace(void **state)
{
    (void)state;
    struct plan_inputs inputs = {.settings.route = ROUTE_GPU_WORKSPACE};
    uint64_t seed = 1;
    for (int i = 0; i < SAMPLES; i++) {
        enum fold_type type = (enum fold_type)(reference_random(&seed) % FOLD_TYPE_COUNT);
        size_t size = fold_traits(type)->size;
        size_t count = spread(&seed, 36);
        size_t most = inputs.settings.gpu_workspace = spread(&seed, 30) - 1;
        if (!fold_type_on_device(type) || !plan_workspace_pays(&inputs, 1, count * size))
            continue;
        size_t chunk = size_min(plan_workspace_stride(&inputs, type, count), count) * size;
        assert_in_range(chunk, size, most);
        assert_in_range(plan_workspace_bytes(&inputs, chunk), chunk, size_round_up(most, 2 * MIB));
    }
}

static void each_share_has_a_box_in_the_staging_area(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SAMPLES / 10; seed++) {
        const struct sample sample = random_sample(seed);
        size_t ranks = (size_t)sample.team.size;
        const struct shares shares = {.receivers = RECEIVERS_EQUAL_BLOCKS,
                                      .block = size_divide_up(sample.count, ranks)};
        const struct call call = {
            .count = shares.block * ranks, .shares = &shares, .type = sample.type};
        const struct outcome plan = outcome_of(&sample, &call);
        if (plan.sizes.staging == 0)
            continue;
        const bool is_tree = plan.decision.algorithm == ALGORITHM_TREE;
        assert_true(is_tree || plan.decision.algorithm == ALGORITHM_WHOLE);
        assert_true(plan.sizes.stride > 0);
        assert_in_range(plan.sizes.staging, plan.sizes.stride * sample.size * (is_tree ? 1 : ranks),
                        STAGING_HALF_BYTES);
    }
}

static void a_call_on_a_stream_follows_how_ranks_share_cards(void **state)
{
    (void)state;
    const struct {
        size_t bytes;
        struct card_sharing sharing;
        enum route offer;
        enum algorithm algorithm;
    } rows[] = {{64 * KIB, {1, false, false, false}, ROUTE_GPU_DIRECT, ALGORITHM_PUSH},
                {64 * KIB + 1, {1, false, false, false}, ROUTE_GPU_DIRECT, ALGORITHM_MAPPED},
                {64 * KIB, {3, false, false, false}, ROUTE_GPU_WORKSPACE, ALGORITHM_PUSH},
                {64 * KIB, {4, false, false, false}, ROUTE_GPU_DIRECT, ALGORITHM_MAPPED},
                {16 * KIB, {8, false, false, false}, ROUTE_GPU_DIRECT, ALGORITHM_PUSH},
                {1, {2, true, true, false}, ROUTE_GPU_DIRECT, ALGORITHM_MAPPED},
                {1, {2, false, true, false}, ROUTE_GPU_DIRECT, ALGORITHM_MAPPED},
                {1, {2, true, true, false}, ROUTE_GPU_WORKSPACE, ALGORITHM_STAGED}};
    const struct plan_inputs inputs = {.settings = SETTINGS_DEFAULTS};
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        const struct call call = {
            .count = rows[i].bytes, .type = FOLD_U8, .enqueued = &(struct enqueued){0}};
        const struct plan_facts facts = {.size = 8,
                                         .any = RECORD_ON_GPU,
                                         .all = RECORD_ON_GPU,
                                         .offer = decision_for(rows[i].offer, REASON_NONE),
                                         .gpus = 1,
                                         .sharing = rows[i].sharing};
        const struct decision decision = plan_decide(&inputs, &call, &facts);
        assert_int_equal(decision.route, ROUTE_GPU_STREAM);
        assert_int_equal(decision.algorithm, rows[i].algorithm);
    }
}

static void pushes_leave_a_late_rank_half_of_its_card(void **state)
{
    (void)state;
    for (int ranks = 2; ranks <= ALLFOLD_DEVICE_MOST_RANKS; ranks++)
        for (size_t count = 1; count <= STREAM_PUSH_UP_TO; count *= 2) {
            const struct kernel_shape shape = gpu_plan_push_shape(FOLD_U8, count, ranks, 132);
            assert_in_range(shape.blocks * (uint32_t)(ranks - 1), 1, 66);
            assert_in_range(shape.threads, 32, KERNEL_PUSH_MAX_THREADS);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_fits_where_the_plan_puts_it),
        cmocka_unit_test(each_share_has_a_box_in_the_staging_area),
        cmocka_unit_test(a_forced_algorithm_is_used_only_where_it_is_right),
        cmocka_unit_test(the_topology_counts_only_where_it_is_asked_for),
        cmocka_unit_test(one_rank_copies_and_no_boards_mean_exchange),
        cmocka_unit_test(exchange_advances_in_bounded_steps),
        cmocka_unit_test(the_gravest_flag_chooses_the_route),
        cmocka_unit_test(an_obstacle_gives_the_next_route),
        cmocka_unit_test(a_call_on_a_stream_follows_how_ranks_share_cards),
        cmocka_unit_test(pushes_leave_a_late_rank_half_of_its_card),
        cmocka_unit_test(kernels_get_only_what_they_fold_right),
        cmocka_unit_test(chunks_fit_in_a_bounded_workspace),
        cmocka_unit_test(use_earns_a_mapping_and_never_loses_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
