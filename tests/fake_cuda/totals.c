#include "tests/fake_cuda/totals.h"
#include "tests/fake_cuda/call.h"
#include "tests/support/reference.h"

static void *reach(const struct launch *launch, uint64_t address, size_t count, size_t size)
{
    if (count > 0 && address % (size < sizeof(double) ? size : sizeof(double)) != 0)
        die("%s has misaligned data", launch->kernel->name);
    return kernel_reach(launch, address, count * size);
}

static void add(void *context, double value)
{
    int64_t *words = ((allfold_accumulator *)context)->words;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (allfold_exponent_field(bits) == ALLFOLD_NOT_FINITE) {
        words[allfold_word_of(bits)] = 1;
        return;
    }
    const struct allfold_term term = allfold_term_of(bits);
    const int64_t base = INT64_C(1) << ALLFOLD_DIGIT_BITS;
    int word = term.position / ALLFOLD_DIGIT_BITS;
    __int128 carry = (__int128)term.multiple * (INT64_C(1) << term.position % ALLFOLD_DIGIT_BITS);
    for (; carry != 0; carry /= base) {
        carry += words[word];
        words[word++] = (int64_t)(carry % base);
    }
}

static void run_sum(const struct launch *launch)
{
    const struct kernel_sum_args *args = &launch->sum;
    const struct kernel *kernel = launch->kernel;
    const size_t size = fold_traits(kernel->type)->size;
    allfold_accumulator *sum = reach(launch, args->sum, 1, sizeof *sum);
    if (args->scratch < KERNEL_NO_SCRATCH || args->scratch >= KERNEL_GATES)
        die("%s has scratch number %d", kernel->name, args->scratch);
    if (args->scratch != KERNEL_NO_SCRATCH)
        *sum = (allfold_accumulator){0};
    reference_terms(
        kernel->type, kernel->total, args->count, reach(launch, args->x, args->count, size),
        reach(launch, args->y, kernel->total == FOLD_TOTAL_DOT ? args->count : 0, size), add, sum);
}

/* Each block takes a stretch of the elements. */
static void run_extreme(const struct launch *launch)
{
    static struct reference_total so_far; /* under the lock */
    const struct kernel_extreme_args *args = &launch->extreme;
    const size_t size = fold_traits(launch->kernel->type)->size;
    double *extremes = reach(launch, args->extremes, launch->blocks, sizeof(double));
    const char *data = reach(launch, args->data, args->count, size);
    so_far.total = launch->kernel->total;
    for (size_t block = 0, first = 0; block < launch->blocks; block++) {
        const size_t end = args->count * (block + 1) / launch->blocks;
        so_far.plain = args->identity;
        if (end > first)
            reference_total_add(&so_far, launch->kernel->type, end - first, data + first * size,
                                NULL);
        extremes[block] = reference_total_result(&so_far);
        first = end;
    }
}

void totals_run(const struct launch *launch)
{
    (fold_total_op(launch->kernel->total) == FOLD_SUM ? run_sum : run_extreme)(launch);
}

void totals_round(const struct launch *launch)
{
    allfold_accumulator *sums = reach(launch, launch->round.sums, launch->blocks, sizeof *sums);
    double *totals = reach(launch, launch->round.totals, launch->blocks, sizeof *totals);
    for (size_t block = 0; block < launch->blocks; block++) {
        totals[block] = allfold_accumulator_round(&sums[block]);
        sums[block] = (allfold_accumulator){0};
    }
}
