/* What the routes rely on holds under any allowed thresholds, also at sizes and rank counts that no
 * job here can have. */
#include "src/base/message.h"
#include "src/plan/decide.h"
#include "src/plan/gpu_plan.h"
#include "src/plan/nodes_plan.h"
#include "src/plan/placement.h"
#include "src/shm/mailbox.h"
#include "src/shm/staging.h"
#include "tests/support/reference.h"
#include "tests/tuning/thresholds.h"

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SETTINGS_SAMPLES = 1000, CALL_SAMPLES = 50 };

struct sample {
    struct plan_inputs inputs;
    struct plan_facts team;
    enum fold_type type;
    size_t count, size;
    uint64_t seed;
};

/* From 1 to under 2^bits, each power of two as likely as the next. */
static size_t spread(struct sample *sample, unsigned bits)
{
    size_t least = (size_t)1 << reference_random(&sample->seed) % bits;
    return least + reference_random(&sample->seed) % least;
}

static void for_any_thresholds(void (*check)(struct sample *))
{
    struct sample sample = {.inputs = {.settings = SETTINGS_DEFAULTS,
                                       .topology = {.private_cache = MIB,
                                                    .shared_cache = 32 * MIB,
                                                    .shared_caches = 1}},
                            .seed = 1};
    for (unsigned i = 0; i < SETTINGS_SAMPLES; i++) {
        for (size_t index = 0; threshold_at(index) != NULL; index++) {
            char text[PARSE_VALUE_BYTES];
            threshold_pick(threshold_at(index), i < PICK_ANY ? i : PICK_ANY, &sample.seed, text);
            assert_true(settings_parse_threshold(threshold_at(index)->name, text,
                                                 &sample.inputs.settings, &(struct message){0}));
        }
        for (int call = 0; call < CALL_SAMPLES; call++) {
            sample.inputs.oversubscribed = call % 2;
            sample.team.size = 1 + (int)spread(&sample, 10);
            sample.type = (enum fold_type)(reference_random(&sample.seed) % FOLD_TYPE_COUNT);
            sample.size = fold_traits(sample.type)->size;
            sample.count = spread(&sample, 34);
            check(&sample);
        }
    }
}

static void check_staging(const struct sample *sample, const struct call *call)
{
    const enum algorithm algorithm = plan_decide(&sample->inputs, call, &sample->team).algorithm;
    if (algorithm == ALGORITHM_BOARD)
        return;
    const struct host_plan plan = plan_host(&sample->inputs, call, sample->team.size, algorithm);
    assert_in_range(plan.stride * sample->size, CACHE_LINE, plan.staging);
    assert_in_range(plan.staging, 1, STAGING_HALF_BYTES);
}

static void check_host(struct sample *sample)
{
    size_t ranks = (size_t)sample->team.size;
    check_staging(sample, &(struct call){.count = sample->count, .type = sample->type});
    const struct shares shares = {.receivers = RECEIVERS_ROOT, .block = sample->count};
    const struct call reduce = {.count = sample->count, .shares = &shares, .type = sample->type};
    check_staging(sample, &reduce);
    size_t stride =
        plan_exchange_stride(sample->team.size, fold_traits(sample->type)->size, sample->count);
    assert_in_range(stride * sample->size * ranks, 1, INT_MAX);
}

static void check_nodes(struct sample *sample)
{
    int leaders = 1 + (int)(reference_random(&sample->seed) % PLACEMENT_MOST_LEADERS);
    size_t count = sample->count;
    const struct nodes_plan plan =
        plan_nodes(&sample->inputs.settings,
                   &(struct nodes_layout){.nodes = sample->team.size, .leaders = leaders},
                   sample->type, FOLD_MAX, count);
    size_t room =
        count * sample->size <= SLOT_PAYLOAD_BYTES ? SLOT_PAYLOAD_BYTES : STAGING_HALF_BYTES;
    assert_in_range(plan.leaders, 1, leaders);
    assert_in_range(plan.chunk * sample->size, 1, NODES_MOST_CHUNK);
    assert_in_range(plan.box * sample->size * (size_t)plan.leaders, 1, room);
    assert_true(plan.share * (size_t)plan.leaders >= count &&
                plan.chunk * plan.chunks >= plan.share);
    assert_true(plan_chunk(&plan, count, plan.leaders - 1, 0).count > 0);
    assert_true(plan_chunk(&plan, count, 0, plan.chunks - 1).count > 0);
}

static void check_gpus(struct sample *sample)
{
    const struct settings *settings = &sample->inputs.settings;
    size_t bytes = sample->count * sample->size;
    int gpus = (int)spread(sample, 5);
    int slices = gpu_plan_slices(settings, gpus, bytes);
    assert_in_range(slices, 1, gpus);
    for (int index = 0; index < slices; index++)
        assert_true(gpu_plan_slice(sample->type, sample->count, slices, index).count > 0);

    uint32_t multiprocessors = (uint32_t)spread(sample, 8);
    struct kernel_shape shape = gpu_plan_shape(settings, bytes, multiprocessors);
    assert_in_range(shape.blocks, 1, INT_MAX);
    assert_in_range(shape.threads, 32, KERNEL_MAX_THREADS);
    assert_int_equal(shape.threads % 32, 0);

    shape = gpu_plan_shape(&(struct settings)SETTINGS_DEFAULTS, bytes, multiprocessors);
    assert_int_equal(shape.blocks, kernel_shape(bytes, multiprocessors).blocks);
    assert_int_equal(shape.threads, kernel_shape(bytes, multiprocessors).threads);
}

static void host_data_fits(void **state)
{
    (void)state;
    for_any_thresholds(check_host);
}

static void no_leader_is_empty_or_overfull(void **state)
{
    (void)state;
    for_any_thresholds(check_nodes);
}

static void slices_and_launches_are_valid(void **state)
{
    (void)state;
    for_any_thresholds(check_gpus);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(host_data_fits),
                                       cmocka_unit_test(no_leader_is_empty_or_overfull),
                                       cmocka_unit_test(slices_and_launches_are_valid)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
