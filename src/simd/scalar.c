/* The types that vectors do not suit: those without a GPU's kernel, and the pairs, whose padding is
 * not ours. */
#include "src/base/bits128.h"
#include "src/simd/narrow.h"

#include <math.h>
#include <string.h>

#define UNALIGNED(type) __attribute__((aligned(1), may_alias)) type
typedef UNALIGNED(int16_t) any_I16;
typedef UNALIGNED(uint16_t) any_F16;
typedef UNALIGNED(int32_t) any_I32;
typedef UNALIGNED(int64_t) any_I64;
typedef UNALIGNED(int128) any_I128;
typedef UNALIGNED(float) any_F32;
typedef UNALIGNED(double) any_F64;
typedef UNALIGNED(long double) any_LONG_DOUBLE;
typedef UNALIGNED(binary128) any_F128;

/* So that a result's bytes are the same on every rank. */
SIMD_INLINE void clear_unused_bytes(enum fold_type scalar, void *value)
{
    if (SIMD_X87 && scalar == FOLD_LONG_DOUBLE)
        memset((char *)value + SIMD_X87_BYTES, 0, sizeof(long double) - SIMD_X87_BYTES);
}

SIMD_INLINE float widen_f16(uint16_t code)
{
    return ((lanes_F32)decode(simd_format_of(FOLD_F16), (lanes_U32){(uint32_t)code << 16}))[0];
}

SIMD_INLINE uint16_t round_to_f16(float value)
{
    return (uint16_t)encode(simd_format_of(FOLD_F16), (lanes_U32)(lanes_F32){value})[0];
}

