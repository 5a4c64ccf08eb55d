/* What discovery makes of made-up machines, and of a real DGX-2's file. */
#include "src/topo/topology.h"

#include "tests/machines/machines.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static struct gpu_map map;

#define ASSERT_LINK(a, b, wanted_class, wanted_bandwidth)                    \
    do {                                                                     \
        assert_int_equal(map.links[(a)][(b)].class, (wanted_class));         \
        assert_int_equal(map.links[(a)][(b)].bandwidth, (wanted_bandwidth)); \
    } while (0)

static int find_card(int card)
{
    struct gpu_name name = machine_gpu_name(card);
    return gpu_map_find(&map, &name);
}

static void every_machine_knows_its_cards_and_no_others(void **state)
{
    (void)state;
    for (size_t i = 0; machine_name(i) != NULL; i++) {
        machine_gpu_map(machine_name(i), &map);
        for (int card = 0; card < 16; card++)
            assert_int_equal(find_card(card), card < map.count ? card : GPU_MAP_UNKNOWN);
        for (int a = 0; a < map.count; a++) {
            ASSERT_LINK(a, a, LINK_SAME_GPU, 0);
            for (int b = 0; b < a; b++)
                ASSERT_LINK(a, b, map.links[b][a].class, map.links[b][a].bandwidth);
        }
    }
}

static void a_machine_may_have_no_gpu(void **state)
{
    (void)state;
    map.count = 3;
    machine_gpu_map("no-gpu", &map);
    assert_int_equal(map.count, 0);
}

static void a_switch_keeps_its_pair_off_the_narrow_uplink(void **state)
{
    (void)state;
    machine_gpu_map("pci-only", &map);
    assert_int_equal(map.count, 4);
    ASSERT_LINK(0, 1, LINK_PCI_SWITCH, 32000);
    ASSERT_LINK(2, 3, LINK_PCI_SWITCH, 32000);
    ASSERT_LINK(1, 2, LINK_HOST_BRIDGE, 16000);
    assert_int_equal(map.gpus[3].host_bandwidth, 16000);
    assert_int_equal(map.gpus[3].numa_node, 0);
}

static void a_root_port_is_no_switch(void **state)
{
    (void)state;
    machine_gpu_map("one-port", &map);
    ASSERT_LINK(0, 1, LINK_HOST_BRIDGE, 32000);
}

static void packages_part_gpus_and_memory(void **state)
{
    (void)state;
    machine_gpu_map("two-packages", &map);
    ASSERT_LINK(0, 1, LINK_HOST_BRIDGE, 32000);
    ASSERT_LINK(1, 2, LINK_ACROSS_PACKAGES, 32000);
    for (int gpu = 0; gpu < 4; gpu++)
        assert_int_equal(map.gpus[gpu].numa_node, gpu / 2);

    machine_gpu_map("one-sided", &map);
    ASSERT_LINK(0, 3, LINK_HOST_BRIDGE, 32000);
    assert_int_equal(map.gpus[0].numa_node, 1);
}

static void nvlink_islands_are_joined_by_pci_only(void **state)
{
    (void)state;
    machine_gpu_map("two-islands", &map);
    assert_int_equal(map.count, 8);
    for (int a = 0; a < 8; a++) {
        for (int b = 0; b < a; b++) {
            bool together = a / 4 == b / 4;
            ASSERT_LINK(a, b, together ? LINK_NVLINK : LINK_ACROSS_PACKAGES,
                        together ? 50000 : 32000);
        }
    }
}

static void assert_all_on_nvlink(int gpus, uint32_t bandwidth)
{
    assert_int_equal(map.count, gpus);
    for (int a = 0; a < gpus; a++)
        for (int b = 0; b < a; b++)
            ASSERT_LINK(a, b, LINK_NVLINK, bandwidth);
}

static void nvswitches_join_every_pair(void **state)
{
    (void)state;
    machine_gpu_map("nvswitch", &map);
    assert_all_on_nvlink(8, 300000);
    assert_int_equal(map.gpus[0].host_bandwidth, 32000);
    machine_gpu_map("nvswitch-16", &map);
    assert_all_on_nvlink(16, 300000);
}

static void nvlink_to_a_package_is_the_way_to_the_host_only(void **state)
{
    (void)state;
    machine_gpu_map("nvlink-to-host", &map);
    assert_int_equal(map.gpus[2].host_bandwidth, 75000);
    ASSERT_LINK(2, 3, LINK_NVLINK, 75000);
    ASSERT_LINK(1, 2, LINK_ACROSS_PACKAGES, 32000);
}

static void a_uuid_counts_before_an_address(void **state)
{
    (void)state;
    machine_gpu_map("nvswitch", &map);
    struct gpu_name name = machine_gpu_name(5);
    name.pci_bus = machine_gpu_name(2).pci_bus;
    assert_int_equal(gpu_map_find(&map, &name), 5);
    name.uuid[15] ^= 1;
    assert_int_equal(gpu_map_find(&map, &name), 2);
    name.pci_domain = 1;
    assert_int_equal(gpu_map_find(&map, &name), GPU_MAP_UNKNOWN);
}

static void what_is_unknown_matches_nothing(void **state)
{
    (void)state;
    map = (struct gpu_map){.count = 1};
    assert_int_equal(gpu_map_find(&map, &(struct gpu_name){0}), GPU_MAP_UNKNOWN);
}

/* hwloc's test file nvidiaDGX2.xml: two boards, with switches of their own. */
static void the_dgx2_is_one_fabric(void **state)
{
    struct topology topology;
    setenv("HWLOC_XMLFILE", *state, 1);
    assert_true(topology_discover(&topology, &map));
    assert_all_on_nvlink(16, 150000);
    for (int gpu = 0; gpu < 16; gpu++) {
        assert_int_equal(map.gpus[gpu].numa_node, gpu / 8);
        assert_int_equal(map.gpus[gpu].host_bandwidth, 15753);
    }
    const struct gpu_name second = {.uuid = {0x5b, 0xfd, 0xa7, 0xef, 0x6a, 0xec, 0xa7, 0x75, 0x5a,
                                             0xe1, 0xa1, 0xc3, 0xdc, 0xae, 0xf0, 0x94}};
    assert_int_equal(gpu_map_find(&map, &second), 1);
    assert_int_equal(gpu_map_find(&map, &(struct gpu_name){.pci_bus = 0xb7}), 8);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest dgx2[] = {cmocka_unit_test_prestate(the_dgx2_is_one_fabric, argv[1])};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_machine_knows_its_cards_and_no_others),
        cmocka_unit_test(a_machine_may_have_no_gpu),
        cmocka_unit_test(a_switch_keeps_its_pair_off_the_narrow_uplink),
        cmocka_unit_test(a_root_port_is_no_switch),
        cmocka_unit_test(packages_part_gpus_and_memory),
        cmocka_unit_test(nvlink_islands_are_joined_by_pci_only),
        cmocka_unit_test(nvswitches_join_every_pair),
        cmocka_unit_test(nvlink_to_a_package_is_the_way_to_the_host_only),
        cmocka_unit_test(a_uuid_counts_before_an_address),
        cmocka_unit_test(what_is_unknown_matches_nothing),
    };
    return argc > 1 ? cmocka_run_group_tests(dgx2, NULL, NULL)
                    : cmocka_run_group_tests(tests, NULL, NULL);
}
