/* Folds and comparisons. They expect the default floating-point mode. */
#include "tests/support/reference.h"
#include "tests/support/reference_scalar.h"

#include <stdlib.h>

struct inputs {
    enum fold_type scalar;
    enum fold_op op;
    int sources;
    const void *const *source;
};

static const char *input(const struct inputs *in, int source, size_t offset)
{
    return (const char *)in->source[source] + offset;
}

int reference_split(int sources)
{
    int power = 1;
    while (power * 8 < sources)
        power *= 8;
    return (sources - 1) / power * power;
}

static size_t index_offset(enum fold_type type)
{
    return fold_traits(type)->size / 2;
}

static bool integer_less(enum fold_type type, uint128 a, uint128 b)
{
    return scalar_is_signed(type) ? (int128)a < (int128)b : a < b;
}

static uint128 combine_integers(enum fold_type type, enum fold_op op, uint128 a, uint128 b)
{
    switch (op) {
    case FOLD_SUM:
        return a + b;
    case FOLD_PROD:
        return a * b;
    case FOLD_MIN:
        return integer_less(type, b, a) ? b : a;
    case FOLD_MAX:
        return integer_less(type, a, b) ? b : a;
    case FOLD_LAND:
        return a != 0 && b != 0;
    case FOLD_LOR:
        return a != 0 || b != 0;
    case FOLD_LXOR:
        return (a != 0) != (b != 0);
    case FOLD_BAND:
        return a & b;
    case FOLD_BOR:
        return a | b;
    case FOLD_BXOR:
        return a ^ b;
    default:
        abort();
    }
}

static void fold_integer(const struct inputs *in, size_t offset, char *out)
{
    uint128 result = scalar_load_wide(in->scalar, input(in, 0, offset));
    for (int s = 1; s < in->sources; s++)
        result = combine_integers(in->scalar, in->op, result,
                                  scalar_load_wide(in->scalar, input(in, s, offset)));
    scalar_store_wide(in->scalar, result, out);
}

/* Defines fold_NAME and fold_complex_NAME, whose arithmetic is that of `real`. */
#define DEFINE_FOLDS(name, real)                                                                 \
    static real combine_##name(enum fold_op op, real a, real b)                                  \
    {                                                                                            \
        if (op == FOLD_SUM)                                                                      \
            return a + b;                                                                        \
        if (op == FOLD_PROD)                                                                     \
            return a * b;                                                                        \
        if (isnan(a) || isnan(b))                                                                \
            return NAN;                                                                          \
        bool a_is_lower = a == b ? signbit(a) != 0 : a < b;                                      \
        return a_is_lower == (op == FOLD_MIN) ? a : b;                                           \
    }                                                                                            \
                                                                                                 \
    static real range_##name(const struct inputs *in, size_t offset, int first, int end)         \
    {                                                                                            \
        if (end - first == 1)                                                                    \
            return scalar_load_##name(in->scalar, input(in, first, offset));                     \
        const int split = first + reference_split(end - first);                                  \
        return combine_##name(in->op, range_##name(in, offset, first, split),                    \
                              range_##name(in, offset, split, end));                             \
    }                                                                                            \
                                                                                                 \
    static void fold_##name(const struct inputs *in, size_t offset, char *out)                   \
    {                                                                                            \
        scalar_store_##name(in->scalar, range_##name(in, offset, 0, in->sources), out);          \
    }                                                                                            \
                                                                                                 \
    static void complex_range_##name(const struct inputs *in, size_t offset, int first, int end, \
                                     real parts[2])                                              \
    {                                                                                            \
        if (end - first == 1) {                                                                  \
            parts[0] = range_##name(in, offset, first, end);                                     \
            parts[1] = range_##name(in, offset + fold_traits(in->scalar)->size, first, end);     \
            return;                                                                              \
        }                                                                                        \
        const int split = first + reference_split(end - first);                                  \
        real right[2];                                                                           \
        complex_range_##name(in, offset, first, split, parts);                                   \
        complex_range_##name(in, offset, split, end, right);                                     \
        const real a = parts[0], b = parts[1], c = right[0], d = right[1];                       \
        /* Volatile, so that no compiler fuses them into the sums. */                            \
        volatile real ac = a * c, bd = b * d, ad = a * d, bc = b * c;                            \
        parts[0] = in->op == FOLD_SUM ? a + c : ac - bd;                                         \
        parts[1] = in->op == FOLD_SUM ? b + d : ad + bc;                                         \
    }                                                                                            \
                                                                                                 \
    static void fold_complex_##name(const struct inputs *in, size_t offset, char *out)           \
    {                                                                                            \
        real parts[2];                                                                           \
        complex_range_##name(in, offset, 0, in->sources, parts);                                 \
        scalar_store_##name(in->scalar, parts[0], out);                                          \
        scalar_store_##name(in->scalar, parts[1], out + fold_traits(in->scalar)->size);          \
    }
DEFINE_FOLDS(float, float)
DEFINE_FOLDS(double, double)
DEFINE_FOLDS(long_double, long double)
DEFINE_FOLDS(quad, binary128)

