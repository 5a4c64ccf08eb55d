/* Exact sums, in another way than the library's: a counter for each power of 2, and the C library's
 * reading of a hexadecimal number for the rounding. */
#include "tests/support/reference.h"
#include "tests/support/reference_scalar.h"

#include <stdio.h>
#include <stdlib.h>

/* Counter i counts 2^(i + LOWEST). frexp's fractions of denormals reach that low. */
enum { LOWEST = -1128, SIGNIFICANT_BITS = 53 };

static __int128 load_integer(enum fold_type type, const void *at)
{
    const uint64_t bits = scalar_load_integer(type, at);
    return scalar_is_signed(type) ? (__int128)(int64_t)bits : (__int128)bits;
}

static unsigned __int128 size_of(__int128 value)
{
    return (unsigned __int128)(value < 0 ? -value : value);
}

static double integer_product(__int128 a, __int128 b)
{
    const double size = (double)(size_of(a) * size_of(b));
    return (a < 0) != (b < 0) ? -size : size;
}

void reference_terms(enum fold_type type, enum fold_total total, size_t count, const void *x,
                     const void *y, void (*take)(void *context, double term), void *context)
{
    const enum fold_type scalar = fold_traits(type)->scalar;
    const bool multiplies = total == FOLD_TOTAL_SQUARES || total == FOLD_TOTAL_DOT;
    for (size_t at = 0; at < count * fold_traits(type)->size; at += fold_traits(scalar)->size) {
        const char *a = (const char *)x + at;
        const char *b = total == FOLD_TOTAL_DOT ? (const char *)y + at : a;
        if (fold_type_is_floating(scalar)) {
            const double value = scalar_load_double(scalar, a);
            take(context, multiplies ? value * scalar_load_double(scalar, b) : value);
        } else if (multiplies) {
            take(context, integer_product(load_integer(scalar, a), load_integer(scalar, b)));
        } else {
            const __int128 value = load_integer(scalar, a);
            take(context, (double)value);
            if (total == FOLD_TOTAL_SUM)
                take(context, (double)(value - (__int128)(double)value));
        }
    }
}

static void take(void *context, double term)
{
    struct reference_total *so_far = context;
    if (fold_total_op(so_far->total) != FOLD_SUM || !isfinite(term)) {
        const double before = so_far->plain;
        reference_fold(FOLD_F64, fold_total_op(so_far->total), 1, 2,
                       (const void *[]){&before, &term}, &so_far->plain);
        return;
    }
    int exponent = 0;
    const double fraction = frexp(term, &exponent);
    so_far->counters[exponent - SIGNIFICANT_BITS - LOWEST] +=
        (int64_t)ldexp(fraction, SIGNIFICANT_BITS);
}

void reference_total_start(struct reference_total *so_far, enum fold_total total)
{
    *so_far = (struct reference_total){.total = total, .plain = fold_total_identity(total)};
}

void reference_total_add(struct reference_total *so_far, enum fold_type type, size_t count,
                         const void *x, const void *y)
{
    reference_terms(type, so_far->total, count, x, y, take, so_far);
}

/* Hexadecimal digits of the sum times `sign`. False if that is negative. */
static bool spell(const struct reference_total *so_far, int sign, char *digits)
{
    __int128 carry = 0;
    int digit = 0;
    for (int i = 0; i < REFERENCE_COUNTERS; i++) {
        carry += sign * so_far->counters[i];
        const int bit = carry % 2 != 0;
        carry = (carry - bit) / 2;
        digit = (i % 4 == 0 ? 0 : digit) + (bit << i % 4);
        digits[(REFERENCE_COUNTERS - 1 - i) / 4] = "0123456789abcdef"[digit];
    }
    return carry == 0;
}

