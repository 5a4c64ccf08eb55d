#include "tests/mpi/exact.h"

#include "tests/support/reference_scalar.h"

/* The product of so many factors still fits a float's 24 bits. Further ranks pass 1. */
enum { MOST_FACTORS = 10 };

static long double with_any_sign(long double value, uint64_t *seed)
{
    return reference_random(seed) % 2 == 0 ? value : -value;
}

static long double least_of(enum fold_type scalar)
{
    if (scalar == FOLD_LONG_DOUBLE || scalar == FOLD_F128)
        return LDBL_TRUE_MIN;
    return scalar == FOLD_F64 ? DBL_TRUE_MIN : FLT_TRUE_MIN;
}

/* A whole number; among special values, every fourth element counts in denormals instead. */
static long double term(const struct trial *trial, size_t index, uint64_t *seed)
{
    long double value = reference_random(seed) % ((1U << 24) / (unsigned)trial->ranks);
    if (fold_type_is_narrow(trial->type->fold)) /* sums then round, unless they stay float32 */
        value = fmodl(value, 2048);
    if (trial->values == REFERENCE_SPECIAL && index % 4 == 2)
        value *= least_of(fold_traits(trial->type->fold)->scalar);
    return value;
}

static long double real(const struct trial *trial, int rank, size_t index, uint64_t *seed)
{
    static const long double specials[] = {0, 0, 0, 0, 0, 1, INFINITY, NAN};
    static const long double factors[] = {1, 2, 0.25, 3, 0.75, 5, 0.625};
    if (trial->values == REFERENCE_SPECIAL && index % 4 == 1)
        return specials[reference_random(seed) % LENGTH(specials)];
    if (trial->op == FOLD_SUM)
        return term(trial, index, seed);
    return rank < MOST_FACTORS ? factors[reference_random(seed) % LENGTH(factors)] : 1;
}

/* The sign of a zero part would show the order. No product of these Gaussian primes has one. */
static void complex_factor(int rank, uint64_t *seed, long double parts[2])
{
    static const int primes[][2] = {{2, 1}, {-1, 2}, {3, 2}, {-2, 3}};
    const int *prime = primes[reference_random(seed) % LENGTH(primes)];
    long double scale = with_any_sign(reference_random(seed) % 2 == 0 ? 1 : 0.25, seed);
    parts[0] = rank < MOST_FACTORS ? scale * prime[0] : 1;
    parts[1] = rank < MOST_FACTORS ? scale * prime[1] : 0;
}

static void fill_numbers(const struct trial *trial, int rank, uint64_t seed, size_t count,
                         void *data)
{
    const struct fold_type_traits *traits = fold_traits(trial->type->fold);
    bool is_complex = traits->family == FOLD_FAMILY_COMPLEX;
    for (size_t i = 0; i < count; i++) {
        long double parts[2];
        for (size_t part = 0; part < LENGTH(parts); part++)
            parts[part] = with_any_sign(real(trial, rank, i, &seed), &seed);
        if (is_complex && trial->op == FOLD_PROD)
            complex_factor(rank, &seed, parts);
        char *element = (char *)data + i * traits->size;
        scalar_store_long_double(traits->scalar, parts[0], element);
        if (is_complex)
            scalar_store_long_double(traits->scalar, parts[1], element + traits->size / 2);
    }
}

/* Of zeros with different signs and the same index, the first wins. So no two ranks share one. */
static void fill_pairs(const struct trial *trial, int rank, uint64_t seed, size_t count, void *data)
{
    size_t size = fold_traits(trial->type->fold)->size;
    reference_fill(trial->type->fold, trial->op, trial->values, seed, count, data);
    for (size_t i = 0; i < count; i++) {
        char *pair = (char *)data + i * size;
        int32_t high_bits = (int32_t)scalar_load_integer(FOLD_I32, pair + size / 2) & ~63;
        if (fold_index_type(trial->type->fold) != FOLD_I32)
            high_bits %= 1 << 20; /* which a float holds exactly */
        pair_store_index(trial->type->fold, high_bits | (int32_t)(((size_t)rank + i) % 64), pair);
    }
}

void exact_fill(const struct trial *trial, int rank, uint64_t seed, size_t count, void *data)
{
    if (fold_traits(trial->type->fold)->family == FOLD_FAMILY_PAIR)
        fill_pairs(trial, rank, seed, count, data);
    else
        fill_numbers(trial, rank, seed, count, data);
}
