/* What the kernels of gpu-direct are told to do, on nodes of up to 16 GPUs and 256 ranks, alone or
 * among up to 4,096 nodes. tests/unit/test_nodes.c follows the data between the nodes. */
#include "src/plan/nodes_plan.h"
#include "src/plan/placement.h"
#include "tests/machines/machines.h"
#include "tests/slices/rehearsal.h"
#include "tests/support/reference.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_GPUS = 16, MOST_NODES = 4096, ALLOCATIONS = 2 * MOST_RANKS + 1, NOBODY = -1 };

static uint64_t seed = 66;
static struct node node;
static struct call call;
static struct launches launches;

/* One element of every allocation. A value tells which inputs it holds, and in what order. */
static uint64_t values[ALLOCATIONS];

static size_t below(size_t bound)
{
    return reference_random(&seed) % bound;
}

static uint64_t folded(uint64_t left, uint64_t right)
{
    return reference_random(&left) ^ right;
}

static uint64_t fold_of(const uint64_t *inputs, int count)
{
    if (count == 1)
        return inputs[0];
    const int split = reference_split(count);
    return folded(fold_of(inputs, split), fold_of(inputs + split, count - split));
}

static uint64_t *value_at(uint64_t address)
{
    assert_in_range(address >> BUFFER_BITS, 1, 2 * node.ranks);
    return &values[address >> BUFFER_BITS];
}

static uint64_t allocate(int number)
{
    return ((uint64_t)number << BUFFER_BITS) + below(MIB);
}

static void make_node(int ranks)
{
    struct gpu_layout layout = {0};
    size_t cards = 1 + below(MOST_GPUS);
    size_t in_place = below(3); /* none, some or all */
    node = (struct node){.ranks = ranks, .last_executor = (int)below((size_t)ranks)};
    for (int rank = 0; rank < ranks; rank++) {
        const struct gpu_name card = machine_gpu_name((int)below(cards));
        const struct gpu_id id = gpu_plan_id(&card, 0, rank);
        int gpu = node.of[rank].gpu = gpu_plan_add_rank(&layout, &id, rank);
        if (layout.first_ranks[gpu] == rank || below(4) == 0)
            node.gpus.executors[gpu] = rank;
        node.of[rank].arrival = below(200000);
        node.of[rank].receive = allocate(2 * rank + 1);
        node.of[rank].send = in_place > below(2) ? node.of[rank].receive : allocate(2 * rank + 2);
    }
    node.gpus.count = layout.count;
    settings_read((char *const[]){NULL}, false, &node.settings);
}

/* One that the plan gives to a kernel. */
static void make_call(size_t least_bytes)
{
    const struct plan_inputs inputs = {.settings = node.settings};
    const struct plan_facts facts = {.size = node.ranks};
    do {
        call = (struct call){.type = (enum fold_type)below(FOLD_TYPE_COUNT),
                             .op = (enum fold_op)below(FOLD_OP_COUNT)};
        call.count = least_bytes / fold_traits(call.type)->size + 1 + below((size_t)2 << below(35));
    } while (!fold_op_applies(call.type, call.op) ||
             plan_gpu_obstacle(&inputs, &call, &facts) != REASON_NONE);
}

/* The element of its buffer that an address points at. */
static size_t element_at(uint64_t address)
{
    size_t number = (size_t)(value_at(address) - values) - 1;
    uint64_t start = number % 2 == 0 ? node.of[number / 2].receive : node.of[number / 2].send;
    size_t size = fold_traits(call.type)->size;
    assert_true(start >> BUFFER_BITS == address >> BUFFER_BITS && address >= start &&
                (address - start) % size == 0);
    return (address - start) / size;
}

/* All pointers of a launch must be at one element. */
static struct range range_of(const struct kernel_fold_args *arguments)
{
    assert_in_range(arguments->sources, 1, KERNEL_MAX_POINTERS);
    assert_in_range(arguments->destinations, 1, KERNEL_MAX_POINTERS);
    const struct range range = {element_at(arguments->source[0]), arguments->count};
    assert_in_range(range.first + range.count, range.first + 1, call.count);
    for (uint32_t i = 0; i < arguments->sources; i++)
        assert_int_equal(element_at(arguments->source[i]), range.first);
    for (uint32_t i = 0; i < arguments->destinations; i++)
        assert_int_equal(element_at(arguments->destination[i]), range.first);
    return range;
}

static struct range ranges[MOST_LAUNCHES];

/* Runs the launches that cover an element. Returns the end of the run of elements that the same
 * launches cover, and which therefore fare alike. */
