/* Sums and products that round, and so show the order of the fold. */
#include <stdlib.h>

#include "tests/mpi/trial.h"
#include "tests/support/reference_scalar.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static void call_and_read(const struct trial *trial, unsigned char *result, size_t bytes)
{
    buffer_write(&trial->receive, trial->in_place ? &trial->input : &trial->blank);
    int status = trial_call(trial);
    expect(status == MPI_SUCCESS && took("nodes"), "status %d on %s", status, last_route());
    test_memory_read(trial->receive.kind, result, buffer_data(&trial->receive), bytes);
}

/* Each rank may round once, or a few times in a complex product. Ordinary terms are below 8, and
 * factors below 1.8 in magnitude. */
static long double tolerance(const struct trial *trial, enum fold_type scalar)
{
    long double epsilon = scalar == FOLD_F32 ? FLT_EPSILON : DBL_EPSILON;
    long double largest = trial->op == FOLD_SUM ? 8 * trial->ranks : powl(1.8L, trial->ranks);
    return 4 * trial->ranks * epsilon * largest;
}

static size_t first_far_from_answer(const struct trial *trial, const unsigned char *result)
{
    const struct fold_type_traits *traits = fold_traits(trial->type->fold);
    size_t part = fold_traits(traits->scalar)->size;
    long double allowed = tolerance(trial, traits->scalar);
    for (size_t at = 0; at < trial->count * traits->size; at += part) {
        const unsigned char *answer = trial->answer.tile + at % (TILE_ELEMENTS * traits->size);
        long double error = scalar_load_long_double(traits->scalar, result + at) -
                            scalar_load_long_double(traits->scalar, answer);
        if (!(fabsl(error) <= allowed))
            return at / traits->size;
    }
    return trial->count;
}

static void expect_all(const struct trial *trial, size_t first_wrong, const char *problem)
{
    expect(first_wrong == trial->count, "%s MPI_%s, count %zu: element %zu %s", trial->type->name,
           fold_op_name(trial->op), trial->count, first_wrong, problem);
}

static void run_inexact(struct trial *trial, unsigned char *result, unsigned char *other)
{
    enum fold_type type = trial->type->fold;
    size_t bytes = trial->count * fold_traits(type)->size;
    trial_prepare(trial);
    call_and_read(trial, result, bytes);
    expect_all(trial, first_far_from_answer(trial, result), "is far from the reference");

    /* Another rank comes last this time. */
    if (trial->seed % (uint64_t)trial->ranks == (uint64_t)trial->rank)
        sleep_microseconds(2000);
    call_and_read(trial, other, bytes);
    expect_all(trial, reference_first_difference(type, trial->count, result, other),
               "differs in a second call");
    PMPI_Bcast(other, (int)bytes, MPI_BYTE, 0, trial->comm);
    expect_all(trial, reference_first_difference(type, trial->count, result, other),
               "differs from rank 0's");
}

BEHAVIOUR(inexact_results_have_equal_bits_on_all_ranks)
{
    const MPI_Datatype types[] = {MPI_FLOAT, MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX};
    const size_t sizes[] = {800, 12 * KIB, 100 * KIB + 48, 1100 * KIB};
    const size_t largest = sizes[LENGTH(sizes) - 1];
    unsigned char *results = malloc(2 * largest);
    if (results == NULL)
        give_up("out of memory");
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, largest);
    trial.any_order = false;
    for (size_t i = 0; i < 2 * LENGTH(sizes); i++) {
        trial.type = mpi_type_of(types[i % LENGTH(types)]);
        trial.op = i % 2 == 0 ? FOLD_SUM : FOLD_PROD;
        trial.count = sizes[i / 2] / fold_traits(trial.type->fold)->size;
        trial.in_place = reference_random(&trial.seed) % 2 == 0;
        trial_misalign(&trial);
        run_inexact(&trial, results, results + largest);
    }
    trial_close(&trial);
    free(results);
}

#ifdef MPIX_C_FLOAT16
static void fold_narrow(const struct mpi_type *type)
{
    const enum fold_op ops[] = {FOLD_SUM, FOLD_PROD, FOLD_MAX};
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, MIB);
    trial.type = type;
    for (size_t i = 0; i < LENGTH(ops); i++) {
        trial.op = ops[i];
        for (trial.count = 5; trial.count < MIB / 2; trial.count *= 40)
            trial_run(&trial);
    }
    trial_close(&trial);
}
#endif

BEHAVIOUR(half_floats_round_once)
{
#ifdef MPIX_C_FLOAT16
    fold_narrow(&(struct mpi_type){"MPIX_C_FLOAT16", MPIX_C_FLOAT16, FOLD_F16, 0});
#ifdef MPIX_BFLOAT16
    fold_narrow(&(struct mpi_type){"MPIX_BFLOAT16", MPIX_BFLOAT16, FOLD_BF16, 0});
#endif
#else
    skip_job("this MPI has no 16-bit float");
#endif
}
