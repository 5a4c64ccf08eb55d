/* What holds of every plan across nodes, up to 4,096 nodes of 256 ranks. */
#include "src/plan/nodes_plan.h"
#include "src/plan/placement.h"
#include "src/route/nodes/leader.h"
#include "src/shm/staging.h"
#include "tests/support/reference.h"

#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_NODES = 4096, MOST_RANKS_PER_NODE = 256 };

static const struct settings defaults = SETTINGS_DEFAULTS;

/* From 1 to `most`, each power of two as likely as the next. */
static size_t spread(uint64_t *seed, size_t most)
{
    size_t bound = most >> reference_random(seed) % (size_t)(64 - __builtin_clzll(most));
    return 1 + reference_random(seed) % bound;
}

static void leaders_carry_each_element_once(void **state)
{
    (void)state;
    for (uint64_t sample = 0, seed = 1; sample < 20000; sample++) {
        enum fold_type type = (enum fold_type)(reference_random(&seed) % FOLD_TYPE_COUNT);
        enum fold_op op = reference_random(&seed) % 2 ? FOLD_SUM : FOLD_MAX;
        size_t count = spread(&seed, 1024 * MIB / fold_traits(type)->size);
        const struct nodes_layout layout = {.nodes = 1 + (int)spread(&seed, MOST_NODES),
                                            .leaders = (int)spread(&seed, PLACEMENT_MOST_LEADERS),
                                            .partials =
                                                (int)spread(&seed, PLACEMENT_MOST_PARTIALS)};
        struct settings settings = defaults;
        settings.reproducible = sample % 8 == 0;
        struct nodes_plan plan = plan_nodes(&settings, &layout, type, op, count);
        size_t size = fold_traits(plan.type)->size;
        assert_in_range(plan.leaders, 1, layout.leaders);
        assert_in_range(plan.chunk * size, 1, STAGING_HALF_BYTES);
        assert_in_range((size_t)plan.partials * plan_pitch(&plan), 1, LEADER_CHUNK_ROOM);
        assert_in_range(plan.box * size * (size_t)plan.leaders, 1, STAGING_HALF_BYTES);
        assert_false(op == FOLD_SUM && fold_type_is_narrow(plan.type));
        size_t next = 0;
        for (int leader = 0; leader < plan.leaders; leader++)
            for (size_t index = 0; index < plan.chunks; index++) {
                struct range chunk = plan_chunk(&plan, count, leader, index);
                assert_int_equal(chunk.first, next);
                /* The node's rounds follow the first leader. */
                assert_true(chunk.count <= plan_chunk(&plan, count, 0, index).count);
                next += chunk.count;
            }
        assert_int_equal(next, count);
    }
}

/* Each troubled node adds 1 to the element behind the chunk. */
static void nodes_vote_where_their_troubles_could_cancel(void **state)
{
    (void)state;
    for (int nodes = 2; nodes <= MOST_NODES; nodes++) {
        const struct nodes_layout layout = {.nodes = nodes, .leaders = 1};
        assert_int_equal(plan_nodes(&defaults, &layout, FOLD_U8, FOLD_SUM, 1).votes_first,
                         nodes > UINT8_MAX);
        assert_false(plan_nodes(&defaults, &layout, FOLD_I16, FOLD_SUM, 1).votes_first);
        assert_false(plan_nodes(&defaults, &layout, FOLD_E4M3, FOLD_SUM, 1).votes_first);
        assert_true(plan_nodes(&defaults, &layout, FOLD_I64, FOLD_BXOR, 1).votes_first);
        assert_true(plan_nodes(&defaults, &layout, FOLD_I32, FOLD_LXOR, 1).votes_first);
    }
}

static void a_chunk_knows_its_receivers(void **state)
{
    (void)state;
    enum { RANKS = 8 * MOST_NODES };
    static size_t starts[RANKS + 1];
    uint64_t seed = 2;
    for (int rank = 0; rank < RANKS; rank++)
        starts[rank + 1] = starts[rank] + reference_random(&seed) % 3 * spread(&seed, 1000);
    const struct shares shares = {.receivers = RECEIVERS_LISTED_BLOCKS, .starts = starts};
    for (int sample = 0; sample < 10000; sample++) {
        const size_t start = reference_random(&seed) % starts[RANKS];
        const size_t end = start + spread(&seed, starts[RANKS] - start);
        int first = 0;
        int last = 0;
        plan_receivers(&shares, RANKS, (struct range){start, end - start}, &first, &last);
        assert_true(starts[first] <= start && start < starts[first + 1]);
        assert_true(starts[last] < end && end <= starts[last + 1]);
    }
}

