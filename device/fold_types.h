/* The one list of element types and operators. Host code, kernels, MPI tables and tests all expand
 * it. Valid as C and as CUDA C++.
 *
 * To add a type:
 * 1. List it in FOLD_DEVICE_TYPES; its family gives it its operators. Without a kernel it goes in
 *    FOLD_HOST_ONLY_TYPES, has its loops in src/simd/scalar.c, and skips the next step.
 * 2. Name its C++ type in kernel_types.cuh. A new scalar needs a KERNELS_ line in kernels.cu too.
 * 3. Give a narrow float its format: in src/simd/, in format.h, convert.c, scaled.c and total.c; in
 *    the headers types.cuh, convert.cuh and classify.cuh; and in tests/support/reference_scalar.h.
 * 4. Let programs name it: in mpi/types.c, under DATATYPES_OF_THE_ABI if only some MPIs have it;
 *    or, if none has, in mpi/allfold.h, mpi/entry/api_names.c, fortran/allfold.f90,
 *    python/allfold/_library.py and tests/api/api.h.
 * 5. Add it to tools/bench/elements.c. */
#ifndef ALLFOLD_FOLD_TYPES_H
#define ALLFOLD_FOLD_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Pairs, laid out as MPI lays out its own. Their padding belongs to the program: never write it. */
#define FOLD_PAIR(name, value_type, index_type) \
    struct name {                               \
        value_type value;                       \
        index_type index;                       \
    }
FOLD_PAIR(fold_i16_index, int16_t, int32_t);
FOLD_PAIR(fold_i32_index, int32_t, int32_t);
FOLD_PAIR(fold_i64_index, int64_t, int32_t);
FOLD_PAIR(fold_f32_index, float, int32_t);
FOLD_PAIR(fold_f64_index, double, int32_t);
FOLD_PAIR(fold_long_double_index, long double, int32_t);
FOLD_PAIR(fold_f32_pair, float, float);
FOLD_PAIR(fold_f64_pair, double, double);

/* Room for a number of 128 bits. src/base/bits128.h has the types that compute. */
struct fold_bits128 {
    uint64_t word[2];
};

#define FOLD_COMPLEX(name, part_type) \
    struct name {                     \
        part_type real;               \
        part_type imaginary;          \
    }
FOLD_COMPLEX(fold_c16, uint16_t);
FOLD_COMPLEX(fold_c32, float);
FOLD_COMPLEX(fold_c64, double);
FOLD_COMPLEX(fold_c128, struct fold_bits128);
FOLD_COMPLEX(fold_long_double_complex, long double);

/* X(context, name, family, storage, scalar): `scalar` is the type of a pair's value or of a complex
 * number's parts, else the type itself. NARROW floats accumulate in float32 and round once. */
#define FOLD_DEVICE_TYPES(X, context)                       \
    X(context, I8, INTEGER, int8_t, I8)                     \
    X(context, U8, INTEGER, uint8_t, U8)                    \
    X(context, I16, INTEGER, int16_t, I16)                  \
    X(context, U16, INTEGER, uint16_t, U16)                 \
    X(context, I32, INTEGER, int32_t, I32)                  \
    X(context, U32, INTEGER, uint32_t, U32)                 \
    X(context, I64, INTEGER, int64_t, I64)                  \
    X(context, U64, INTEGER, uint64_t, U64)                 \
    X(context, F32, REAL, float, F32)                       \
    X(context, F64, REAL, double, F64)                      \
    X(context, F16, NARROW, uint16_t, F16)                  \
    X(context, BF16, NARROW, uint16_t, BF16)                \
    X(context, E4M3, NARROW, uint8_t, E4M3)                 \
    X(context, E5M2, NARROW, uint8_t, E5M2)                 \
    X(context, C32, COMPLEX, struct fold_c32, F32)          \
    X(context, C64, COMPLEX, struct fold_c64, F64)          \
    X(context, I16_INDEX, PAIR, struct fold_i16_index, I16) \
    X(context, I32_INDEX, PAIR, struct fold_i32_index, I32) \
    X(context, I64_INDEX, PAIR, struct fold_i64_index, I64) \
    X(context, F32_INDEX, PAIR, struct fold_f32_index, F32) \
    X(context, F64_INDEX, PAIR, struct fold_f64_index, F64) \
    X(context, F32_PAIR, PAIR, struct fold_f32_pair, F32)   \
    X(context, F64_PAIR, PAIR, struct fold_f64_pair, F64)

