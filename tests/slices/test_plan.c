/* Plans for several GPUs: on made-up machines, on a real DGX-2's file, and at random. */
#include "src/plan/gpu_plan.h"

#include "src/topo/topology.h"
#include "tests/machines/machines.h"
#include "tests/support/reference.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const struct settings defaults = SETTINGS_DEFAULTS;
static struct settings settings = SETTINGS_DEFAULTS;
static struct gpu_map map;
static struct gpu_layout layout;
static int timed_links;

static int add_rank(struct gpu_name card, uint64_t split, int rank)
{
    const struct gpu_id id = gpu_plan_id(&card, split, rank);
    return gpu_plan_add_rank(&layout, &id, rank);
}

static void use_cards(int first, int count)
{
    layout.count = 0;
    for (int rank = 0; rank < count; rank++)
        add_rank(machine_gpu_name(first + rank), 0, rank);
}

/* What the ranks agree on if the driver says the same of every pair. */
static enum reason verdict_if(enum peer_access answer)
{
    enum peer_access access[GPU_PLAN_MOST_GPUS];
    for (int gpu = 0; gpu < layout.count; gpu++)
        access[gpu] = answer;
    enum reason obstacle = REASON_NONE;
    timed_links = 0;
    for (int own = 0; own < layout.count; own++) {
        struct gpu_verdict verdict = gpu_plan_links(&settings, &map, &layout, own, access);
        obstacle = reason_later(obstacle, verdict.obstacle);
        for (int gpu = 0; gpu < layout.count; gpu++)
            timed_links += verdict.timed[gpu];
    }
    return obstacle;
}

#define ASSERT_DIRECT(answer, timed)                       \
    do {                                                   \
        assert_int_equal(verdict_if(answer), REASON_NONE); \
        assert_int_equal(timed_links, (timed));            \
    } while (0)

#define ASSERT_TOO_FAR(answer) assert_int_equal(verdict_if(answer), REASON_FAR_LINK)

static void use_machine(const char *name, const char *level)
{
    char variable[64];
    snprintf(variable, sizeof variable, "ALLFOLD_GPU_PEER_LEVEL=%s", level);
    assert_int_equal(settings_read((char *[]){variable, NULL}, true, &settings), 0);
    machine_gpu_map(name, &map);
}

static void pci_is_used_only_below_a_switch(void **state)
{
    (void)state;
    use_machine("pci-only", "");
    use_cards(2, 2);
    ASSERT_DIRECT(PEER_PCI, 0);
    ASSERT_DIRECT(PEER_HIDDEN, 0);
    assert_int_equal(verdict_if(PEER_NONE), REASON_NO_PEER_ACCESS);
    use_cards(0, 3);
    ASSERT_TOO_FAR(PEER_PCI);
    ASSERT_TOO_FAR(PEER_HIDDEN);
    use_cards(3, 2); /* hwloc does not know the second */
    ASSERT_TOO_FAR(PEER_PCI);
    ASSERT_TOO_FAR(PEER_HIDDEN);
}

/* Without hwloc's NVML plugin, an NVSwitch machine has this map too. */
static void the_drivers_word_for_nvlink_is_enough(void **state)
{
    (void)state;
    use_machine("two-packages", "");
    use_cards(0, 5);
    ASSERT_DIRECT(PEER_NVLINK, 0);
}

static void farther_links_need_the_setting_and_are_measured(void **state)
{
    (void)state;
    use_machine("pci-only", "cpu");
    use_cards(0, 4);
    ASSERT_DIRECT(PEER_PCI, 8);
    use_machine("two-packages", "cpu");
    ASSERT_TOO_FAR(PEER_PCI);
    use_machine("no-gpu", "cpu");
    ASSERT_TOO_FAR(PEER_PCI);
    use_machine("two-packages", "any");
    ASSERT_DIRECT(PEER_PCI, 12);
    ASSERT_DIRECT(PEER_HIDDEN, 12);
    assert_int_equal(verdict_if(PEER_NONE), REASON_NO_PEER_ACCESS);
}

static void islands_work_alone_and_not_together(void **state)
{
    (void)state;
    use_machine("two-islands", "");
    use_cards(4, 4);
    ASSERT_DIRECT(PEER_HIDDEN, 0);
    use_cards(0, 8);
    ASSERT_TOO_FAR(PEER_PCI);
    ASSERT_TOO_FAR(PEER_HIDDEN);

    enum peer_access access[8] = {PEER_NONE, PEER_NVLINK, PEER_NVLINK, PEER_NVLINK,
                                  PEER_PCI,  PEER_NONE,   PEER_PCI,    PEER_PCI};
    assert_int_equal(gpu_plan_links(&defaults, &map, &layout, 0, access).obstacle,
                     REASON_NO_PEER_ACCESS);
}

static void assert_16_gpus_work_together(void)
{
    assert_int_equal(map.count, 16);
    layout.count = 0;
    for (int rank = 0; rank < map.count; rank++)
        assert_int_equal(add_rank(map.gpus[rank].name, 0, rank), rank);
    ASSERT_DIRECT(PEER_NVLINK, 0);
    ASSERT_DIRECT(PEER_HIDDEN, 0);
    ASSERT_DIRECT(PEER_PCI, 0);
    assert_int_equal(verdict_if(PEER_NONE), REASON_NO_PEER_ACCESS);
}

static void nvswitch_lifts_the_limit_on_peers(void **state)
{
    (void)state;
    use_machine("nvswitch-16", "");
    assert_16_gpus_work_together();
}

