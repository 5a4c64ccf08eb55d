/* Narrow floats to float32 and back. A vector of them widens to 2 or 4 parts; narrowing a part puts
 * its lanes back where they came from, with zeros in the other parts' places. */
#ifndef ALLFOLD_SIMD_NARROW_H
#define ALLFOLD_SIMD_NARROW_H

#include "src/simd/format.h"
#include "src/simd/lanes.h"

#define F32_SIGN 0x80000000U
#define F32_INFINITY 0x7f800000U
#define F32_FRACTION_BITS 23
#define F32_BIAS 127

SIMD_INLINE lanes_U32 select_32(lanes_I32 mask, lanes_U32 if_set, lanes_U32 if_clear)
{
    return (lanes_U32)vector_select((vector)mask, (vector)if_set, (vector)if_clear);
}

/* Signed, which every instruction set has; magnitudes leave the top bit clear. */
SIMD_INLINE lanes_I32 exceeds(lanes_U32 magnitude, uint64_t limit)
{
    return (lanes_I32)magnitude > (int32_t)limit;
}

SIMD_INLINE lanes_U32 shift_to_nearest_even(lanes_U32 bits, int shift)
{
    return (bits + ((1U << (shift - 1)) - 1) + ((bits >> shift) & 1)) >> shift;
}

/* The float32 whose last place is worth the format's least denormal. Adding it to a denormal's
 * value leaves that denormal's code in the low bits, rounded. */
SIMD_INLINE lanes_U32 denormal_anchor(struct simd_format format)
{
    int exponent = 1 - simd_format_bias(format) - format.fraction_bits + F32_FRACTION_BITS;
    return (lanes_U32){0} + ((uint32_t)(exponent + F32_BIAS) << F32_FRACTION_BITS);
}

SIMD_INLINE uint32_t bias_difference(struct simd_format format)
{
    return (uint32_t)(F32_BIAS - simd_format_bias(format)) << F32_FRACTION_BITS;
}

/* The codes lie at the top of their lanes. */
SIMD_INLINE lanes_U32 decode(struct simd_format format, lanes_U32 top)
{
    lanes_U32 code = (top & ~F32_SIGN) >> (31 - simd_format_magnitude_bits(format));
    lanes_U32 anchor = denormal_anchor(format);
    lanes_U32 denormal = (lanes_U32)((lanes_F32)(anchor + code) - (lanes_F32)anchor);
    lanes_U32 normal =
        (code << (F32_FRACTION_BITS - format.fraction_bits)) + bias_difference(format);
    lanes_U32 special = (lanes_U32)exceeds(code, simd_format_largest(format)) & F32_INFINITY;
    return select_32(exceeds(code, (1U << format.fraction_bits) - 1), normal, denormal) | special |
           (top & F32_SIGN);
}

/* What overflows takes the code after the largest number: infinity, or NaN if there is none. */
SIMD_INLINE lanes_U32 encode(struct simd_format format, lanes_U32 value)
{
    int bits = simd_format_magnitude_bits(format);
    uint32_t overflow = (uint32_t)simd_format_largest(format) + 1;
    uint32_t least_normal = bias_difference(format) + (1U << F32_FRACTION_BITS);
    lanes_U32 magnitude = value & ~F32_SIGN;
    lanes_U32 anchor = denormal_anchor(format);
    lanes_U32 denormal = (lanes_U32)((lanes_F32)magnitude + (lanes_F32)anchor) - anchor;
    lanes_U32 normal = shift_to_nearest_even(magnitude - bias_difference(format),
                                             F32_FRACTION_BITS - format.fraction_bits);
    lanes_U32 code = select_32(exceeds(magnitude, least_normal), normal, denormal);
    code = select_32(exceeds(code, overflow), (lanes_U32){0} + overflow, code);
    code |= (lanes_U32)exceeds(magnitude, F32_INFINITY) & ((1U << bits) - 1);
    return code | ((value >> 31) << bits);
}

/* A NaN's payload may have bits that rounding would carry into the sign. */
SIMD_INLINE lanes_U32 encode_bfloat(lanes_U32 value)
{
    return select_32(exceeds(value & ~F32_SIGN, F32_INFINITY), value >> 16,
                     shift_to_nearest_even(value, 16));
}

#ifdef __F16C__
SIMD_INLINE vector widen_half(vector codes, int part)
{
#if SIMD_VECTOR_BYTES == 64
    __m512i all = (__m512i)codes;
    return (vector)_mm512_cvtph_ps(part == 0 ? _mm512_castsi512_si256(all)
                                             : _mm512_extracti64x4_epi64(all, 1));
#elif SIMD_VECTOR_BYTES == 32
    __m256i all = (__m256i)codes;
    return (vector)_mm256_cvtph_ps(part == 0 ? _mm256_castsi256_si128(all)
                                             : _mm256_extracti128_si256(all, 1));
#else
    __m128i all = (__m128i)codes;
    return (vector)_mm_cvtph_ps(part == 0 ? all : _mm_srli_si128(all, 8));
#endif
}

SIMD_INLINE vector narrow_half(vector values, int part)
{
#if SIMD_VECTOR_BYTES == 64
    __m256i codes = _mm512_cvtps_ph((__m512)values, _MM_FROUND_TO_NEAREST_INT);
    __m512i zeros = _mm512_setzero_si512();
    return (vector)(part == 0 ? _mm512_inserti64x4(zeros, codes, 0)
                              : _mm512_inserti64x4(zeros, codes, 1));
#elif SIMD_VECTOR_BYTES == 32
    __m128i codes = _mm256_cvtps_ph((__m256)values, _MM_FROUND_TO_NEAREST_INT);
    __m256i zeros = _mm256_setzero_si256();
    return (vector)(part == 0 ? _mm256_inserti128_si256(zeros, codes, 0)
                              : _mm256_inserti128_si256(zeros, codes, 1));
#else
    __m128i codes = _mm_cvtps_ph((__m128)values, _MM_FROUND_TO_NEAREST_INT);
    return (vector)(part == 0 ? codes : _mm_slli_si128(codes, 8));
#endif
}
#endif

SIMD_INLINE bool is_narrow(enum fold_type type)
{
    return fold_traits(type)->family == FOLD_FAMILY_NARROW;
}

/* Other types have one part, which widening and narrowing leave as it is. */
SIMD_INLINE int parts_of(enum fold_type type)
{
    return is_narrow(type) ? (int)(sizeof(float) / fold_traits(type)->size) : 1;
}

/* In software, a part is one position within every 32-bit lane, which takes no shuffles. */
SIMD_INLINE vector vector_widen(enum fold_type type, vector codes, int part)
{
    if (!is_narrow(type))
        return codes;
#ifdef __F16C__
    if (type == FOLD_F16)
        return widen_half(codes, part);
#endif
    int bits = 32 / parts_of(type);
    lanes_U32 top = (lanes_U32)codes << (32 - bits * (part + 1));
    if (type == FOLD_BF16)
        return (vector)(part == 0 ? top : top & 0xffff0000U);
    return (vector)decode(simd_format_of(type), top);
}

SIMD_INLINE vector vector_narrow(enum fold_type type, vector values, int part)
{
    if (!is_narrow(type))
        return values;
#ifdef __F16C__
    if (type == FOLD_F16)
        return narrow_half(values, part);
#endif
    lanes_U32 codes = type == FOLD_BF16 ? encode_bfloat((lanes_U32)values)
                                        : encode(simd_format_of(type), (lanes_U32)values);
    return (vector)(codes << (32 / parts_of(type) * part));
}

#endif