/* Those that have no kernel. */
#define FOLD_HOST_ONLY_TYPES(X, context)                                                   \
    X(context, LONG_DOUBLE, REAL, long double, LONG_DOUBLE)                                \
    X(context, LONG_DOUBLE_COMPLEX, COMPLEX, struct fold_long_double_complex, LONG_DOUBLE) \
    X(context, LONG_DOUBLE_INDEX, PAIR, struct fold_long_double_index, LONG_DOUBLE)        \
    X(context, I128, INTEGER, struct fold_bits128, I128)                                   \
    X(context, F128, REAL, struct fold_bits128, F128)                                      \
    X(context, C128, COMPLEX, struct fold_c128, F128)                                      \
    X(context, C16, COMPLEX, struct fold_c16, F16)

#define FOLD_TYPES(X, context) FOLD_DEVICE_TYPES(X, context) FOLD_HOST_ONLY_TYPES(X, context)

/* X(type, operator) for each operator of a family.
 *
 * To add one:
 * 1. List it here.
 * 2. Give it a case in vector_combine (src/simd/operators.h) and in tests/support/reference.c; for
 *    reals or pairs, in src/simd/scalar.c too.
 * 3. Write its functor in allfold/device/operators.cuh, and name that in kernel_types.cuh.
 * 4. If an integer's sign matters to it, say so in lane_of (src/simd/operators.h), kernel_type
 *    (kernels.h) and SIGNED_FOLD_INTEGER_OPS (kernels.cu).
 * 5. Allow it in mpi/types.c and tests/mpi/types.c, and give it inputs in tools/bench/pattern.c.
 *
 * mpi/, the benchmark and the tests expand each name to MPI_NAME. One that MPI lacks needs a
 * stand-in for that handle, a value in mpi/allfold.h, a row in mpi/entry/api_names.c, and a way
 * through mpi/entry/api_allreduce.c that never reaches the MPI. What only scales a sum has a
 * shorter way: see src/base/scaling.h. */
#define FOLD_COMPLEX_OPS(X, type) X(type, SUM) X(type, PROD)
#define FOLD_REAL_OPS(X, type) FOLD_COMPLEX_OPS(X, type) X(type, MIN) X(type, MAX)
#define FOLD_NARROW_OPS(X, type) FOLD_REAL_OPS(X, type)
#define FOLD_LOGICAL_OPS(X, type) X(type, LAND) X(type, LOR) X(type, LXOR)
#define FOLD_BITWISE_OPS(X, type) X(type, BAND) X(type, BOR) X(type, BXOR)
#define FOLD_INTEGER_OPS(X, type) \
    FOLD_REAL_OPS(X, type) FOLD_LOGICAL_OPS(X, type) FOLD_BITWISE_OPS(X, type)
#define FOLD_PAIR_OPS(X, type) X(type, MINLOC) X(type, MAXLOC)
#define FOLD_OPS(X, context) FOLD_INTEGER_OPS(X, context) FOLD_PAIR_OPS(X, context)

/* X(type, operator) for every pair that has a kernel. */
#define FOLD_OPS_OF_TYPE(X, name, family, storage, scalar) FOLD_##family##_OPS(X, name)
#define FOLD_DEVICE_COMBINATIONS(X) FOLD_DEVICE_TYPES(FOLD_OPS_OF_TYPE, X)

#define FOLD_TYPE_ENUMERATOR(context, name, family, storage, scalar) FOLD_##name,
enum fold_type { FOLD_TYPES(FOLD_TYPE_ENUMERATOR, ) FOLD_TYPE_COUNT };

#define FOLD_OP_ENUMERATOR(context, name) FOLD_##name,
enum fold_op { FOLD_OPS(FOLD_OP_ENUMERATOR, ) FOLD_OP_COUNT };

enum fold_family {
    FOLD_FAMILY_INTEGER,
    FOLD_FAMILY_REAL,
    FOLD_FAMILY_NARROW,
    FOLD_FAMILY_COMPLEX,
    FOLD_FAMILY_PAIR
};

/* What a scan calls a bad value. */
enum fold_check { FOLD_CHECK_OFF, FOLD_CHECK_NAN, FOLD_CHECK_FINITE };

