/* An exact sum of doubles, as one long integer. Valid as C and as CUDA C++, and needs no other
 * header of MPI, CUDA or Allfold. Nothing here depends on the floating-point mode. */
#ifndef ALLFOLD_DEVICE_ACCUMULATOR_H
#define ALLFOLD_DEVICE_ACCUMULATOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* allfold.h has the same. All zeros is the empty sum. */
#ifndef ALLFOLD_ACCUMULATOR_WORDS
#define ALLFOLD_ACCUMULATOR_WORDS 72
typedef struct allfold_accumulator {
    int64_t words[ALLFOLD_ACCUMULATOR_WORDS];
} allfold_accumulator;
#endif

#ifdef __CUDACC__
#define ALLFOLD_INLINE static inline __host__ __device__
#else
#define ALLFOLD_INLINE static inline
#endif

/* A program may call allfold_accumulator_round; the rest of this file is Allfold's.
 *
 * Word k is a signed digit that counts 2^(32 k - 1074), so 2^63 doubles of any size fit. Between
 * calls a digit has at most RESTING_BITS and a sign, so the accumulators of millions of ranks add
 * up word by word. Three more words are above 0 once such a value has come. */
enum {
    ALLFOLD_DIGIT_BITS = 32,
    ALLFOLD_RESTING_BITS = 40,
    ALLFOLD_DIGITS = 68,
    ALLFOLD_WORD_NAN = ALLFOLD_DIGITS,
    ALLFOLD_WORD_PLUS_INFINITY,
    ALLFOLD_WORD_MINUS_INFINITY
};

/* Of a double. */
enum { ALLFOLD_FRACTION_BITS = 52, ALLFOLD_NOT_FINITE = 2047 };

/* `multiple` times 2^(position - 1074). */
struct allfold_term {
    int64_t multiple;
    int position;
};

ALLFOLD_INLINE int allfold_exponent_field(uint64_t bits)
{
    return (int)(bits >> ALLFOLD_FRACTION_BITS) & ALLFOLD_NOT_FINITE;
}

ALLFOLD_INLINE int64_t allfold_fraction(uint64_t bits)
{
    return (int64_t)(bits & ((UINT64_C(1) << ALLFOLD_FRACTION_BITS) - 1));
}

/* For the bits of a finite double. */
ALLFOLD_INLINE struct allfold_term allfold_term_of(uint64_t bits)
{
    const int field = allfold_exponent_field(bits);
    const int is_normal = field != 0;
    const int64_t size = allfold_fraction(bits) | (int64_t)is_normal << ALLFOLD_FRACTION_BITS;
    const struct allfold_term term = {bits >> 63 ? -size : size, field - is_normal};
    return term;
}

/* For those of any other. */
ALLFOLD_INLINE int allfold_word_of(uint64_t bits)
{
    return allfold_fraction(bits) != 0 ? ALLFOLD_WORD_NAN
           : bits >> 63                ? ALLFOLD_WORD_MINUS_INFINITY
                                       : ALLFOLD_WORD_PLUS_INFINITY;
}

/* What a term adds to its lowest digit, and to the rest in units of the next. */
ALLFOLD_INLINE int64_t allfold_term_low(struct allfold_term term)
{
    return (uint32_t)term.multiple << (unsigned)term.position % ALLFOLD_DIGIT_BITS;
}

ALLFOLD_INLINE int64_t allfold_term_high(struct allfold_term term)
{
    return term.multiple >> (ALLFOLD_DIGIT_BITS - (unsigned)term.position % ALLFOLD_DIGIT_BITS);
}

/* The bits of the double nearest to three digits, of which the first is word `top`'s and not 0. */
ALLFOLD_INLINE uint64_t allfold_round_digits(uint64_t upper, uint32_t lower, bool has_more, int top)
{
    const uint64_t infinity = (uint64_t)ALLFOLD_NOT_FINITE << ALLFOLD_FRACTION_BITS;
    const int dropped = 63 - ALLFOLD_FRACTION_BITS;
#ifdef __CUDA_ARCH__
    const int zeros = __clzll((long long)upper);
#else
    const int zeros = __builtin_clzll(upper);
#endif
    const uint64_t leading = upper << zeros | (uint64_t)lower << zeros >> ALLFOLD_DIGIT_BITS;
    const int position = ALLFOLD_DIGIT_BITS * (top + 1) - 1 - zeros - ALLFOLD_FRACTION_BITS;
    if (position <= 0)
        return leading >> (dropped - position);
    if (position >= ALLFOLD_NOT_FINITE - 1)
        return infinity;
    const uint64_t kept = leading >> dropped;
    const bool is_half = leading >> (dropped - 1) & 1;
    has_more = has_more || leading << (65 - dropped) != 0 || lower << zeros != 0;
    /* The leading bit raises the exponent field by one, and so may the rounding. */
    return ((uint64_t)position << ALLFOLD_FRACTION_BITS) + kept +
           (is_half && (has_more || kept % 2 != 0));
}

/* The same for all digits. */
ALLFOLD_INLINE uint64_t allfold_round_finite(const int64_t *words)
{
    int first = 0;
    int end = ALLFOLD_DIGITS;
    while (end > 0 && (words[end - 1] | words[end - 2] | words[end - 3] | words[end - 4]) == 0)
        end -= 4;
    while (first < end &&
           (words[first] | words[first + 1] | words[first + 2] | words[first + 3]) == 0)
        first += 4;
    int64_t carry = 0;
    for (int k = first; k < end; k++)
        carry = (carry + words[k]) >> ALLFOLD_DIGIT_BITS;
    const bool is_negative = carry < 0;

    /* The magnitude's last three digits go by, and are kept whenever the first is not 0. */
    uint64_t upper = 0, kept_upper = 0;
    uint32_t lower = 0, kept_lower = 0;
    bool has_more = false, kept_more = false;
    int top = 0;
    carry = 0;
    for (int k = first; k < end || carry != 0; k++) {
        carry += k >= end ? 0 : is_negative ? -words[k] : words[k];
        has_more = has_more || lower != 0;
        lower = (uint32_t)upper;
        upper = (uint64_t)carry << ALLFOLD_DIGIT_BITS | upper >> ALLFOLD_DIGIT_BITS;
        if ((uint32_t)carry != 0) {
            kept_upper = upper;
            kept_lower = lower;
            kept_more = has_more;
            top = k;
        }
        carry >>= ALLFOLD_DIGIT_BITS;
    }
    return kept_upper == 0 ? 0
                           : (uint64_t)is_negative << 63 |
                                 allfold_round_digits(kept_upper, kept_lower, kept_more, top);
}

/* The nearest double, with ties to even. A sum of 0 is +0. */
ALLFOLD_INLINE double allfold_accumulator_round(const allfold_accumulator *sum)
{
    const bool rises = sum->words[ALLFOLD_WORD_PLUS_INFINITY] != 0;
    const bool falls = sum->words[ALLFOLD_WORD_MINUS_INFINITY] != 0;
    uint64_t bits = (uint64_t)ALLFOLD_NOT_FINITE << ALLFOLD_FRACTION_BITS;
    if (sum->words[ALLFOLD_WORD_NAN] != 0 || (rises && falls))
        bits |= UINT64_C(1) << (ALLFOLD_FRACTION_BITS - 1);
    else if (rises || falls)
        bits |= (uint64_t)falls << 63;
    else
        bits = allfold_round_finite(sum->words);
    double value;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

#endif
