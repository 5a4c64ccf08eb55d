/* The layouts of the floating formats. Without its sign, a number's code grows with its magnitude;
 * infinity and then the NaNs follow the largest number. */
#ifndef ALLFOLD_SIMD_FORMAT_H
#define ALLFOLD_SIMD_FORMAT_H

#include "src/simd/kernels.h"

#include <float.h>

#define SIMD_X87 (LDBL_MANT_DIG == 64)
#define SIMD_X87_BYTES 10

struct simd_format {
    int exponent_bits;
    int fraction_bits;
    bool has_infinity;
};

SIMD_INLINE struct simd_format simd_format_of(enum fold_type scalar)
{
    switch (scalar) {
    case FOLD_E4M3:
        return (struct simd_format){4, 3, false};
    case FOLD_E5M2:
        return (struct simd_format){5, 2, true};
    case FOLD_F16:
        return (struct simd_format){5, 10, true};
    case FOLD_BF16:
        return (struct simd_format){8, 7, true};
    case FOLD_F32:
        return (struct simd_format){8, 23, true};
#if LDBL_MAX_EXP > DBL_MAX_EXP
    case FOLD_LONG_DOUBLE:
#endif
    case FOLD_F128: /* cut to 64 bits by the scan */
        return (struct simd_format){15, 48, true};
    default:
        return (struct simd_format){11, 52, true};
    }
}

SIMD_INLINE int simd_format_bias(struct simd_format format)
{
    return (1 << (format.exponent_bits - 1)) - 1;
}

SIMD_INLINE int simd_format_magnitude_bits(struct simd_format format)
{
    return format.exponent_bits + format.fraction_bits;
}

/* All bits but the sign. */
SIMD_INLINE uint64_t simd_format_magnitude(struct simd_format format)
{
    return (UINT64_C(1) << simd_format_magnitude_bits(format)) - 1;
}

/* The code of the largest finite number. */
SIMD_INLINE uint64_t simd_format_largest(struct simd_format format)
{
    return simd_format_magnitude(format) -
           (format.has_infinity ? UINT64_C(1) << format.fraction_bits : 1);
}

#endif
