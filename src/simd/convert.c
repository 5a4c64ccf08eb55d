/* Arrays of narrow floats to float32 and back, compiled once per instruction set. */
#include "src/simd/step.h"

#define LANES (sizeof(vector) / sizeof(float))

typedef uint8_t codes_8 __attribute__((vector_size(LANES)));
typedef uint16_t codes_16 __attribute__((vector_size(2 * LANES)));

/* Whether the first part of a vector is its first codes; else it is the low end of every lane. */
SIMD_INLINE bool part_is_dense(enum fold_type type)
{
#ifdef __F16C__
    return type == FOLD_F16;
#else
    (void)type;
    return false;
#endif
}

SIMD_INLINE void widen_lanes(enum fold_type type, size_t count, const char *from, char *to)
{
    union {
        vector dense;
        codes_8 of_8;
        codes_16 of_16;
    } codes = {{0}};
    const size_t size = fold_traits(type)->size;
    memcpy(&codes, from, count * size);
    const vector part = part_is_dense(type) ? codes.dense
                        : size == 1 ? (vector) __builtin_convertvector(codes.of_8, lanes_U32)
                                    : (vector) __builtin_convertvector(codes.of_16, lanes_U32);
    vector_store(vector_widen(type, part, 0), count * sizeof(float), to);
}

SIMD_INLINE void round_lanes(enum fold_type type, size_t count, const char *from, char *to)
{
    vector values = {0};
    memcpy(&values, from, count * sizeof(float));
    const vector part = vector_narrow(type, values, 0);
    const codes_8 of_8 = __builtin_convertvector((lanes_U32)part, codes_8);
    const codes_16 of_16 = __builtin_convertvector((lanes_U32)part, codes_16);
    if (part_is_dense(type))
        memcpy(to, &part, count * sizeof(uint16_t));
    else if (fold_traits(type)->size == 1)
        memcpy(to, &of_8, count);
    else
        memcpy(to, &of_16, count * sizeof(uint16_t));
}

#define DEFINE_KERNEL(way, type, from_size, to_size)                                             \
    static void way##_##type(size_t count, const char *from, char *to)                           \
    {                                                                                            \
        for (; count >= LANES; count -= LANES, from += LANES * from_size, to += LANES * to_size) \
            way##_lanes(FOLD_##type, LANES, from, to);                                           \
        if (count > 0)                                                                           \
            way##_lanes(FOLD_##type, count, from, to);                                           \
    }
#define DEFINE_KERNELS(type)                                                  \
    DEFINE_KERNEL(widen, type, fold_traits(FOLD_##type)->size, sizeof(float)) \
    DEFINE_KERNEL(round, type, sizeof(float), fold_traits(FOLD_##type)->size)
#define NARROW_TYPES(X) X(F16) X(BF16) X(E4M3) X(E5M2)
NARROW_TYPES(DEFINE_KERNELS)

#define WIDEN_ENTRY(type) [FOLD_##type] = widen_##type,
#define ROUND_ENTRY(type) [FOLD_##type] = round_##type,
const struct simd_conversions TABLE_NAME(simd_conversions_, SIMD_SET) = {
    {NARROW_TYPES(WIDEN_ENTRY)}, {NARROW_TYPES(ROUND_ENTRY)}};
