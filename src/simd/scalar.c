/* The types that vectors do not suit: long double, and the pairs, whose padding is not ours. */
#include "src/simd/format.h"

#include <math.h>
#include <string.h>

#define UNALIGNED(type) __attribute__((aligned(1), may_alias)) type
typedef UNALIGNED(int16_t) any_I16;
typedef UNALIGNED(int32_t) any_I32;
typedef UNALIGNED(int64_t) any_I64;
typedef UNALIGNED(float) any_F32;
typedef UNALIGNED(double) any_F64;
typedef UNALIGNED(long double) any_LONG_DOUBLE;

/* So that a result's bytes are the same on every rank. */
SIMD_INLINE void clear_unused_bytes(enum fold_type scalar, void *value)
{
    if (SIMD_X87 && scalar == FOLD_LONG_DOUBLE)
        memset((char *)value + SIMD_X87_BYTES, 0, sizeof(long double) - SIMD_X87_BYTES);
}

SIMD_INLINE long double load(const void *array, size_t i)
{
    return ((const any_LONG_DOUBLE *)array)[i];
}

SIMD_INLINE void store(const struct fold *fold, size_t i, long double value)
{
    for (int d = 0; d < fold->destinations; d++) {
        any_LONG_DOUBLE *to = (any_LONG_DOUBLE *)fold->destination[d] + i;
        *to = value;
        clear_unused_bytes(FOLD_LONG_DOUBLE, to);
    }
}

SIMD_INLINE long double combine(enum fold_op op, long double a, long double b)
{
    if (op == FOLD_PROD)
        return a * b;
    if (op == FOLD_SUM || isunordered(a, b))
        return a + b;
    if (a == b)
        return (signbit(a) != 0) == (op == FOLD_MIN) ? a : b;
    return (a < b) == (op == FOLD_MIN) ? a : b;
}

SIMD_INLINE void fold_reals(const struct fold *fold, enum fold_op op, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        long double total = load(fold->source[0], i);
        for (int s = 1; s < fold->sources; s++)
            total = combine(op, total, load(fold->source[s], i));
        store(fold, i, total);
    }
}

static void multiply_complex(const struct fold *fold)
{
    for (size_t i = 0; i < 2 * fold->count; i += 2) {
        struct fold_long_double_complex z = {load(fold->source[0], i),
                                             load(fold->source[0], i + 1)};
        for (int s = 1; s < fold->sources; s++) {
            long double c = load(fold->source[s], i);
            long double d = load(fold->source[s], i + 1);
            z = (struct fold_long_double_complex){z.real * c - z.imaginary * d,
                                                  z.real * d + z.imaginary * c};
        }
        store(fold, i, z.real);
        store(fold, i + 1, z.imaginary);
    }
}

#define NEVER_NAN(value) false

/* X(scalar, the pair's struct, the test for NaN) */
#define PAIR_TYPES(X)                 \
    X(I16, fold_i16_index, NEVER_NAN) \
    X(I32, fold_i32_index, NEVER_NAN) \
    X(I64, fold_i64_index, NEVER_NAN) \
    X(F32, fold_f32_index, isnan)     \
    X(F64, fold_f64_index, isnan)     \
    X(LONG_DOUBLE, fold_long_double_index, isnan)

/* A NaN beats any number, and ties with a NaN. The winner is hard to predict, so it is picked as an
 * address, without a branch. */
#define DEFINE_BEATS(scalar, pair, is_nan)                                            \
    SIMD_INLINE bool beats_##scalar(enum fold_op op, const char *a, const char *b)    \
    {                                                                                 \
        any_##scalar x = *(const any_##scalar *)a, y = *(const any_##scalar *)b;      \
        size_t index = offsetof(struct pair, index);                                  \
        bool earlier = *(const any_I32 *)(a + index) < *(const any_I32 *)(b + index); \
        if (__builtin_expect(is_nan(x) || is_nan(y), false))                          \
            return is_nan(x) && (!is_nan(y) || earlier);                              \
        return (op == FOLD_MINLOC ? x < y : x > y) | ((x == y) & earlier);            \
    }
PAIR_TYPES(DEFINE_BEATS)

SIMD_INLINE bool beats(enum fold_type type, enum fold_op op, const char *a, const char *b)
{
#define BEATS_CASE(scalar, pair, is_nan) \
    case FOLD_##scalar##_INDEX:          \
        return beats_##scalar(op, a, b);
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
    memmove(to + traits->size / 2, from + traits->size / 2, sizeof(int32_t));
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
#define REAL_CASE(type, op)                       \
    case KEY(FOLD_##type, FOLD_##op):             \
        fold_reals(&fold, FOLD_##op, fold.count); \
        break;
#define LOCATE_CASE(type, op)                  \
    case KEY(FOLD_##type, FOLD_##op):          \
        locate(FOLD_##type, FOLD_##op, &fold); \
        break;
#define LOCATE_CASES(scalar, pair, is_nan) FOLD_PAIR_OPS(LOCATE_CASE, scalar##_INDEX)

/* Never inlined, so that no arithmetic moves across the caller's change of mode. */
__attribute__((noinline)) void simd_scalar_fold(const struct fold *shared)
{
    const struct fold fold = *shared;
    switch (KEY(fold.type, fold.op)) {
        FOLD_REAL_OPS(REAL_CASE, LONG_DOUBLE)
        PAIR_TYPES(LOCATE_CASES)
    case KEY(FOLD_LONG_DOUBLE_COMPLEX, FOLD_SUM):
        fold_reals(&fold, FOLD_SUM, 2 * fold.count);
        break;
    case KEY(FOLD_LONG_DOUBLE_COMPLEX, FOLD_PROD):
        multiply_complex(&fold);
        break;
    default:
        __builtin_trap();
    }
}

#define COPY_CASE(scalar, pair, is_nan)                                                  \
    case FOLD_##scalar##_INDEX:                                                          \
        for (size_t at = 0; at < count * sizeof(struct pair); at += sizeof(struct pair)) \
            copy_pair(FOLD_##scalar##_INDEX, source + at, destination + at);             \
        break;

void simd_scalar_copy(enum fold_type type, size_t count, const char *source, char *destination)
{
    switch (type) {
        PAIR_TYPES(COPY_CASE)
    default:
        __builtin_trap();
    }
}
