/* The operators on vectors. */
#ifndef ALLFOLD_SIMD_OPERATORS_H
#define ALLFOLD_SIMD_OPERATORS_H

#include "src/simd/lanes.h"

/* A shuffle's indices: `pick` gives the two for the complex number whose real part is in lane i. */
#define NUMBERS_1(pick, i) pick(i)
#define NUMBERS_2(pick, i) NUMBERS_1(pick, i), NUMBERS_1(pick, (i) + 2)
#define NUMBERS_4(pick, i) NUMBERS_2(pick, i), NUMBERS_2(pick, (i) + 4)
#define NUMBERS_8(pick, i) NUMBERS_4(pick, i), NUMBERS_4(pick, (i) + 8)
#if SIMD_VECTOR_BYTES == 64
#define NUMBERS_OF_U32 NUMBERS_8
#define NUMBERS_OF_U64 NUMBERS_4
#elif SIMD_VECTOR_BYTES == 32
#define NUMBERS_OF_U32 NUMBERS_4
#define NUMBERS_OF_U64 NUMBERS_2
#else
#define NUMBERS_OF_U32 NUMBERS_2
#define NUMBERS_OF_U64 NUMBERS_1
#endif

#ifdef __clang__
#define SHUFFLE(lane, v, pick) \
    __builtin_shufflevector((lanes_##lane)(v), (lanes_##lane)(v), NUMBERS_OF_##lane(pick, 0))
#else
#define SHUFFLE(lane, v, pick) \
    __builtin_shuffle((lanes_##lane)(v), (lanes_##lane){NUMBERS_OF_##lane(pick, 0)})
#endif
#define SHUFFLE_PARTS(lane, v, pick) \
    ((lane) == FOLD_F32 ? (vector)SHUFFLE(U32, v, pick) : (vector)SHUFFLE(U64, v, pick))

#define REAL_TWICE(i) (i), (i)
#define IMAGINARY_TWICE(i) (i) + 1, (i) + 1
#define SWAPPED(i) (i) + 1, (i)
#define REAL_SIGN_32(i) UINT32_C(1) << 31, 0
#define REAL_SIGN_64(i) UINT64_C(1) << 63, 0

/* (a, b)(c, d) = (ac, ad) + (-bd, bc) */
SIMD_INLINE vector multiply_complex(enum fold_type lane, vector x, vector y)
{
    vector real_signs = lane == FOLD_F32 ? (vector)(lanes_U32){NUMBERS_OF_U32(REAL_SIGN_32, 0)}
                                         : (vector){NUMBERS_OF_U64(REAL_SIGN_64, 0)};
    vector by_real = vector_multiply(lane, SHUFFLE_PARTS(lane, x, REAL_TWICE), y);
    vector by_imaginary = vector_multiply(lane, SHUFFLE_PARTS(lane, x, IMAGINARY_TWICE),
                                          SHUFFLE_PARTS(lane, y, SWAPPED));
    return vector_add(lane, by_real, by_imaginary ^ real_signs);
}

/* Where neither is less, the bits of both are merged: a NaN stays one, and -0 wins over +0. */
SIMD_INLINE vector minimum(enum fold_type lane, vector a, vector b)
{
    if (!fold_type_is_floating(lane))
        return vector_select(vector_less(lane, b, a), b, a);
    return (a & ~vector_less(lane, b, a)) | (b & ~vector_less(lane, a, b));
}

/* Likewise, but the result is negative only if both are. */
SIMD_INLINE vector maximum(enum fold_type lane, vector a, vector b)
{
    if (!fold_type_is_floating(lane))
        return vector_select(vector_less(lane, a, b), b, a);
    vector signs = vector_repeat(lane, UINT64_C(1) << (8 * fold_traits(lane)->size - 1));
    return ((a & ~vector_less(lane, a, b)) | (b & ~vector_less(lane, b, a))) & ~((a ^ b) & signs);
}

SIMD_INLINE vector is_false(enum fold_type lane, vector a)
{
    return vector_equal(lane, a, (vector){0});
}

/* The type that the arithmetic is done in. Integers are unsigned, and so wrap, unless compared. */
SIMD_INLINE enum fold_type lane_of(enum fold_type type, enum fold_op op)
{
    const struct fold_type_traits *traits = fold_traits(type);
    if (traits->family == FOLD_FAMILY_NARROW)
        return FOLD_F32;
    if (traits->family != FOLD_FAMILY_INTEGER || op == FOLD_MIN || op == FOLD_MAX)
        return traits->scalar;
    switch (traits->size) {
    case 1:
        return FOLD_U8;
    case 2:
        return FOLD_U16;
    case 4:
        return FOLD_U32;
    default:
        return FOLD_U64;
    }
}

SIMD_INLINE vector vector_combine(enum fold_type type, enum fold_op op, vector a, vector b)
{
    enum fold_type lane = lane_of(type, op);
    switch (op) {
    case FOLD_SUM:
        return vector_add(lane, a, b);
    case FOLD_PROD:
        return fold_traits(type)->family == FOLD_FAMILY_COMPLEX ? multiply_complex(lane, a, b)
                                                                : vector_multiply(lane, a, b);
    case FOLD_MIN:
        return minimum(lane, a, b);
    case FOLD_MAX:
        return maximum(lane, a, b);
    case FOLD_LAND:
        return ~(is_false(lane, a) | is_false(lane, b)) & vector_repeat(lane, 1);
    case FOLD_LOR:
        return ~is_false(lane, a | b) & vector_repeat(lane, 1);
    case FOLD_LXOR:
        return (is_false(lane, a) ^ is_false(lane, b)) & vector_repeat(lane, 1);
    case FOLD_BAND:
        return a & b;
    case FOLD_BOR:
        return a | b;
    case FOLD_BXOR:
        return a ^ b;
    default:
        __builtin_unreachable();
    }
}

#endif
