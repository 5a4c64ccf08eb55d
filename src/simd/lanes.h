/* Vectors of SIMD_VECTOR_BYTES, in the vector extensions of GCC and Clang: loads, stores and
 * lane-wise arithmetic. A `vector` is only bits; each operation is told the type of the lanes. */
#ifndef ALLFOLD_SIMD_LANES_H
#define ALLFOLD_SIMD_LANES_H

#include "src/simd/kernels.h"

#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* The build passes an instruction set's name, and the bytes of its widest vector. */
#ifndef SIMD_SET
#define SIMD_SET portable
#define SIMD_WIDTH 16
#endif
#ifndef SIMD_VECTOR_BYTES
#define SIMD_VECTOR_BYTES SIMD_WIDTH
#endif

/* clang-format off */
#define LANE_TYPES(X, context)                         \
    X(context, I8, int8_t)   X(context, U8, uint8_t)   \
    X(context, I16, int16_t) X(context, U16, uint16_t) \
    X(context, I32, int32_t) X(context, U32, uint32_t) \
    X(context, I64, int64_t) X(context, U64, uint64_t) \
    X(context, F32, float)   X(context, F64, double)
/* clang-format on */

#define LANES_TYPEDEF(context, name, lane) \
    typedef lane lanes_##name __attribute__((vector_size(SIMD_VECTOR_BYTES)));
LANE_TYPES(LANES_TYPEDEF, )
typedef lanes_U64 vector;

#define LANEWISE_CASE(sign, name, lane) \
    case FOLD_##name:                   \
        return (vector)((lanes_##name)a sign(lanes_##name) b);

#define DEFINE_LANEWISE(function, sign)                                  \
    SIMD_INLINE vector function(enum fold_type lane, vector a, vector b) \
    {                                                                    \
        switch (lane) {                                                  \
            LANE_TYPES(LANEWISE_CASE, sign)                              \
        default:                                                         \
            __builtin_unreachable();                                     \
        }                                                                \
    }
DEFINE_LANEWISE(vector_add, +)
DEFINE_LANEWISE(vector_multiply, *)
/* Comparisons give all ones in the lanes where they hold. */
DEFINE_LANEWISE(vector_less, <)
DEFINE_LANEWISE(vector_equal, ==)

SIMD_INLINE vector vector_select(vector mask, vector if_set, vector if_clear)
{
    return (if_set & mask) | (if_clear & ~mask);
}

/* `bits` in every lane. */
SIMD_INLINE vector vector_repeat(enum fold_type lane, uint64_t bits)
{
    uint64_t ones = UINT64_MAX >> (64 - 8 * fold_traits(lane)->size);
    return (vector){0} + UINT64_MAX / ones * bits;
}

SIMD_INLINE bool vector_any(vector bits)
{
#if SIMD_VECTOR_BYTES == 64
    return _mm512_test_epi64_mask((__m512i)bits, (__m512i)bits) != 0;
#elif SIMD_VECTOR_BYTES == 32
    return !_mm256_testz_si256((__m256i)bits, (__m256i)bits);
#else
    return (bits[0] | bits[1]) != 0;
#endif
}

/* A whole vector, or one element of at most 8 bytes with zeros after it. */
SIMD_INLINE vector vector_load(const char *from, size_t bytes)
{
    if (bytes == sizeof(vector)) {
        vector whole;
        memcpy(&whole, from, sizeof whole);
        return whole;
    }
    if (bytes <= sizeof(uint32_t)) {
        uint32_t lane = 0;
        memcpy(&lane, from, bytes);
        return (vector)(lanes_U32){lane};
    }
    uint64_t lane;
    memcpy(&lane, from, sizeof lane);
    return (vector){lane};
}

SIMD_INLINE void vector_store(vector bits, size_t bytes, char *to)
{
    memcpy(to, &bits, bytes);
}

/* Past the caches, where the instruction set can. `to` is aligned. */
SIMD_INLINE void vector_stream(vector bits, char *to)
{
#if SIMD_VECTOR_BYTES == 64
    _mm512_stream_si512((__m512i *)to, (__m512i)bits);
#elif SIMD_VECTOR_BYTES == 32
    _mm256_stream_si256((__m256i *)to, (__m256i)bits);
#elif defined(__x86_64__)
    _mm_stream_si128((__m128i *)to, (__m128i)bits);
#else
    vector_store(bits, sizeof bits, to);
#endif
}

#endif
