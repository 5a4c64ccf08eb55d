/* Every kind of call against the reference. TEST_CALLS says how many, and TEST_WAYS lists the
 * algorithms and routes that some call must take. */
#include "tests/groups/node.h"
#include "tests/support/reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum kind { ALLREDUCE, REDUCE, SCATTER, SCAN, EXSCAN, AVERAGE, WEIGHTED, KINDS };

struct trial {
    enum kind kind;
    struct call call;
    struct shares shares;
    struct scaling scaling;
    size_t starts[MOST_RANKS + 1];
    double weights[MOST_RANKS];
};

static uint64_t seed = 20; /* alike on all ranks */

static size_t below(size_t bound)
{
    return reference_random(&seed) % bound;
}

/* A user's operator on bytes. It neither commutes nor associates. */
static uint8_t mixed(const void *const *source, int sources, size_t at)
{
    if (sources == 1)
        return ((const uint8_t *)source[0])[at];
    const int split = reference_split(sources);
    const uint8_t right = mixed(source + split, sources - split, at);
    return (uint8_t)(mixed(source, split, at) * 31 + (right ^ right >> 3));
}

static void fold_as_user(struct users_fold *user, const struct fold *fold)
{
    for (size_t at = 0; at < fold->count * user->size; at++) {
        const uint8_t result = mixed(fold->source, fold->sources, at);
        for (int i = 0; i < fold->destinations; i++)
            ((uint8_t *)fold->destination[i])[at] = result;
    }
}

static void pick_fold(struct trial *trial)
{
    static const enum fold_type rounding[] = {FOLD_F32, FOLD_F64, FOLD_F16, FOLD_BF16, FOLD_E5M2};
    static struct users_fold user = {.fold = fold_as_user};
    struct call *call = &trial->call;
    const size_t choice = below(4);
    if (trial->kind >= AVERAGE || choice < 2) {
        call->type = rounding[below(LENGTH_OF(rounding))];
    } else if (choice == 2) {
        do {
            call->type = (enum fold_type)below(FOLD_TYPE_COUNT);
            call->op = (enum fold_op)below(FOLD_OP_COUNT);
        } while (!fold_op_applies(call->type, call->op));
    } else {
        user.size = 1 + below(100);
        call->type = FOLD_U8;
        call->op = (enum fold_op)CALL_USERS_OP;
        call->user = &user;
        call->is_task = false; /* its errands are the MPI layer's */
    }
    trial->scaling = (struct scaling){node.ranks, trial->kind == WEIGHTED ? trial->weights : NULL,
                                      1 + node.rank % 7 / 3.0};
    if (trial->kind >= AVERAGE)
        call->scaling = &trial->scaling;
}

static void pick_shares(struct trial *trial)
{
    static const struct shares kinds[] = {
        [REDUCE] = {.collective = COLLECTIVE_REDUCE, .receivers = RECEIVERS_ROOT},
        [SCATTER] = {.collective = COLLECTIVE_REDUCE_SCATTER, .receivers = RECEIVERS_LISTED_BLOCKS},
        [SCAN] = {.collective = COLLECTIVE_SCAN, .receivers = RECEIVERS_INCLUSIVE_PREFIX},
        [EXSCAN] = {.collective = COLLECTIVE_EXSCAN, .receivers = RECEIVERS_EXCLUSIVE_PREFIX}};
    if (trial->kind == ALLREDUCE || trial->kind >= AVERAGE)
        return;
    const size_t count = trial->call.count;
    for (int rank = 1; rank < node.ranks; rank++)
        trial->starts[rank] =
            size_min(trial->starts[rank - 1] + below(2 * count / (size_t)node.ranks + 2), count);
    trial->starts[node.ranks] = count;
    trial->shares = kinds[trial->kind];
    trial->shares.root = (int)below((size_t)node.ranks);
    trial->shares.block = count;
    trial->shares.starts = trial->starts;
    trial->shares.own = shares_of(&trial->shares, node.rank);
    trial->call.shares = &trial->shares;
}

static void refer(const struct trial *trial, int sources, struct range range, char *result)
{
    const struct call *call = &trial->call;
    const void *source[MOST_RANKS] = {0};
    double weights[MOST_RANKS];
    for (int rank = 0; rank < sources; rank++) {
        source[rank] = (char *)board_of(rank) + range.first * call_element_size(call);
        weights[rank] = 1 + rank % 7 / 3.0;
    }
    if (call->scaling != NULL)
        reference_scaled(call->type, range.count, sources, source,
                         trial->kind == WEIGHTED ? weights : NULL, sources, result);
    else if (call->user == NULL)
        reference_fold(call->type, call->op, range.count, sources, source, result);
    for (size_t at = 0; call->user != NULL && at < range.count * call->user->size; at++)
        result[at] = (char)mixed(source, sources, at);
}

