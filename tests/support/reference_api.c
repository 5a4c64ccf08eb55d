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