static struct placement view_of(const int *node_of, int ranks, int rank)
{
    struct address *all = test_calloc((size_t)ranks, sizeof(*all));
    for (int r = 0; r < ranks; r++)
        all[r] = (struct address){r, ranks - r, r % 7, node_of[r]};
    struct placement placement;
    assert_true(placement_make(all, ranks, rank, true, &placement));
    test_free(all);
    return placement;
}

static void expect_members(const struct placement *view, const int *node_of, int ranks, int rank)
{
    int member = 0;
    for (int r = 0; r < ranks; r++)
        if (node_of[r] == node_of[rank]) {
            assert_true(member < view->size);
            assert_int_equal(view->members[member].rank, r);
            assert_int_equal(view->members[member++].job_rank, ranks - r);
        }
    assert_int_equal(member, view->size);
    assert_int_equal(view->members[view->rank].rank, rank);
}

/* Follows one leader from a random rank's node to another, and back. */
static void expect_placement(const int *node_of, int ranks, int nodes, uint64_t *seed)
{
    int rank = (int)(reference_random(seed) % size_max((size_t)ranks, 1));
    struct placement any = view_of(node_of, ranks, rank);
    expect_members(&any, node_of, ranks, rank);
    assert_int_equal(any.layout.nodes, nodes);
    assert_in_range(any.layout.leaders, 1, any.size);

    int leader = (int)(reference_random(seed) % (size_t)any.layout.leaders);
    int carrier = any.members[placement_leader_rank(any.size, any.layout.leaders, leader)].rank;
    struct placement here = view_of(node_of, ranks, carrier);
    assert_int_equal(here.leader, leader);
    int other = (int)(reference_random(seed) % (size_t)nodes);
    struct placement there = view_of(node_of, ranks, here.leader_peers[other].rank);
    assert_int_equal(there.node, other);
    assert_int_equal(there.layout.leaders, any.layout.leaders);
    assert_int_equal(there.leader, leader);
    assert_int_equal(there.leader_peers[any.node].rank, carrier);
    assert_int_equal(placement_node_of(&there, &any.members[any.rank]), any.node);
    placement_free(&there);
    placement_free(&here);
    placement_free(&any);
}

static void expect_machine(int nodes, size_t least, size_t most, uint64_t *seed)
{
    int *node_of = test_calloc((size_t)nodes * most, sizeof(*node_of));
    int ranks = 0;
    for (int node = 0; node < nodes; node++)
        for (size_t size = least + reference_random(seed) % (most - least + 1); size > 0; size--)
            node_of[ranks++] = 3 * node;
    for (int r = reference_random(seed) % 2 ? ranks - 1 : 0; r > 0; r--) {
        size_t other = reference_random(seed) % (size_t)(r + 1);
        int node = node_of[r];
        node_of[r] = node_of[other];
        node_of[other] = node;
    }
    expect_placement(node_of, ranks, nodes, seed);
    test_free(node_of);
}

static void nodes_keep_rank_order_and_agree_on_their_leaders(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int sample = 0; sample < 300; sample++) {
        size_t most = spread(&seed, MOST_RANKS_PER_NODE);
        expect_machine(1 + (int)spread(&seed, MOST_NODES / most), spread(&seed, most), most, &seed);
    }
    expect_machine(MOST_NODES, MOST_RANKS_PER_NODE, MOST_RANKS_PER_NODE, &seed);
}

static void a_rank_keeps_an_address_for_each_neighbour_and_node_alone(void **state)
{
    (void)state;
    enum { RANKS = MOST_NODES * MOST_RANKS_PER_NODE };
    int *node_of = test_calloc(RANKS, sizeof(*node_of));
    for (int rank = 0; rank < RANKS; rank++)
        node_of[rank] = rank % MOST_NODES;
    struct placement leader = view_of(node_of, RANKS, 0);
    assert_in_range(malloc_usable_size(leader.members) + malloc_usable_size(leader.leader_peers), 1,
                    (MOST_NODES + MOST_RANKS_PER_NODE) * sizeof(struct address) + 8 * KIB);
    placement_free(&leader);
    test_free(node_of);
}

/* Stands for the fold of `count` values, and shows its order. */
static uint64_t shape_of(uint64_t *values, size_t count)
{
    for (; count > 1; count = size_divide_up(count, 8))
        for (size_t i = 0; i < count; i++) {
            uint64_t left = values[i / 8];
            values[i / 8] = i % 8 == 0 ? values[i] : reference_random(&left) ^ values[i];
        }
    return values[0];
}

