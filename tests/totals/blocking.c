/* The totals that block. */
#include "tests/totals/trial.h"

#include <math.h>

static void run(const struct trial *trial)
{
    double result = 7;
    const int error = trial->total == FOLD_TOTAL_DOT
                          ? allfold_dot(trial->x, trial->y, trial->own, trial->element.name,
                                        &result, MPI_COMM_WORLD)
                          : allfold_total(trial->x, trial->own, trial->element.name, trial->op,
                                          &result, MPI_COMM_WORLD);
    trial_expect(trial, error, result);
}

/* Also checks that the arrays are read in the way that the job's route names. */
static void run_and_count(const struct trial *trial)
{
    const bool is_direct = strcmp(job.route, "gpu-direct") == 0;
    const char *name = job.memory == TEST_HOST ? "read_bytes.host"
                       : is_direct             ? "read_bytes.gpu-direct"
                                               : "read_bytes.gpu-via-host";
    const MPI_Count before = statistic(name);
    run(trial);
    const MPI_Count bytes = trial->own * (MPI_Count)fold_traits(trial->element.type)->size *
                            (trial->total == FOLD_TOTAL_DOT ? 2 : 1);
    const MPI_Count read = statistic(name) - before;
    expect(read == bytes, "%s has grown by %lld, not %lld", name, (long long)read,
           (long long)bytes);
}

BEHAVIOUR(every_type_is_exact)
{
    struct trial trial = trial_open(job.memory, job.memory);
    for (unsigned step = 0; step < job.steps; step++)
        for (size_t i = 0; i < LENGTH(elements); i++)
            for (enum fold_total total = 0; total < FOLD_TOTAL_COUNT; total++)
                if (trial_applies(elements[i], total)) {
                    trial_pick(&trial, elements[i], total);
                    run_and_count(&trial);
                }
    trial_close(&trial);
}

BEHAVIOUR(doubles_are_exact)
{
    struct trial trial = trial_open(job.memory, job.memory);
    for (unsigned step = 0; step < job.steps; step++) {
        trial_pick(&trial, doubles,
                   step % 2 == 0 ? FOLD_TOTAL_SUM : FOLD_TOTAL_SQUARES + step / 2 % 2);
        run_and_count(&trial);
    }
    trial_close(&trial);
}

BEHAVIOUR(arrays_may_lie_anywhere)
{
    const enum test_memory kinds[] = {TEST_HOST, TEST_DEVICE, TEST_MANAGED, TEST_POOL};
    for (size_t i = 0; i < LENGTH(kinds) * LENGTH(kinds); i++) {
        struct trial trial =
            trial_open(kinds[(i + (size_t)job.rank) % LENGTH(kinds)], kinds[i / LENGTH(kinds)]);
        trial_pick(&trial, doubles, FOLD_TOTAL_DOT);
        run(&trial);
        trial_close(&trial);
    }
}

static void accumulate(const struct trial *trial, MPI_Count first, MPI_Count count,
                       allfold_accumulator *sum)
{
    const char *x = trial_from(trial, trial->x, first);
    const int error = trial->total == FOLD_TOTAL_DOT
                          ? allfold_accumulate_dot(x, trial_from(trial, trial->y, first), count,
                                                   trial->element.name, sum)
                          : allfold_accumulate(x, count, trial->element.name, trial->op, sum);
    expect(error == MPI_SUCCESS, "accumulating has failed");
}

/* The same accumulators serve again, so each meeting must have emptied them. */
static void total_fields(enum test_memory kind, int fields)
{
    enum { MOST_FIELDS = 20 };
    allfold_accumulator *sums = zeros_in(kind, sizeof(allfold_accumulator[MOST_FIELDS]));
    double *totals = zeros_in(kind, sizeof(double[MOST_FIELDS]));
    struct trial trial = trial_open(job.memory, job.memory);
    for (int step = 0; step < 2; step++) {
        struct trial picked[MOST_FIELDS];
        double results[MOST_FIELDS];
        for (int field = 0; field < fields; field++) {
            const struct element element = elements[reference_random(&job.seed) % 14];
            trial_pick(&trial, field % 2 == 0 ? doubles : element, (enum fold_total)(field % 3));
            accumulate(&trial, trial.own / 3, trial.own - trial.own / 3, &sums[field]);
            accumulate(&trial, 0, trial.own / 3, &sums[field]);
            picked[field] = trial;
        }
        const int error = allfold_totals(sums, fields, totals, MPI_COMM_WORLD);
        test_memory_read(kind, results, totals, sizeof results);
        for (int field = 0; field < fields; field++)
            trial_expect(&picked[field], error, results[field]);
    }
    trial_close(&trial);
    test_memory_free(kind, totals, sizeof(double[MOST_FIELDS]));
    test_memory_free(kind, sums, sizeof(allfold_accumulator[MOST_FIELDS]));
}