/* Negative if the value at `a` beats the one at `b`, positive if it loses, else 0. */
static int rank_values(const struct inputs *in, const char *a, const char *b)
{
    int order;
    if (fold_type_is_floating(in->scalar)) {
        long double x = scalar_load_long_double(in->scalar, a);
        long double y = scalar_load_long_double(in->scalar, b);
        if (isnan(x) || isnan(y))
            return (isnan(y) != 0) - (isnan(x) != 0);
        order = (x > y) - (x < y);
    } else {
        int64_t x = (int64_t)scalar_load_integer(in->scalar, a);
        int64_t y = (int64_t)scalar_load_integer(in->scalar, b);
        order = (x > y) - (x < y);
    }
    return in->op == FOLD_MINLOC ? order : -order;
}

static void fold_pair(enum fold_type type, const struct inputs *in, size_t offset, char *out)
{
    const char *best = input(in, 0, offset);
    for (int s = 1; s < in->sources; s++) {
        const char *next = input(in, s, offset);
        int order = rank_values(in, next, best);
        if (order < 0 || (order == 0 && pair_load_index(type, next) < pair_load_index(type, best)))
            best = next;
    }
    size_t size = fold_traits(in->scalar)->size;
    size_t used = in->sources == 1 ? size : scalar_used_bytes(in->scalar);
    memmove(out, best, used);
    memset(out + used, 0, size - used);
    memmove(out + index_offset(type), best + index_offset(type),
            fold_traits(fold_index_type(type))->size);
}

typedef void element_fold(const struct inputs *in, size_t offset, char *out);

static element_fold *fold_of(const struct fold_type_traits *traits)
{
    bool is_complex = traits->family == FOLD_FAMILY_COMPLEX;
    if (traits->family == FOLD_FAMILY_INTEGER)
        return fold_integer;
    if (traits->scalar == FOLD_LONG_DOUBLE)
        return is_complex ? fold_complex_long_double : fold_long_double;
    if (traits->scalar == FOLD_F128)
        return is_complex ? fold_complex_quad : fold_quad;
    if (traits->scalar == FOLD_F64)
        return is_complex ? fold_complex_double : fold_double;
    return is_complex ? fold_complex_float : fold_float;
}

void reference_fold(enum fold_type type, enum fold_op op, size_t count, int sources,
                    const void *const *source, void *result)
{
    const struct fold_type_traits *traits = fold_traits(type);
    struct inputs in = {traits->scalar, op, sources, source};
    size_t bytes = count * traits->size;
    if (traits->family == FOLD_FAMILY_PAIR) {
        for (size_t offset = 0; offset < bytes; offset += traits->size)
            fold_pair(type, &in, offset, (char *)result + offset);
    } else if (sources > 1) {
        element_fold *fold = fold_of(traits);
        for (size_t offset = 0; offset < bytes; offset += traits->size)
            fold(&in, offset, (char *)result + offset);
    } else if (count > 0) {
        memmove(result, source[0], bytes);
    }
}

static bool scalar_is_bad(enum fold_type scalar, enum fold_check check, const void *at)
{
    if (check == FOLD_CHECK_OFF || !fold_type_is_floating(scalar))
        return false;
    /* The largest binary128 would round to infinity. */
    long double value = scalar == FOLD_F128 ? (long double)(scalar_load_quad(scalar, at) / 2)
                                            : scalar_load_long_double(scalar, at);
    return isnan(value) || (check == FOLD_CHECK_FINITE && isinf(value));
}

bool reference_is_bad(enum fold_type type, enum fold_check check, const void *element)
{
    const struct fold_type_traits *traits = fold_traits(type);
    return scalar_is_bad(traits->scalar, check, element) ||
           (traits->family == FOLD_FAMILY_COMPLEX &&
            scalar_is_bad(traits->scalar, check, (const char *)element + traits->size / 2));
}

static bool same_scalar(enum fold_type scalar, const char *a, const char *b)
{
    return memcmp(a, b, scalar_used_bytes(scalar)) == 0 ||
           (scalar_is_bad(scalar, FOLD_CHECK_NAN, a) && scalar_is_bad(scalar, FOLD_CHECK_NAN, b));
}

static bool same_element(enum fold_type type, const char *a, const char *b)
{
    const struct fold_type_traits *traits = fold_traits(type);
    if (!same_scalar(traits->scalar, a, b))
        return false;
    if (traits->family == FOLD_FAMILY_COMPLEX)
        return same_scalar(traits->scalar, a + traits->size / 2, b + traits->size / 2);
    return traits->family != FOLD_FAMILY_PAIR ||
           memcmp(a + index_offset(type), b + index_offset(type),
                  fold_traits(fold_index_type(type))->size) == 0;
}

size_t reference_first_difference(enum fold_type type, size_t count, const void *expected,
                                  const void *actual)
{
    if (count == 0 || memcmp(expected, actual, fold_span(type, count)) == 0)
        return count;
    size_t size = fold_traits(type)->size;
    for (size_t i = 0; i < count; i++)
        if (!same_element(type, (const char *)expected + i * size, (const char *)actual + i * size))
            return i;
    return count;
}
