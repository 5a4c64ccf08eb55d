/* What holds of every plan across nodes, up to 4,096 nodes of 256 ranks. */
#include "src/plan/nodes_plan.h"
#include "src/plan/placement.h"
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
        size_t size = fold_traits(type)->size;
        size_t count = spread(&seed, 1024 * MIB / size);
        int leaders = (int)spread(&seed, PLACEMENT_MOST_LEADERS);
        struct nodes_plan plan =
            plan_nodes(&defaults, 1 + (int)spread(&seed, MOST_NODES), leaders, type, count);
        assert_in_range(plan.leaders, 1, leaders);
        assert_in_range(plan.chunk * size, 1, size_min(NODES_MOST_CHUNK, STAGING_HALF_BYTES));
        assert_in_range(plan.box * size * (size_t)plan.leaders, 1, STAGING_HALF_BYTES);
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

/* An element: `sum` shows which nodes it holds, and `shape` in what order they were folded. */
struct value {
    uint64_t sum;
    uint64_t shape;
};

struct node {
    struct schedule schedule;
    int index;
    int completions;
    struct step step;
    bool busy, has_sent, has_received;
    size_t sent; /* elements */
    struct value *work, *incoming;
};

static struct value *element(const struct node *node, struct range range, size_t i)
{
    size_t origin = schedule_origin(&node->schedule);
    assert_in_range(range.first + i, origin, origin + node->schedule.count - 1);
    return &node->work[(range.first + i) % node->schedule.count];
}

static void next_step(struct node *node)
{
    node->busy = schedule_step(&node->schedule, node->index++, &node->step);
    node->has_sent = node->step.to == STEP_NOBODY;
    node->has_received = node->step.from == STEP_NOBODY;
}

/* Nothing is buffered: a message moves only while both ends are at it. */
static bool deliver(struct node *nodes, struct node *node)
{
    if (!node->busy || node->has_sent)
        return false;
    struct node *peer = &nodes[node->step.to];
    if (!peer->busy || peer->has_received || peer->step.from != node->schedule.node)
        return false;
    assert_int_equal(node->step.sent.count, peer->step.received.count);
    for (size_t i = 0; i < node->step.sent.count; i++)
        peer->incoming[i] = *element(node, node->step.sent, i);
    node->sent += node->step.sent.count;
    node->has_sent = peer->has_received = true;
    return true;
}

static struct value folded(struct value first, struct value last)
{
    uint64_t seed = first.shape;
    return (struct value){first.sum + last.sum, reference_random(&seed) ^ last.shape};
}

static bool complete(struct node *node)
{
    const struct step *step = &node->step;
    if (!node->busy || !node->has_sent || !node->has_received)
        return false;
    for (size_t i = 0; step->from != STEP_NOBODY && i < step->received.count; i++) {
        struct value *mine = element(node, step->received, i);
        struct value theirs = node->incoming[i];
        if (step->action == STEP_FOLD_THEIRS_FIRST)
            theirs = folded(theirs, *mine);
        else if (step->action == STEP_FOLD_THEIRS_LAST)
            theirs = folded(*mine, theirs);
        *mine = theirs;
    }
    /* Only a step that completes writes to a lone rank's receive buffer. */
    node->completions += step->completes;
    assert_true(step->from == STEP_NOBODY || step->completes || node->completions == 0);
    next_step(node);
    return true;
}

static void expect_schedule(enum schedule_algorithm algorithm, int count_of_nodes, size_t count,
                            uint64_t seed)
{
    size_t n = (size_t)count_of_nodes;
    struct node *nodes = test_calloc(n, sizeof(*nodes));
    struct value *values = test_calloc((2 * n + 1) * count + 1, sizeof(*values));
    struct value *answer = values + 2 * n * count;
    for (size_t k = 0; k < n; k++) {
        nodes[k] = (struct node){.schedule = {algorithm, count_of_nodes, (int)k, count},
                                 .work = values + 2 * k * count,
                                 .incoming = values + (2 * k + 1) * count};
        for (size_t i = 0; i < count; i++) {
            uint64_t own = reference_random(&seed);
            nodes[k].work[i] = (struct value){own, own};
            answer[i].sum += own;
        }
        next_step(&nodes[k]);
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t k = 0; k < n; k++) {
            moved |= deliver(nodes, &nodes[k]);
            moved |= complete(&nodes[k]);
        }
    }
    size_t rounds = (size_t)(64 - __builtin_clzll(n - 1));
    for (size_t k = 0; k < n; k++) {
        assert_false(nodes[k].busy);
        assert_int_equal(nodes[k].completions, algorithm == SCHEDULE_DOUBLING);
        assert_true((size_t)nodes[k].index <= 2 * rounds + 1);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(nodes[k].work[i].sum, answer[i].sum);
            assert_int_equal(nodes[k].work[i].shape, nodes[0].work[i].shape);
        }
        /* Blocks differ by an element at most. */
        if (algorithm == SCHEDULE_HALVING)
            assert_true(nodes[k].sent <= 2 * (n - 1) * count / n + 2 * rounds);
    }
    test_free(values);
    test_free(nodes);
}

