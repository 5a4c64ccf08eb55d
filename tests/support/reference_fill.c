/* Seeded inputs. */
#include "tests/support/reference.h"
#include "tests/support/reference_scalar.h"

/* SplitMix64. */
uint64_t reference_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* Plain random bits would soon drive products and the logical and bitwise folds to a constant. */
static uint128 ordinary_integer(enum fold_type type, enum fold_op op, uint64_t *state)
{
    uint128 bits = reference_random(state);
    if (type == FOLD_I128)
        bits |= (uint128)reference_random(state) << 64;
    uint128 one_bit = (uint128)1 << ((bits >> 8) & (8 * fold_traits(type)->size - 1));
    switch (op) {
    case FOLD_PROD:
        return bits | 1;
    case FOLD_LAND:
        return bits % 8 == 0 ? 0 : one_bit;
    case FOLD_LOR:
        return bits % 8 == 0 ? one_bit : 0;
    case FOLD_LXOR:
        return bits % 2 == 0 ? one_bit : 0;
    case FOLD_BAND:
        return ~one_bit;
    case FOLD_BOR:
        return one_bit;
    default:
        return bits;
    }
}

static uint128 special_integer(enum fold_type type, uint64_t *state)
{
    uint128 top = (uint128)1 << (8 * fold_traits(type)->size - 1);
    const uint128 values[] = {0, 1, 2, ~(uint128)0, top, top - 1, top + 1, top / 2};
    return values[reference_random(state) % (sizeof values / sizeof *values)];
}

/* Full fractions at mixed scales, below 8 so that dozens of them fit the narrowest format. Factors
 * lie near 1. */
static void store_ordinary_real(enum fold_type type, enum fold_op op, uint64_t *state, void *at)
{
    static const double scales[] = {4, -4, 1, -1, 0.25, -0.25, 0x1p-6, -0x1p-6};
    uint64_t bits = reference_random(state);
    double fraction = (double)(int64_t)(bits >> 12) * 0x1p-52;
    double value = op == FOLD_PROD ? (0.75 + fraction / 2) * scales[2 + bits % 2]
                                   : (1 + fraction) * scales[bits % 8];
    if (type == FOLD_LONG_DOUBLE)
        scalar_store_long_double(type, value * (1 + 0x1p-55L), at);
    else if (type == FOLD_F128)
        scalar_store_quad(type, value * (1 + (binary128)0x1p-55 + 0x1p-100), at);
    else
        scalar_store_double(type, value, at);
}

struct limits {
    binary128 largest, least_normal, least;
};

static struct limits limits_of(enum fold_type type)
{
    if (type == FOLD_LONG_DOUBLE)
        return (struct limits){LDBL_MAX, LDBL_MIN, LDBL_TRUE_MIN};
    if (type == FOLD_F128)
        return (struct limits){(2 - (binary128)0x1p-112) * 0x1p16383L, 0x1p-16382L,
                               (binary128)0x1p-16382L * 0x1p-112};
    if (type == FOLD_F64)
        return (struct limits){DBL_MAX, DBL_MIN, DBL_TRUE_MIN};
    if (type == FOLD_F32)
        return (struct limits){FLT_MAX, FLT_MIN, FLT_TRUE_MIN};
    struct narrow_format format = narrow_format(type);
    return (struct limits){narrow_decode(format, format.largest),
                           narrow_decode(format, 1U << format.fraction_bits),
                           narrow_decode(format, 1)};
}

static void store_special_real(enum fold_type type, uint64_t *state, void *at)
{
    struct limits limits = limits_of(type);
    const binary128 values[] = {0,
                                0,
                                0,
                                1,
                                1,
                                0.5,
                                limits.least,
                                3 * limits.least,
                                limits.least_normal,
                                limits.largest,
                                INFINITY,
                                NAN};
    uint64_t bits = reference_random(state);
    binary128 value = values[(bits >> 1) % (sizeof values / sizeof *values)];
    scalar_store_quad(type, bits % 2 == 0 ? value : -value, at);
}

static void store_number(enum fold_type type, enum fold_op op, bool special, uint64_t *state,
                         void *at)
{
    if (!fold_type_is_floating(type))
        scalar_store_wide(
            type, special ? special_integer(type, state) : ordinary_integer(type, op, state), at);
    else if (special)
        store_special_real(type, state, at);
    else
        store_ordinary_real(type, op, state, at);
}

/* Half of the values come from a small set, so that indices have ties to break. */
static void store_pair(enum fold_type type, bool special, uint64_t *state, char *at)
{
    const struct fold_type_traits *traits = fold_traits(type);
    uint64_t bits = reference_random(state);
    uint64_t tie = (bits >> 8) % 3;
    store_number(traits->scalar, FOLD_MINLOC, special, special || bits % 2 == 0 ? state : &tie, at);
    if (special)
        store_number(fold_index_type(type), FOLD_MINLOC, true, state, at + traits->size / 2);
    else
        pair_store_index(type, (int32_t)((bits >> 16) % 1000), at);
}

void reference_fill(enum fold_type type, enum fold_op op, enum reference_values values,
                    uint64_t seed, size_t count, void *data)
{
    const struct fold_type_traits *traits = fold_traits(type);
    uint64_t state = reference_random(&seed);
    for (size_t i = 0; i < count; i++) {
        char *at = (char *)data + i * traits->size;
        /* Every fourth element is special under all seeds, so that special values meet. */
        bool special =
            values == REFERENCE_SPECIAL && (i % 4 == 1 || reference_random(&state) % 4 == 0);
        if (traits->family == FOLD_FAMILY_PAIR) {
            store_pair(type, special, &state, at);
            continue;
        }
        store_number(traits->scalar, op, special, &state, at);
        if (traits->family == FOLD_FAMILY_COMPLEX)
            store_number(traits->scalar, op, special, &state, at + traits->size / 2);
    }
}
