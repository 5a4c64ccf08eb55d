/* Faults that other libraries have had, with answers that do not come from the reference. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "tests/mpi/trial.h"

struct known {
    MPI_Datatype type;
    enum fold_op op;
    int ranks;
    const void *values; /* each rank's element, then the answer */
};

#define KNOWN(type, op, c_type, ...)                                              \
    (&(struct known){type, FOLD_##op, (int)LENGTH(((c_type[]){__VA_ARGS__})) - 1, \
                     (c_type[]){__VA_ARGS__}})

static void give_known(const struct trial *trial, int rank, size_t index, void *element)
{
    (void)index;
    const struct known *known = trial->context;
    const struct fold_type_traits *traits = fold_traits(trial->type->fold);
    const char *value =
        (const char *)known->values + (size_t)(rank == ANSWER ? known->ranks : rank) * traits->size;
    if (traits->family != FOLD_FAMILY_PAIR) {
        memcpy(element, value, traits->size);
        return;
    }
    size_t index_at = traits->size / 2;
    memcpy(element, value, fold_traits(traits->scalar)->size);
    memcpy((char *)element + index_at, value + index_at,
           fold_span(trial->type->fold, 1) - index_at);
}

/* Counts that reach scalar heads and tails, vector bodies and more than one chunk. */
static const size_t counts[] = {1, 3, 67, 1021, 40009};

static void check_known(const struct known *known)
{
    MPI_Comm comm = first_ranks(known->ranks);
    if (comm == MPI_COMM_NULL)
        return;
    struct trial trial;
    const struct mpi_type *type = mpi_type_of(known->type);
    trial_open(&trial, comm, counts[LENGTH(counts) - 1] * fold_traits(type->fold)->size);
    trial.type = type;
    trial.op = known->op;
    trial.given = give_known;
    trial.context = known;
    for (size_t i = 0; i < LENGTH(counts); i++) {
        trial.count = counts[i];
        trial.in_place = i % 2 == 1;
        trial_misalign(&trial);
        trial_run(&trial);
    }
    trial_close(&trial);
}

BEHAVIOUR(integers_wrap)
{
    check_known(KNOWN(MPI_INT16_T, SUM, int16_t, 16384, 16384, -32768));
    check_known(KNOWN(MPI_CHAR, SUM, int8_t, 100, 100, -56));
    check_known(KNOWN(MPI_UINT8_T, SUM, uint8_t, 5, 253, 2));
    check_known(KNOWN(MPI_INT8_T, PROD, int8_t, 16, 9, -112));
    check_known(KNOWN(MPI_INT64_T, SUM, int64_t, INT64_MAX, 1, INT64_MIN));
}

#define CHECK_UNSIGNED(type, c_type, top)             \
    check_known(KNOWN(type, MIN, c_type, top, 1, 1)); \
    check_known(KNOWN(type, MAX, c_type, 1, top, top))

BEHAVIOUR(unsigned_compares_as_unsigned)
{
    CHECK_UNSIGNED(MPI_UINT8_T, uint8_t, 0x80);
    CHECK_UNSIGNED(MPI_UINT16_T, uint16_t, 0x8000);
    CHECK_UNSIGNED(MPI_UINT32_T, uint32_t, 0x80000000);
    CHECK_UNSIGNED(MPI_UINT64_T, uint64_t, 0x8000000000000000);
}

BEHAVIOUR(logical_operators_give_0_or_1)
{
    check_known(KNOWN(MPI_INT, LAND, int, 2, 4, 1));
    check_known(KNOWN(MPI_INT, LXOR, int, 2, 4, 0));
    check_known(KNOWN(MPI_INT, LOR, int, 0, 4, 1));
}

BEHAVIOUR(sums_go_in_rank_order)
{
    check_known(KNOWN(MPI_FLOAT, SUM, float, 1e8F, 1, -1e8F, 1, 1));
}