/* X(context, name) for the ways to fold a whole array into one double. The sums are exact. */
#define FOLD_SUMS(X, context) X(context, SUM) X(context, SQUARES) X(context, DOT)
#define FOLD_EXTREMES(X, context) X(context, MIN) X(context, MAX)
#define FOLD_TOTALS(X, context) FOLD_SUMS(X, context) FOLD_EXTREMES(X, context)

#define FOLD_TOTAL_ENUMERATOR(context, name) FOLD_TOTAL_##name,
enum fold_total { FOLD_TOTALS(FOLD_TOTAL_ENUMERATOR, ) FOLD_TOTAL_COUNT };

struct fold_type_traits {
    const char *name;
    size_t size;
    enum fold_family family;
    enum fold_type scalar;
    uint32_t ops; /* bit i: enum fold_op i applies */
};

#define FOLD_OP_BIT(context, name) | (1U << FOLD_##name)
#define FOLD_TYPE_TRAITS(context, name, family, storage, scalar)  \
    {#name, sizeof(storage), FOLD_FAMILY_##family, FOLD_##scalar, \
     0U FOLD_##family##_OPS(FOLD_OP_BIT, )},

static inline const struct fold_type_traits *fold_traits(enum fold_type type)
{
    static const struct fold_type_traits traits[] = {FOLD_TYPES(FOLD_TYPE_TRAITS, )};
    return &traits[type];
}

#define FOLD_OP_NAME(context, name) #name,

static inline const char *fold_op_name(enum fold_op op)
{
    static const char *const names[] = {FOLD_OPS(FOLD_OP_NAME, )};
    return names[op];
}

static inline const char *fold_total_name(enum fold_total total)
{
    static const char *const names[] = {FOLD_TOTALS(FOLD_OP_NAME, )};
    return names[total];
}

/* The operator that joins partial totals. */
static inline enum fold_op fold_total_op(enum fold_total total)
{
    return total == FOLD_TOTAL_MIN ? FOLD_MIN : total == FOLD_TOTAL_MAX ? FOLD_MAX : FOLD_SUM;
}

/* The total of no elements. */
static inline double fold_total_identity(enum fold_total total)
{
    return total == FOLD_TOTAL_MIN   ? __builtin_inf()
           : total == FOLD_TOTAL_MAX ? -__builtin_inf()
                                     : 0;
}

static inline bool fold_op_applies(enum fold_type type, enum fold_op op)
{
    return ((fold_traits(type)->ops >> op) & 1U) != 0;
}

static inline bool fold_type_on_device(enum fold_type type)
{
    return type < FOLD_LONG_DOUBLE; /* the first of FOLD_HOST_ONLY_TYPES */
}

/* Whether it accumulates in float32, so that all sources must be folded in one pass. */
static inline bool fold_type_is_narrow(enum fold_type type)
{
    return fold_traits(fold_traits(type)->scalar)->family == FOLD_FAMILY_NARROW;
}

/* The type of a pair's index, which starts at the pair's middle. */
static inline enum fold_type fold_index_type(enum fold_type pair)
{
    return pair == FOLD_F32_PAIR ? FOLD_F32 : pair == FOLD_F64_PAIR ? FOLD_F64 : FOLD_I32;
}

/* Whether an element can hold a NaN. */
static inline bool fold_type_is_floating(enum fold_type type)
{
    return fold_traits(fold_traits(type)->scalar)->family != FOLD_FAMILY_INTEGER;
}

/* Whether an element has bytes that are neither its value nor its index. */
static inline bool fold_type_is_padded(enum fold_type type)
{
    const struct fold_type_traits *traits = fold_traits(type);
    return traits->family == FOLD_FAMILY_PAIR &&
           fold_traits(traits->scalar)->size != fold_traits(fold_index_type(type))->size;
}

/* The bytes that `count` elements reach: the last one's trailing padding need not exist. */
static inline size_t fold_span(enum fold_type type, size_t count)
{
    const struct fold_type_traits *traits = fold_traits(type);
    size_t trailing = traits->family == FOLD_FAMILY_PAIR
                          ? traits->size / 2 - fold_traits(fold_index_type(type))->size
                          : 0;
    return count == 0 ? 0 : count * traits->size - trailing;
}

#endif