/* The ranks share the reference's work. A prefix is a rank's own, so it checks only that part. */
static bool is_right(const struct trial *trial)
{
    const struct call *call = &trial->call;
    const size_t size = call_element_size(call);
    const struct range wanted = call_wanted(call);
    const size_t stride = size_max(size_divide_up(call->count, (size_t)node.ranks), 16);
    const size_t parts = size_divide_up(call->count, stride);
    if (call_is_prefix(call)) {
        static char expected[BOARD_BYTES];
        const struct range part = range_part(wanted, stride, (size_t)node.rank % parts);
        const size_t units = call_units(call, part.count);
        if (part.count > 0)
            refer(trial, call_sources(call, node.rank, node.ranks), part, expected);
        return reference_first_difference(call->type, units, expected,
                                          (char *)call->receive + part.first * size) == units;
    }
    char *all = board_of(node.ranks);
    const struct range part = range_part((struct range){0, call->count}, stride, (size_t)node.rank);
    refer(trial, node.ranks, part, all + part.first * size);
    barrier();
    const size_t units = call_units(call, wanted.count);
    return reference_first_difference(call->type, units, all + wanted.first * size,
                                      call->receive) == units;
}

static struct decision try_call(enum kind kind, size_t most_bytes)
{
    static char send[BOARD_BYTES], receive[BOARD_BYTES];
    struct trial trial = {.kind = kind,
                          .call = {.is_task = below(4) == 0, .is_on_host = true, .op = FOLD_SUM}};
    struct call *call = &trial.call;
    pick_fold(&trial);
    call->count = 1 + below(size_max(most_bytes / call_element_size(call), 1));
    pick_shares(&trial);
    reference_fill(call->type, call->user != NULL ? FOLD_BXOR : call->op, REFERENCE_ORDINARY,
                   reference_random(&seed) + (uint64_t)node.rank * 977,
                   call_units(call, call->count), board_of(node.rank));
    call->send = memcpy(send, board_of(node.rank), call_bytes(call));
    call->receive = below(2) == 0 || call_wanted(call).count == 0
                        ? send
                        : memset(receive, 0x55, call_bytes(call));

    struct decision decision;
    const enum status status = make_call(call, &decision);
    barrier();
    require(status == STATUS_OK && is_right(&trial),
            "kind %d%s: %zu of %s, operator %d%s, by %s: status %d", kind,
            call->is_task ? " as a task" : "", call->count, fold_traits(call->type)->name, call->op,
            call->send == call->receive ? ", in place" : "", decision_detail(decision), status);
    barrier();
    return decision;
}

void results_match_the_reference(void)
{
    static const size_t sizes[] = {48, 880, 4 * KIB, 40 * KIB};
    const char *calls = getenv("TEST_CALLS"), *ways = getenv("TEST_WAYS");
    require(calls != NULL && ways != NULL, "TEST_CALLS or TEST_WAYS is not set");
    char taken[1024] = "";
    for (size_t i = 0; i < strtoul(calls, NULL, 10); i++) {
        const struct decision decision =
            try_call((enum kind)(i % KINDS), sizes[i % LENGTH_OF(sizes)]);
        const char *way =
            decision.route == ROUTE_HOST ? decision_detail(decision) : route_name(decision.route);
        if (strstr(taken, way) == NULL)
            snprintf(taken + strlen(taken), sizeof(taken) - strlen(taken), "%s,", way);
    }
    for (size_t length = 0; *ways != '\0'; ways += length + (ways[length] == ',')) {
        length = strcspn(ways, ",");
        require(memmem(taken, strlen(taken), ways, length) != NULL, "calls took only %s", taken);
    }
}

/* Sums of 256 such values are exact in double. */
void float_sums_are_within_4_ulp(void)
{
    enum { COUNT = 16384 };
    static float sums[COUNT];
    float *own = board_of(node.rank);
    uint64_t state = 1 + (uint64_t)node.rank * 977;
    for (size_t i = 0; i < COUNT; i++)
        own[i] = (float)(reference_random(&state) >> 40) * 0x1p-24F;
    const struct call call = sum_of(own, sums, COUNT);
    require(make_call(&call, &(struct decision){0}) == STATUS_OK, "the call fails");
    double worst = 0;
    for (size_t i = (size_t)node.rank; i < COUNT; i += (size_t)node.ranks) {
        double exact = 0;
        for (int rank = 0; rank < node.ranks; rank++)
            exact += ((const float *)board_of(rank))[i];
        worst = fmax(worst, fabs(sums[i] - exact) / ldexp(1, ilogb(exact) - 23));
    }
    worst = (double)greatest((int64_t)ceil(100 * worst)) / 100;
    if (node.rank == 0)
        fprintf(stderr, "the worst error is %.2f ulp\n", worst);
    require(worst <= 4, "%.2f ulp", worst);
}