SIMD_INLINE int128 combine_I128(enum fold_op op, int128 a, int128 b)
{
    switch (op) {
    case FOLD_SUM:
        return (int128)((uint128)a + (uint128)b);
    case FOLD_PROD:
        return (int128)((uint128)a * (uint128)b);
    case FOLD_MIN:
    case FOLD_MAX:
        return (a < b) == (op == FOLD_MIN) ? a : b;
    case FOLD_LAND:
        return a && b;
    case FOLD_LOR:
        return a || b;
    case FOLD_LXOR:
        return !a != !b;
    case FOLD_BAND:
        return a & b;
    case FOLD_BOR:
        return a | b;
    default:
        return a ^ b;
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* The loop over scalars that accumulate as `number`. */
#define DEFINE_FOLD(scalar, number, widen, round)                                          \
    SIMD_INLINE number load_##scalar(const void *array, size_t i)                          \
    {                                                                                      \
        return widen(((const any_##scalar *)array)[i]);                                    \
    }                                                                                      \
                                                                                           \
    SIMD_INLINE void store_##scalar(const struct fold *fold, size_t i, number value)       \
    {                                                                                      \
        for (int d = 0; d < fold->destinations; d++) {                                     \
            any_##scalar *to = (any_##scalar *)fold->destination[d] + i;                   \
            *to = round(value);                                                            \
            clear_unused_bytes(FOLD_##scalar, to);                                         \
        }                                                                                  \
    }                                                                                      \
                                                                                           \
    SIMD_INLINE void fold_##scalar(const struct fold *fold, enum fold_op op, size_t count) \
    {                                                                                      \
        for (size_t i = 0; i < count; i++) {                                               \
            number total = load_##scalar(fold->source[0], i);                              \
            for (int s = 1; s < fold->sources; s++)                                        \
                total = combine_##scalar(op, total, load_##scalar(fold->source[s], i));    \
            store_##scalar(fold, i, total);                                                \
        }                                                                                  \
    }

/* The same with the arithmetic of reals, and the product of complex numbers. */
#define DEFINE_FLOATING_FOLDS(scalar, number, widen, round)                  \
    SIMD_INLINE number combine_##scalar(enum fold_op op, number a, number b) \
    {                                                                        \
        if (op == FOLD_PROD)                                                 \
            return a * b;                                                    \
        if (op == FOLD_SUM || isunordered(a, b))                             \
            return a + b;                                                    \
        if (a == b)                                                          \
            return (signbit(a) != 0) == (op == FOLD_MIN) ? a : b;            \
        return (a < b) == (op == FOLD_MIN) ? a : b;                          \
    }                                                                        \
                                                                             \
    DEFINE_FOLD(scalar, number, widen, round)                                \
                                                                             \
    static void multiply_complex_##scalar(const struct fold *fold)           \
    {                                                                        \
        for (size_t i = 0; i < 2 * fold->count; i += 2) {                    \
            number a = load_##scalar(fold->source[0], i);                    \
            number b = load_##scalar(fold->source[0], i + 1);                \
            for (int s = 1; s < fold->sources; s++) {                        \
                const number c = load_##scalar(fold->source[s], i);          \
                const number d = load_##scalar(fold->source[s], i + 1);      \
                const number real = a * c - b * d;                           \
                b = a * d + b * c;                                           \
                a = real;                                                    \
            }                                                                \
            store_##scalar(fold, i, a);                                      \
            store_##scalar(fold, i + 1, b);                                  \
        }                                                                    \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_FOLD(I128, int128, , )
DEFINE_FLOATING_FOLDS(LONG_DOUBLE, long double, , )
DEFINE_FLOATING_FOLDS(F128, binary128, , )
DEFINE_FLOATING_FOLDS(F16, float, widen_f16, round_to_f16)

#define NEVER_NAN(value) false

/* X(type, its value's, its index's, the test for NaN) */
#define PAIR_TYPES(X)                 \
    X(I16_INDEX, I16, I32, NEVER_NAN) \
    X(I32_INDEX, I32, I32, NEVER_NAN) \
    X(I64_INDEX, I64, I32, NEVER_NAN) \
    X(F32_INDEX, F32, I32, isnan)     \
    X(F64_INDEX, F64, I32, isnan)     \
    X(F32_PAIR, F32, F32, isnan)      \
    X(F64_PAIR, F64, F64, isnan)      \
    X(LONG_DOUBLE_INDEX, LONG_DOUBLE, I32, isnan)

/* A NaN beats any number, and ties with a NaN. The winner is hard to predict, so it is picked as an
 * address, without a branch. */
#define DEFINE_BEATS(pair, scalar, index, is_nan)                                               \
    SIMD_INLINE bool beats_##pair(enum fold_op op, const char *a, const char *b)                \
    {                                                                                           \
        any_##scalar x = *(const any_##scalar *)a, y = *(const any_##scalar *)b;                \
        size_t middle = fold_traits(FOLD_##pair)->size / 2;                                     \
        bool earlier = *(const any_##index *)(a + middle) < *(const any_##index *)(b + middle); \
        if (__builtin_expect(is_nan(x) || is_nan(y), false))                                    \
            return is_nan(x) && (!is_nan(y) || earlier);                                        \
        return (op == FOLD_MINLOC ? x < y : x > y) | ((x == y) & earlier);                      \
    }
PAIR_TYPES(DEFINE_BEATS)

SIMD_INLINE bool beats(enum fold_type type, enum fold_op op, const char *a, const char *b)
{
#define BEATS_CASE(pair, scalar, index, is_nan) \
    case FOLD_##pair:                           \
        return beats_##pair(op, a, b);
    switch (type) {
        PAIR_TYPES(BEATS_CASE)
    default:
        __builtin_unreachable();
    }
}

/* The index of every pair starts at its middle. */
SIMD_INLINE void copy_pair(enum fold_type type, const char *from, char *to)
{
    const struct fold_type_traits *traits = fold_traits(type);
    memmove(to, from, fold_traits(traits->scalar)->size);
    memmove(to + traits->size / 2, from + traits->size / 2,
            fold_traits(fold_index_type(type))->size);
}

/* In place, only the winner is read after the first store, and it can only be stored onto itself.
 */
SIMD_INLINE void locate(enum fold_type type, enum fold_op op, const struct fold *fold)
{
    const struct fold_type_traits *traits = fold_traits(type);
    for (size_t at = 0; at < fold->count * traits->size; at += traits->size) {
        const char *best = (const char *)fold->source[0] + at;
        for (int s = 1; s < fold->sources; s++) {
            const char *next = (const char *)fold->source[s] + at;
            best = beats(type, op, next, best) ? next : best;
        }
        for (int d = 0; d < fold->destinations; d++) {
            char *to = (char *)fold->destination[d] + at;
            copy_pair(type, best, to);
            clear_unused_bytes(traits->scalar, to);
        }
    }
}

#define KEY(type, op) ((type)*FOLD_OP_COUNT + (op))
#define SCALAR_CASE(type, op)                      \
    case KEY(FOLD_##type, FOLD_##op):              \
        fold_##type(&fold, FOLD_##op, fold.count); \
        break;
#define COMPLEX_CASES(type, scalar)                     \
    case KEY(FOLD_##type, FOLD_SUM):                    \
        fold_##scalar(&fold, FOLD_SUM, 2 * fold.count); \
        break;                                          \
    case KEY(FOLD_##type, FOLD_PROD):                   \
        multiply_complex_##scalar(&fold);               \
        break;
#define LOCATE_CASE(type, op)                  \
    case KEY(FOLD_##type, FOLD_##op):          \
        locate(FOLD_##type, FOLD_##op, &fold); \
        break;
#define LOCATE_CASES(pair, scalar, index, is_nan) FOLD_PAIR_OPS(LOCATE_CASE, pair)

/* Never inlined, so that no arithmetic moves across the caller's change of mode. */
__attribute__((noinline)) void simd_scalar_fold(const struct fold *shared)
{
    const struct fold fold = *shared;
    switch (KEY(fold.type, fold.op)) {
        FOLD_INTEGER_OPS(SCALAR_CASE, I128)
        FOLD_REAL_OPS(SCALAR_CASE, LONG_DOUBLE)
        FOLD_REAL_OPS(SCALAR_CASE, F128)
        COMPLEX_CASES(LONG_DOUBLE_COMPLEX, LONG_DOUBLE)
        COMPLEX_CASES(C128, F128)
        COMPLEX_CASES(C16, F16)
        PAIR_TYPES(LOCATE_CASES)
    default:
        __builtin_trap();
    }
}

#define COPY_CASE(pair, scalar, index, is_nan)                                    \
    case FOLD_##pair:                                                             \
        for (size_t i = 0, size = fold_traits(FOLD_##pair)->size; i < count; i++) \
            copy_pair(FOLD_##pair, source + i * size, destination + i * size);    \
        break;

void simd_scalar_copy(enum fold_type type, size_t count, const char *source, char *destination)
{
    switch (type) {
        PAIR_TYPES(COPY_CASE)
    default:
        __builtin_trap();
    }
}
