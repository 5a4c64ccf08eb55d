#include "tests/support/reference.h"
#include "tests/support/reference_scalar.h"

#define DEFINE_SCALED(real)                                                                      \
    static real sum_##real(enum fold_type type, size_t offset, const void *const *source,        \
                           const double *weights, int first, int end)                            \
    {                                                                                            \
        if (end - first > 1) {                                                                   \
            const int split = first + reference_split(end - first);                              \
            return sum_##real(type, offset, source, weights, first, split) +                     \
                   sum_##real(type, offset, source, weights, split, end);                        \
        }                                                                                        \
        /* Volatile, so that no compiler fuses it into the sum. */                               \
        volatile real term = scalar_load_##real(type, (const char *)source[first] + offset) *    \
                             (weights != NULL ? (real)weights[first] : 1);                       \
        return term;                                                                             \
    }                                                                                            \
                                                                                                 \
    static void scaled_##real(enum fold_type type, size_t offset, int sources,                   \
                              const void *const *source, const double *weights, int divisor,     \
                              char *result)                                                      \
    {                                                                                            \
        const real sum = sum_##real(type, offset, source, weights, 0, sources);                  \
        scalar_store_##real(type, weights != NULL ? sum : sum / (real)divisor, result + offset); \
    }
DEFINE_SCALED(float)
DEFINE_SCALED(double)

void reference_scaled(enum fold_type type, size_t count, int sources, const void *const *source,
                      const double *weights, int divisor, void *result)
{
    enum fold_type scalar = fold_traits(type)->scalar;
    size_t bytes = count * fold_traits(type)->size;
    for (size_t offset = 0; offset < bytes; offset += fold_traits(scalar)->size)
        (scalar == FOLD_F64 ? scaled_double : scaled_float)(scalar, offset, sources, source,
                                                            weights, divisor, result);
}

static double load(enum fold_type type, const void *at)
{
    if (fold_type_is_floating(type))
        return scalar_load_double(type, at);
    uint64_t bits = scalar_load_integer(type, at);
    return scalar_is_signed(type) ? (double)(int64_t)bits : (double)bits;
}

double reference_total(enum fold_type type, enum fold_total total, size_t count, const void *data,
                       double so_far)
{
    enum fold_type scalar = fold_traits(type)->scalar;
    size_t bytes = count * fold_traits(type)->size;
    for (size_t offset = 0; offset < bytes; offset += fold_traits(scalar)->size) {
        double value = load(scalar, (const char *)data + offset);
        double term = total == FOLD_TOTAL_SQUARES ? value * value : value;
        const double before = so_far;
        reference_fold(FOLD_F64, fold_total_op(total), 1, 2, (const void *[]){&before, &term},
                       &so_far);
    }
    return so_far;
}