static void a_schedule_folds_each_node_once_and_alike_everywhere(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (enum schedule_algorithm algorithm = SCHEDULE_DOUBLING; algorithm <= SCHEDULE_HALVING;
         algorithm++) {
        for (int nodes = 2; nodes <= 70; nodes++) {
            expect_schedule(algorithm, nodes, 0, seed);
            expect_schedule(algorithm, nodes, spread(&seed, 500), seed);
        }
        for (int sample = 0; sample < 12; sample++)
            expect_schedule(algorithm, 1 + (int)spread(&seed, MOST_NODES), spread(&seed, 40), seed);
        expect_schedule(algorithm, MOST_NODES, 33, seed);
        expect_schedule(algorithm, 1000, 1003, seed);
    }
}

static struct placement view_of(const int *node_of, int ranks, int rank)
{
    struct address *all = test_calloc((size_t)ranks, sizeof(*all));
    for (int r = 0; r < ranks; r++)
        all[r] = (struct address){r, ranks - r, r % 7, node_of[r]};
    struct placement placement;
    assert_true(placement_make(all, ranks, rank, &placement));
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
    assert_int_equal(any.nodes, nodes);
    assert_in_range(any.leaders, 1, any.size);

    int leader = (int)(reference_random(seed) % (size_t)any.leaders);
    int carrier = any.members[placement_leader_rank(any.size, any.leaders, leader)].rank;
    struct placement here = view_of(node_of, ranks, carrier);
    assert_int_equal(here.leader, leader);
    int other = (int)(reference_random(seed) % (size_t)nodes);
    struct placement there = view_of(node_of, ranks, here.leader_peers[other].rank);
    assert_int_equal(there.node, other);
    assert_int_equal(there.leaders, any.leaders);
    assert_int_equal(there.leader, leader);
    assert_int_equal(there.leader_peers[any.node].rank, carrier);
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

static void only_folds_that_round_need_rank_order(void **state)
{
    (void)state;
    struct settings settings;
    settings_read((char *const[]){"ALLFOLD_REPRODUCIBLE=1", NULL}, false, &settings);
    assert_int_equal(plan_nodes_order(&settings, FOLD_F64, FOLD_SUM), REASON_REPRODUCIBLE);
    assert_int_equal(plan_nodes_order(&settings, FOLD_C32, FOLD_PROD), REASON_REPRODUCIBLE);
    assert_int_equal(plan_nodes_order(&settings, FOLD_F64_INDEX, FOLD_MINLOC), REASON_REPRODUCIBLE);
    assert_int_equal(plan_nodes_order(&settings, FOLD_F64, FOLD_MAX), REASON_NONE);
    assert_int_equal(plan_nodes_order(&settings, FOLD_I32, FOLD_SUM), REASON_NONE);
    settings.reproducible = false;
    assert_int_equal(plan_nodes_order(&settings, FOLD_F64, FOLD_SUM), REASON_NONE);
    assert_int_equal(plan_nodes_order(&settings, FOLD_F16, FOLD_SUM), REASON_NARROW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaders_carry_each_element_once),
        cmocka_unit_test(a_schedule_folds_each_node_once_and_alike_everywhere),
        cmocka_unit_test(nodes_keep_rank_order_and_agree_on_their_leaders),
        cmocka_unit_test(a_rank_keeps_an_address_for_each_neighbour_and_node_alone),
        cmocka_unit_test(only_folds_that_round_need_rank_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
