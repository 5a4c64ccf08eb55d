#include "tests/unit/simd_checks.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_same(double a, double b)
{
    return reference_first_difference(FOLD_F64, 1, &a, &b) == 1;
}

/* In up to three parts, from the last. */
static double total_of(struct terms terms, allfold_accumulator *sum)
{
    const size_t size = fold_traits(terms.type)->size;
    struct subtotal subtotal = {sum, fold_total_identity(terms.total)};
    for (size_t cuts = random_below(3); cuts > 0; cuts--) {
        const size_t kept = random_below(terms.count + 1);
        simd_total(&(struct terms){terms.type, terms.total, terms.count - kept,
                                   (const char *)terms.x + kept * size,
                                   (const char *)terms.y + kept * size},
                   &subtotal);
        terms.count = kept;
    }
    simd_total(&terms, &subtotal);
    return terms_are_summed(&terms) ? allfold_accumulator_round(sum) : subtotal.extreme;
}

/* Each result is taken away in turn, until none of the accumulator's bits is left unseen. */
static bool matches(const struct terms terms, uint64_t seed)
{
    static struct reference_total reference;
    allfold_accumulator sum = {0};
    reference_total_start(&reference, terms.total);
    reference_total_add(&reference, terms.type, terms.count, terms.x, terms.y);
    double result = total_of(terms, &sum);
    for (int part = 0;; part++) {
        const double right = reference_total_result(&reference);
        if (!is_same(result, right))
            return failure("%s of %zu %s, seed %zu, part %d: %a and not %a",
                           fold_total_name(terms.total), terms.count, fold_traits(terms.type)->name,
                           (size_t)seed, part, result, right);
        if (right == 0 || !isfinite(right) || !terms_are_summed(&terms))
            return true;
        const double back = -right;
        reference.total = FOLD_TOTAL_SUM;
        reference_total_add(&reference, FOLD_F64, 1, &back, NULL);
        result = total_of((struct terms){FOLD_F64, FOLD_TOTAL_SUM, 1, &back, &back}, &sum);
    }
}

static bool try_terms(enum fold_type type, enum fold_total total, size_t count, char *x, char *y)
{
    const uint64_t seed = random_below(SIZE_MAX);
    reference_fill_terms(type, seed, count, x);
    reference_fill_terms(type, seed + 1, count, y);
    return matches((struct terms){type, total, count, x, total == FOLD_TOTAL_DOT ? y : x}, seed);
}

bool totals_of_every_type_are_exact(void)
{
    for (enum fold_type type = 0; type <= FOLD_E5M2; type++) {
        for (int turn = 0; turn < (type == FOLD_F64 ? 1500 : 100); turn++) {
            const size_t count = random_below(turn % 4 == 0 ? 7000 : 130);
            const size_t bytes = count * fold_traits(type)->size;
            if (!try_terms(type, (enum fold_total)(turn % FOLD_TOTAL_COUNT), count,
                           buffer_in_slot(0, bytes).data, buffer_in_slot(1, bytes).data))
                return false;
        }
    }
    return true;
}

enum { LONG_COUNT = 600000 };

/* Long enough for the bins to move and shrink, and for the table to come and go. */
bool long_sums_are_exact(void)
{
    double *x = malloc(2 * sizeof(double[LONG_COUNT]));
    bool passed = x != NULL;
    for (int turn = 0; passed && turn < 12; turn++)
        passed = try_terms(FOLD_F64, turn % 4 == 0 ? FOLD_TOTAL_DOT : FOLD_TOTAL_SUM,
                           LONG_COUNT - random_below(99), (char *)x, (char *)(x + LONG_COUNT));
    free(x);
    return passed;
}

/* All significands are at their largest and have one sign, so bins, table entries and digits fill
 * as fast as they can. */
bool repeated_terms_carry(void)
{
    static const int exponents[] = {-1074, -1040, -300, -53, 0, 17, 900, 951};
    double *x = malloc(sizeof(double[LONG_COUNT]));
    bool passed = x != NULL;
    for (size_t i = 0; passed && i < LENGTH(exponents); i++) {
        const double value =
            ldexp(i % 2 == 0 ? 0x1.fffffffffffffp52 : -0x1.fffffffffffffp52, exponents[i]);
        for (size_t at = 0; at < LONG_COUNT; at++)
            x[at] = value;
        passed = matches((struct terms){FOLD_F64, FOLD_TOTAL_SUM, LONG_COUNT, x, x}, i);
    }
    free(x);
    return passed;
}

static const struct {
    double terms[5];
    double sum;
} known[] = {{{0}, 0},
             {{-0.0, -0.0, -0.0, -0.0, -0.0}, 0},
             {{1e100, 1, -1e100}, 1},
             {{1, 0x1p-53}, 1},
             {{1, 0x1p-53, 0x1p-1074}, 1 + 0x1p-52},
             {{1 + 0x1p-52, 0x1p-53}, 1 + 0x1p-51},
             {{1 + 0x1p-52, 0x1p-53, -0x1p-1074}, 1 + 0x1p-52},
             {{-1, 0x1p-54, 0x1p-900}, -1 + 0x1p-53},
             {{2, -0x1p-53}, 2},
             {{0x1p-1074, 0x1p-1074, 0x1p-1074}, 0x3p-1074},
             {{DBL_MIN, -0x1p-1074}, DBL_MIN - 0x1p-1074},
             {{2 * DBL_MIN, 0x3p-1074}, 2 * DBL_MIN + 0x4p-1074},
             {{DBL_MAX, DBL_MAX, -0x1p-1074, -DBL_MAX, -DBL_MAX}, -0x1p-1074},
             {{DBL_MAX, 0x1p970, -0x1p-1074}, DBL_MAX},
             {{DBL_MAX, 0x1p970}, INFINITY},
             {{-DBL_MAX, -DBL_MAX, -DBL_MAX}, -INFINITY},
             {{DBL_MAX, DBL_MAX, -INFINITY}, -INFINITY},
             {{INFINITY, INFINITY, 1}, INFINITY},
             {{INFINITY, 1, -INFINITY}, NAN},
             {{INFINITY, -NAN}, NAN}};

bool sums_round_once_in_any_mode_and_raise_no_flag(void)
{
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (size_t i = 0; i < LENGTH(known) * LENGTH(modes); i++) {
        const double *x = known[i / LENGTH(modes)].terms;
        const struct terms terms = {FOLD_F64, FOLD_TOTAL_SUM, LENGTH(known[0].terms), x, x};
        fesetround(modes[i % LENGTH(modes)]);
        feclearexcept(FE_ALL_EXCEPT);
        const double sum = total_of(terms, &(allfold_accumulator){0});
        const int flags = fetestexcept(FE_ALL_EXCEPT);
        fesetround(FE_TONEAREST);
        if (!is_same(sum, known[i / LENGTH(modes)].sum) || flags != 0 || !matches(terms, i))
            return failure("known sum %zu is %a, with flags %x", i / LENGTH(modes), sum, flags);
    }
    return true;
}