double reference_total_result(const struct reference_total *so_far)
{
    if (fold_total_op(so_far->total) != FOLD_SUM || so_far->plain != 0)
        return so_far->plain;
    char digits[REFERENCE_COUNTERS / 4 + 1] = "";
    char text[sizeof digits + 16];
    const bool is_negative = !spell(so_far, 1, digits) && spell(so_far, -1, digits);
    snprintf(text, sizeof text, "%s0x%sp%d", is_negative ? "-" : "", digits, LOWEST);
    return strtod(text, NULL);
}

static uint64_t below(uint64_t *seed, uint64_t bound)
{
    return reference_random(seed) % bound;
}

/* Exponents around `centre`, and all bits of the significand random. */
static double random_real(uint64_t *seed, int centre, int spread, int signs)
{
    const double size = ldexp((double)(reference_random(seed) >> 11),
                              centre - SIGNIFICANT_BITS - (int)below(seed, (uint64_t)spread + 1));
    return signs < 0 || (signs == 0 && below(seed, 2) == 0) ? -size : size;
}

static int random_centre(enum fold_type scalar, uint64_t *seed)
{
    const int most = scalar == FOLD_F64                          ? 1024
                     : scalar == FOLD_F32 || scalar == FOLD_BF16 ? 127
                     : scalar == FOLD_E4M3                       ? 8
                                                                 : 15;
    const int choices[] = {0, most, most / 2, 2 - most,
                           (int)below(seed, 2 * (uint64_t)most) - most};
    return choices[below(seed, sizeof choices / sizeof *choices)];
}

/* Only small ones are left, so that no lost bit can hide in the rounding. */
static void cancel(enum fold_type scalar, double small, uint64_t *seed, size_t count,
                   char *elements)
{
    const size_t size = fold_traits(scalar)->size;
    for (size_t i = 0; i < count / 2; i++) {
        const double value = scalar_load_double(scalar, elements + i * size);
        const bool stays = fabs(value) < small && below(seed, 2) == 0;
        scalar_store_double(scalar, stays ? 0 : -value, elements + (count - 1 - i) * size);
    }
}

void reference_fill_terms(enum fold_type type, uint64_t seed, size_t count, void *data)
{
    static const int spreads[] = {0, 3, 30, 60, 100, 150, 200, 600, 2100};
    static const double odd[] = {NAN, INFINITY, -INFINITY};
    const enum fold_type scalar = fold_traits(type)->scalar;
    const size_t size = fold_traits(scalar)->size;
    const bool is_floating = fold_type_is_floating(scalar);
    char *elements = data;
    count = count * fold_traits(type)->size / size;
    const bool cancels = below(&seed, 2) == 0;
    const bool drifts = below(&seed, 3) == 0;
    const bool is_sparse = below(&seed, 4) == 0;
    const int signs = (int)below(&seed, 3) - 1;
    const int spread = spreads[below(&seed, sizeof spreads / sizeof *spreads)];
    int centre = random_centre(scalar, &seed);
    for (size_t i = 0; i < count; i++) {
        if (drifts && below(&seed, 3000) == 0)
            centre = random_centre(scalar, &seed);
        const bool is_zero = is_sparse && (i / 2500 % 2 == 0 || below(&seed, 2) == 0);
        const uint64_t bits = reference_random(&seed) >> spread % 64;
        if (is_floating)
            scalar_store_double(scalar,
                                (is_zero ? 0 : 1) * random_real(&seed, centre, spread, signs),
                                elements + i * size);
        else
            scalar_store_integer(scalar,
                                 is_zero     ? 0
                                 : signs < 0 ? ~bits
                                             : bits,
                                 elements + i * size);
    }
    if (cancels && is_floating)
        cancel(scalar, ldexp(1, centre - spread + 1), &seed, count, elements);
    for (int i = 0; is_floating && count > 0 && i < 2 && below(&seed, 8 >> 2 * i) == 0; i++)
        scalar_store_double(scalar, odd[below(&seed, 3)], elements + below(&seed, count) * size);
}