static void a_dgx2_has_no_limit_either(void **state)
{
    struct topology topology;
    setenv("HWLOC_XMLFILE", *state, 1);
    assert_true(topology_discover(&topology, &map));
    assert_16_gpus_work_together();
}

static void unknown_gpus_are_measured_and_have_8_peers(void **state)
{
    (void)state;
    use_machine("no-gpu", "any");
    use_cards(0, 9);
    ASSERT_DIRECT(PEER_PCI, 9 * 8);
    use_cards(0, 10);
    assert_int_equal(verdict_if(PEER_PCI), REASON_MANY_PEERS);
    ASSERT_DIRECT(PEER_NVLINK, 0);
}

static void parts_of_a_card_are_linked_and_need_no_map(void **state)
{
    (void)state;
    layout.count = 0;
    for (int rank = 0; rank < 40; rank++)
        assert_int_equal(add_rank(machine_gpu_name(3), 12, rank), rank % 12);
    assert_int_equal(gpu_plan_cards(&layout), 1);
    assert_int_equal(gpu_plan_links(&defaults, NULL, &layout, 5, NULL).obstacle, REASON_NONE);

    layout.count = 0;
    for (int rank = 0; rank <= GPU_PLAN_MOST_GPUS; rank++)
        assert_int_equal(add_rank(machine_gpu_name(3), 99, rank),
                         rank < GPU_PLAN_MOST_GPUS ? rank : GPU_PLAN_FULL);
}

static void mig_instances_of_a_card_are_told_apart(void **state)
{
    (void)state;
    struct gpu_name instance = machine_gpu_name(0);
    instance.uuid[15]++;
    use_cards(0, 1);
    assert_int_equal(add_rank(instance, 0, 1), 1);
}

static void slices_begin_at_256_kib(void **state)
{
    (void)state;
    assert_int_equal(gpu_plan_slices(&defaults, 8, 0), 1);
    assert_int_equal(gpu_plan_slices(&defaults, 8, 256 * KIB - 1), 1);
    assert_int_equal(gpu_plan_slices(&defaults, 8, 256 * KIB), 4);
    assert_int_equal(gpu_plan_slices(&defaults, 8, 512 * KIB), 8);
    assert_int_equal(gpu_plan_slices(&defaults, 1, 512 * MIB), 1);
}

static size_t below(uint64_t *seed, size_t bound)
{
    return reference_random(seed) % bound;
}

/* Returns how many cards are in use. */
static int deal_ranks(uint64_t *seed, int ranks, int *card_of_rank)
{
    size_t cards = 1 + below(seed, 16);
    unsigned used = 0;
    layout.count = 0;
    for (int rank = 0; rank < ranks; rank++) {
        card_of_rank[rank] = (int)below(seed, cards);
        used |= 1U << card_of_rank[rank];
        int gpu = add_rank(machine_gpu_name(card_of_rank[rank]), 0, rank);
        assert_in_range(layout.first_ranks[gpu], 0, rank);
        assert_int_equal(card_of_rank[layout.first_ranks[gpu]], card_of_rank[rank]);
    }
    return __builtin_popcount(used);
}

/* test_launches.c follows what the executors then do. */
static void every_element_has_one_executor(void **state)
{
    (void)state;
    uint64_t seed = 6;
    for (int trial = 0; trial < 3000; trial++) {
        int card_of_rank[256];
        int gpus = deal_ranks(&seed, 1 + (int)below(&seed, 256), card_of_rank);
        assert_int_equal(layout.count, gpus);
        enum fold_type type = (enum fold_type)below(&seed, FOLD_TYPE_COUNT);
        size_t size = fold_traits(type)->size;
        size_t count = 1 + below(&seed, (size_t)2 << below(&seed, 36));
        int slices = gpu_plan_slices(&defaults, gpus, count * size);
        assert_in_range(slices, count * size >= MIB ? gpus : 1, gpus);

        size_t next = 0;
        unsigned busy = 0;
        for (int index = 0; index < slices; index++) {
            struct range slice = gpu_plan_slice(type, count, slices, index);
            assert_int_equal(slice.first, next);
            assert_int_equal(slice.first * size % 16, 0);
            assert_in_range(slice.count * size, slices > 1 ? 64 * KIB : 1,
                            count * size / (size_t)slices + 512);
            next += slice.count;
            busy |= 1U << card_of_rank[layout.first_ranks[index]];
        }
        assert_int_equal(next, count);
        assert_int_equal(__builtin_popcount(busy), slices);
    }
}

/* An argument names the DGX-2's file. */
int main(int argc, char **argv)
{
    const struct CMUnitTest real[] = {
        cmocka_unit_test_prestate(a_dgx2_has_no_limit_either, argv[1])};
    const struct CMUnitTest made_up[] = {
        cmocka_unit_test(pci_is_used_only_below_a_switch),
        cmocka_unit_test(the_drivers_word_for_nvlink_is_enough),
        cmocka_unit_test(farther_links_need_the_setting_and_are_measured),
        cmocka_unit_test(islands_work_alone_and_not_together),
        cmocka_unit_test(nvswitch_lifts_the_limit_on_peers),
        cmocka_unit_test(unknown_gpus_are_measured_and_have_8_peers),
        cmocka_unit_test(parts_of_a_card_are_linked_and_need_no_map),
        cmocka_unit_test(mig_instances_of_a_card_are_told_apart),
        cmocka_unit_test(slices_begin_at_256_kib),
        cmocka_unit_test(every_element_has_one_executor)};
    return argc > 1 ? cmocka_run_group_tests(real, NULL, NULL)
                    : cmocka_run_group_tests(made_up, NULL, NULL);
}