BEHAVIOUR(fields_are_added_block_by_block)
{
    total_fields(TEST_HOST, 1);
    total_fields(job.memory, 3);
    total_fields(TEST_HOST, 20);
}

BEHAVIOUR(ordinary_fields_take_one_meeting)
{
    enum { FIELDS = 50 };
    static allfold_accumulator sums[FIELDS];
    double totals[FIELDS];
    for (int field = 0; field < FIELDS; field++)
        allfold_accumulate((double[]){1e50, field, 1e-50, -1e50, -1e-50}, 5, ALLFOLD_FLOAT64,
                           ALLFOLD_SUM, &sums[field]);
    const MPI_Count before = statistic("calls");
    allfold_totals(sums, FIELDS, totals, MPI_COMM_WORLD);
    expect(statistic("calls") == before + 1, "it has taken more than one");
    for (int field = 0; field < FIELDS; field++)
        expect(totals[field] == field * job.ranks, "total %d is %a", field, totals[field]);
}

/* In each pair, the first rank has one term and the last rank the other. */
BEHAVIOUR(ranks_round_nothing)
{
    static const double cases[][3] = {{0x1p1023, -0x1p1023, 0x1p-1074},
                                      {1e100, -1e100, 0.1},
                                      {INFINITY, -INFINITY, NAN},
                                      {1, -INFINITY, -INFINITY}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const double first = job.rank == 0 ? cases[i][0] : 0;
        const double last = job.rank == job.ranks - 1 ? cases[i][1] : 0;
        const double small = job.rank == 0 && isfinite(cases[i][2]) ? cases[i][2] : 0;
        double sum = 7;
        const int error = allfold_total((double[]){first, first, small, last, last}, 5,
                                        ALLFOLD_FLOAT64, ALLFOLD_SUM, &sum, MPI_COMM_WORLD);
        trial_expect(&(struct trial){.element = doubles, .answer = cases[i][2]}, error, sum);
    }
}

BEHAVIOUR(bad_arguments_are_named)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    const double one = 1;
    const double *own = job.rank == job.ranks - 1 ? NULL : &one;
    allfold_accumulator sums[2] = {0};
    double totals[2] = {7, 7};
    expect_error(allfold_dot(&one, &one, 1, ALLFOLD_COMPLEX_FLOAT32, totals, comm),
                 "allfold_dot does not take ALLFOLD_COMPLEX_FLOAT32");
    expect_error(allfold_dot(&one, own, 1, ALLFOLD_FLOAT64, totals, comm), "null");
    expect_error(allfold_dot(&one, &one, own != NULL ? 1 : -1, ALLFOLD_FLOAT64, totals, comm),
                 "negative");
    expect_error(allfold_total(&one, 1, ALLFOLD_FLOAT64, ALLFOLD_SUM, own ? totals : NULL, comm),
                 "null");
    expect_error(allfold_accumulate(&one, 1, ALLFOLD_FLOAT64, ALLFOLD_MAX, sums),
                 "allfold_accumulate does not apply ALLFOLD_MAX");
    expect_error(allfold_accumulate(&one, 1, ALLFOLD_FLOAT64, ALLFOLD_SUM, NULL), "null");
    expect_error(allfold_accumulate_dot(&one, NULL, 1, ALLFOLD_FLOAT64, sums), "null");
    expect_error(allfold_totals(sums, -1, totals, comm), "negative");
    allfold_accumulate(&one, 1, ALLFOLD_FLOAT64, ALLFOLD_SUM, sums);
    expect_error(allfold_totals(own != NULL ? sums : NULL, 2, totals, comm), "null");
    expect_error(allfold_totals(sums, own != NULL ? 2 : 1, totals, comm), "");
    expect(totals[0] == 7 && totals[1] == 7, "a total has been written");
    expect(allfold_totals(NULL, 0, NULL, comm) == MPI_SUCCESS, "no totals need buffers");
    expect(allfold_totals(sums, 2, totals, comm) == MPI_SUCCESS && totals[0] == job.ranks &&
               totals[1] == 0,
           "the failed calls have changed the accumulators");
}