BEHAVIOUR(ties_take_the_lowest_index)
{
    check_known(
        KNOWN(MPI_DOUBLE_INT, MINLOC, struct fold_f64_index, {2, 9}, {2, 4}, {2, 6}, {2, 4}));
    check_known(
        KNOWN(MPI_SHORT_INT, MAXLOC, struct fold_i16_index, {7, 5}, {3, 0}, {7, 8}, {7, 5}));
    check_known(KNOWN(MPI_2INT, MAXLOC, struct fold_i32_index, {1, 2}, {1, -3}, {1, -3}));
    check_known(KNOWN(MPI_2REAL, MINLOC, struct fold_f32_pair, {2, -1}, {2, -3}, {4, -9}, {2, -3}));
    check_known(KNOWN(MPI_2DOUBLE_PRECISION, MAXLOC, struct fold_f64_pair, {1, 0x1p40 + 1},
                      {1, 0x1p40}, {1, 0x1p40}));
    check_known(KNOWN(MPI_2DOUBLE_PRECISION, MAXLOC, struct fold_f64_pair, {9, 0}, {NAN, 5},
                      {NAN, 2}, {NAN, 2}));
}

BEHAVIOUR(denormals_zeros_and_infinities)
{
    check_known(KNOWN(MPI_FLOAT, SUM, float, FLT_TRUE_MIN, FLT_TRUE_MIN, 2 * FLT_TRUE_MIN));
    check_known(KNOWN(MPI_DOUBLE, PROD, double, DBL_MIN, 0.25, DBL_MIN / 4));
    check_known(KNOWN(MPI_FLOAT, MAX, float, 0, FLT_TRUE_MIN, FLT_TRUE_MIN));
    check_known(KNOWN(MPI_FLOAT, SUM, float, -0.0F, -0.0F, -0.0F));
    check_known(KNOWN(MPI_DOUBLE, SUM, double, -0.0, 0.0, 0.0));
    check_known(KNOWN(MPI_FLOAT, MIN, float, 0.0F, -0.0F, 0.0F, -0.0F));
    check_known(KNOWN(MPI_DOUBLE, MAX, double, -0.0, 0.0, -0.0, 0.0));
    check_known(KNOWN(MPI_FLOAT, SUM, float, FLT_MAX, FLT_MAX, -FLT_MAX, INFINITY));
    check_known(KNOWN(MPI_DOUBLE, SUM, double, INFINITY, -INFINITY, NAN));
    check_known(KNOWN(MPI_FLOAT, PROD, float, INFINITY, 0, NAN));
}

/* Element i has its NaN on rank (i + turn) % (ranks + 1), so some have none. */
static void give_one_nan(const struct trial *trial, int rank, size_t index, void *element)
{
    const size_t *turn = trial->context;
    int owner = (int)((index + *turn) % (size_t)(trial->ranks + 1));
    double value = rank == owner ? (double)NAN : rank;
    if (rank == ANSWER)
        value = owner < trial->ranks ? (double)NAN : (trial->op == FOLD_MAX) * (trial->ranks - 1);
    float narrow = (float)value;
    if (trial->type->fold == FOLD_F32)
        memcpy(element, &narrow, sizeof narrow);
    else
        memcpy(element, &value, sizeof value);
}

BEHAVIOUR(one_nan_wins_min_and_max)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, counts[LENGTH(counts) - 1] * sizeof(double));
    trial.given = give_one_nan;
    for (int variant = 0; variant < 4; variant++) {
        trial.type = mpi_type_of(variant < 2 ? MPI_FLOAT : MPI_DOUBLE);
        trial.op = variant % 2 == 0 ? FOLD_MIN : FOLD_MAX;
        for (size_t turn = 0; turn <= (size_t)job.ranks; turn++) {
            trial.context = &turn;
            for (size_t i = 0; i < LENGTH(counts); i++) {
                trial.count = counts[i];
                trial_run(&trial);
            }
        }
    }
    trial_close(&trial);
}
