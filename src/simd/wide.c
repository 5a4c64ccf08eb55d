/* The loops over whole vectors, compiled once per instruction set. */
#include "src/simd/step.h"

/* Sources mostly lie in another core's cache, so a step asks for several lines of one before it
 * turns to the next. */
SIMD_INLINE void fold_vectors(enum fold_type type, enum fold_op op, const struct fold *shared,
                              size_t at, size_t end, bool stream)
{
    const struct fold fold = *shared; /* which the stores cannot alias */
    int most = ACCUMULATORS / parts_of(type);
    at = fold_steps(type, op, &fold, (struct step){at, most, sizeof(vector)}, end, stream);
    fold_steps(type, op, &fold, (struct step){at, 1, sizeof(vector)}, end, stream);
}

/* Sets the sign of each number that has an exponent, but not the leading bit that goes with one. */
SIMD_INLINE vector invalid_x87(vector numbers, vector exponents)
{
    return (exponents + 0x7fff) & ~((vector)SHUFFLE(U64, numbers, SWAPPED) >> 48);
}

SIMD_INLINE size_t skip_steps(const struct simd_limit *limit, bool x87, const char *data,
                              struct step step, size_t end)
{
#define MAGNITUDES(i) limit->magnitude[0], limit->magnitude[1]
    vector magnitude = {NUMBERS_OF_U64(MAGNITUDES, 0)};
    size_t stride = step.vectors * step.bytes;
    for (; step.offset + stride <= end; step.offset += stride) {
        vector carries = {0};
        UNROLLED
        for (int i = 0; i < step.vectors; i++) {
            vector bits = vector_load(data + step.offset + i * step.bytes, step.bytes);
            carries |= (bits & magnitude) + limit->bias;
            if (x87)
                carries |= invalid_x87(bits, bits & magnitude);
        }
        if (vector_any(carries & limit->signs))
            break;
    }
    return step.offset;
}

SIMD_INLINE size_t skip(const struct simd_limit *limit, bool x87, const char *data, size_t bytes)
{
    size_t at = skip_steps(limit, x87, data, (struct step){0, ACCUMULATORS, sizeof(vector)}, bytes);
    return skip_steps(limit, x87, data, (struct step){at, 1, sizeof(vector)}, bytes);
}

static size_t skip_within(const struct simd_limit *limit, const char *data, size_t bytes)
{
    return SIMD_X87 && limit->x87 ? skip(limit, true, data, bytes)
                                  : skip(limit, false, data, bytes);
}

#define DEFINE_KERNEL(type, op)                                                                    \
    static void fold_##type##_##op(const struct fold *fold, size_t begin, size_t end, bool stream) \
    {                                                                                              \
        fold_vectors(FOLD_##type, FOLD_##op, fold, begin, end, stream);                            \
    }
VECTOR_COMBINATIONS(DEFINE_KERNEL)

#define DEFINE_ONTO(type, op)                                                       \
    static void onto_##type##_##op(const void *left, void *right, size_t bytes)     \
    {                                                                               \
        const struct fold fold = SIMD_ONTO(FOLD_##type, FOLD_##op, 0, left, right); \
        fold_vectors(FOLD_##type, FOLD_##op, &fold, 0, bytes, false);               \
    }
VECTOR_COMBINATIONS(DEFINE_ONTO)

#define ONTO_ENTRY(type, op) [FOLD_##type][FOLD_##op] = onto_##type##_##op,
#define ENTRY(type, op) [FOLD_##type][FOLD_##op] = fold_##type##_##op,
const struct simd_wide TABLE_NAME(simd_wide_, SIMD_SET) = {
    {VECTOR_COMBINATIONS(ENTRY)}, {VECTOR_COMBINATIONS(ONTO_ENTRY)}, skip_within};