/* Deals whole groups to random nodes, as many as there is room for; the last may be short. */
static void expect_order_of_groups(int nodes, int group, size_t most_each, uint64_t *seed)
{
    const int groups =
        nodes + (int)(reference_random(seed) % ((size_t)nodes * (most_each - 1) + 1));
    const int ranks = groups * group - (int)(reference_random(seed) % (size_t)group);
    int *node_of = test_calloc((size_t)ranks, sizeof(*node_of));
    uint64_t *values = test_calloc((size_t)ranks, sizeof(*values));
    const int turn =
        reference_random(seed) % 2 ? 1 : (int)size_divide_up((size_t)groups, (size_t)nodes);
    for (int rank = 0; rank < ranks; rank++)
        node_of[rank] = nodes - rank / group / turn % nodes;
    struct placement view = view_of(node_of, ranks, 0);
    const size_t partials = (size_t)view.layout.partials;
    const size_t unit = (size_t)view.group_ranks;
    assert_in_range(partials, 1, most_each);
    assert_int_equal(unit % (size_t)group, 0);

    /* Each node lays its ranks out in order, and folds `unit` of them at a time. */
    uint64_t *held = test_calloc((size_t)view.layout.nodes * partials * unit, sizeof(*held));
    size_t *filled = test_calloc((size_t)view.layout.nodes, sizeof(*filled));
    for (int rank = 0, node = 0; rank < ranks; rank++) {
        if (rank % group == 0)
            node = placement_node_of(&view, &(struct address){.rank = rank, .node = node_of[rank]});
        held[(size_t)node * partials * unit + filled[node]++] = (uint64_t)rank;
    }
    const size_t count = size_divide_up((size_t)ranks, unit);
    for (size_t index = 0; index < count; index++) {
        const size_t place = (size_t)view.group_places[index];
        values[index] = shape_of(held + place * unit, size_min(unit, filled[place / partials] -
                                                                         place % partials * unit));
    }
    const uint64_t crossed = shape_of(values, count);
    for (int rank = 0; rank < ranks; rank++)
        values[rank] = (uint64_t)rank;
    assert_int_equal(crossed, shape_of(values, (size_t)ranks));

    node_of[1] = 0;
    struct placement split = view_of(node_of, ranks, 0);
    assert_int_equal(split.layout.partials, 0);
    placement_free(&split);
    placement_free(&view);
    test_free(filled);
    test_free(held);
    test_free(values);
    test_free(node_of);
}

static void partial_results_of_whole_groups_keep_the_order(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (int sample = 0; sample < 200; sample++)
        expect_order_of_groups(1 + (int)spread(&seed, 100), sample % 2 ? 8 : 64,
                               spread(&seed, sample % 2 ? 32 : 4), &seed);
    expect_order_of_groups(MOST_NODES, 8, 12, &seed);
    expect_order_of_groups(MOST_NODES, 64, 4, &seed);
}

static void only_folds_that_round_need_rank_order(void **state)
{
    (void)state;
    struct settings settings;
    struct nodes_layout layout = {.ranks = 8, .nodes = 2, .leaders = 4};
    settings_read((char *const[]){"ALLFOLD_REPRODUCIBLE=1", NULL}, false, &settings);
    assert_int_equal(plan_nodes_order(&settings, &layout, FOLD_F64, FOLD_SUM), REASON_REPRODUCIBLE);
    assert_int_equal(plan_nodes_order(&settings, &layout, FOLD_C32, FOLD_PROD),
                     REASON_REPRODUCIBLE);
    assert_int_equal(plan_nodes_order(&settings, &layout, FOLD_F64_INDEX, FOLD_MINLOC),
                     REASON_REPRODUCIBLE);
    assert_int_equal(plan_nodes_order(&settings, &layout, FOLD_F64, FOLD_MAX), REASON_NONE);
    assert_int_equal(plan_nodes_order(&settings, &layout, FOLD_I32, FOLD_SUM), REASON_NONE);
    assert_int_equal(plan_nodes_order(&defaults, &layout, FOLD_F16, FOLD_SUM), REASON_NONE);
    layout.partials = 1;
    assert_int_equal(plan_nodes_order(&settings, &layout, FOLD_F64, FOLD_SUM), REASON_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaders_carry_each_element_once),
        cmocka_unit_test(nodes_vote_where_their_troubles_could_cancel),
        cmocka_unit_test(a_chunk_knows_its_receivers),
        cmocka_unit_test(partial_results_of_whole_groups_keep_the_order),
        cmocka_unit_test(nodes_keep_rank_order_and_agree_on_their_leaders),
        cmocka_unit_test(a_rank_keeps_an_address_for_each_neighbour_and_node_alone),
        cmocka_unit_test(only_folds_that_round_need_rank_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