static size_t run_launches(size_t element, int *folds)
{
    int executor = NOBODY;
    size_t end = call.count;
    for (int index = 0; index < launches.count; index++) {
        const struct kernel_fold_args *arguments = &launches.list[index].arguments;
        const struct range range = ranges[index];
        if (range.first > element)
            end = size_min(end, range.first);
        if (range.first > element || range.first + range.count <= element)
            continue;
        end = size_min(end, range.first + range.count);
        /* Nothing orders the kernels of two ranks. */
        assert_true(executor == NOBODY || executor == launches.list[index].rank);
        executor = launches.list[index].rank;
        uint64_t inputs[KERNEL_MAX_POINTERS] = {0};
        for (uint32_t i = 0; i < arguments->sources; i++)
            inputs[i] = *value_at(arguments->source[i]);
        const uint64_t value = fold_of(inputs, (int)arguments->sources);
        for (uint32_t i = 0; i < arguments->destinations; i++)
            *value_at(arguments->destination[i]) = value;
        *folds += arguments->sources > 1;
    }
    return end;
}

static void launch_all(const struct gpu_owners *owners)
{
    enum algorithm algorithm = rehearse(&node, &call, owners, &launches);
    bool sliced = gpu_plan_slices(&node.settings, node.gpus.count, call_bytes(&call)) > 1;
    assert_int_equal(algorithm, sliced ? ALGORITHM_MAPPED_SLICES : ALGORITHM_MAPPED);
    int executors[MOST_GPUS] = {0}; /* rank + 1 */
    for (int index = 0; index < launches.count; index++) {
        int rank = launches.list[index].rank;
        int *executor = &executors[sliced ? node.of[rank].gpu : 0];
        assert_true(*executor == 0 || *executor == rank + 1);
        *executor = rank + 1;
        ranges[index] = range_of(&launches.list[index].arguments);
    }
}

static void fill_buffers(void)
{
    for (int number = 1; number <= 2 * node.ranks; number++)
        values[number] = reference_random(&seed);
}

static void expect_everywhere(uint64_t answer, size_t element)
{
    for (int rank = 0; rank < node.ranks; rank++)
        if (*value_at(node.of[rank].receive) != answer)
            fail_msg("%d ranks on %d GPUs, %zu of %s: element %zu is wrong on rank %d", node.ranks,
                     node.gpus.count, call.count, fold_traits(call.type)->name, element, rank);
}

static void expect_fold(void)
{
    launch_all(NULL);
    for (size_t element = 0; element < call.count;) {
        uint64_t inputs[MOST_RANKS] = {0};
        fill_buffers();
        for (int rank = 0; rank < node.ranks; rank++)
            inputs[rank] = *value_at(node.of[rank].send);
        const uint64_t answer = fold_of(inputs, node.ranks);
        int folds = 0;
        size_t end = run_launches(element, &folds);
        expect_everywhere(answer, element);
        /* A narrow float would be rounded after each. */
        assert_true(folds <= 1 || fold_traits(call.type)->family != FOLD_FAMILY_NARROW);
        for (int rank = 0; rank < node.ranks; rank++)
            if (node.of[rank].send != node.of[rank].receive)
                assert_int_equal(*value_at(node.of[rank].send), inputs[rank]);
        element = end;
    }
}

/* After the crossing, only the carrier of an element's leader has its result. */
static void expect_spread(int nodes, int leaders)
{
    const struct nodes_plan plan =
        plan_nodes(&node.settings, &(struct nodes_layout){.nodes = nodes, .leaders = leaders},
                   call.type, FOLD_MAX, call.count);
    int leader_ranks[PLACEMENT_MOST_LEADERS];
    for (int leader = 0; leader < plan.leaders; leader++)
        leader_ranks[leader] = placement_leader_rank(node.ranks, leaders, leader);
    for (int rank = 0; rank < node.ranks; rank++)
        node.of[rank].send = node.of[rank].receive;
    launch_all(&(struct gpu_owners){plan.leaders, leader_ranks, plan.share});

    size_t element = 0;
    for (int leader = 0; leader < plan.leaders; leader++) {
        const struct range last = plan_chunk(&plan, call.count, leader, plan.chunks - 1);
        while (element < last.first + last.count) {
            fill_buffers();
            uint64_t answer = *value_at(node.of[leader_ranks[leader]].receive);
            size_t end = run_launches(element, &(int){0});
            expect_everywhere(answer, element);
            element = size_min(end, last.first + last.count);
        }
    }
    assert_int_equal(element, call.count);
}

static void every_element_is_folded_once_in_order_and_reaches_every_rank(void **state)
{
    (void)state;
    for (int ranks = 1; ranks <= MOST_RANKS; ranks++)
        for (int trial = 0; trial < (ranks <= 2 * KERNEL_MAX_POINTERS ? 6 : 1); trial++) {
            make_node(ranks);
            make_call(0);
            expect_fold();
        }
}

static void what_crosses_nodes_reaches_every_rank(void **state)
{
    (void)state;
    for (int trial = 0; trial < 200; trial++) {
        make_node(trial == 0 ? MOST_RANKS : 2 + (int)below((MOST_RANKS - 1) >> below(5)));
        make_call(2 * MIB);
        expect_fold();
        expect_spread(trial == 0 ? MOST_NODES : 2 + (int)below((MOST_NODES - 1) >> below(12)),
                      1 + (int)below(size_min((size_t)node.ranks, PLACEMENT_MOST_LEADERS)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_element_is_folded_once_in_order_and_reaches_every_rank),
        cmocka_unit_test(what_crosses_nodes_reaches_every_rank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
