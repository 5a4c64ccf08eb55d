/* Whole arrays as doubles, compiled once per instruction set: their minimum or maximum, and the
 * terms of their exact sums. */
#include "src/simd/step.h"

enum {
    ROW = SIMD_ROW,
    ROW_VECTORS = ROW * sizeof(double) / sizeof(vector),
    GROUP = sizeof(vector) / sizeof(float) /* elements that are converted at once */
};

#define GROUP_TYPEDEFS(context, name, lane)                                       \
    typedef lane group_##name __attribute__((vector_size(GROUP * sizeof(lane)))); \
    typedef lane half_##name __attribute__((vector_size(GROUP / 2 * sizeof(lane))));
LANE_TYPES(GROUP_TYPEDEFS, )

#define LOAD(type, from)                       \
    __extension__({                            \
        type loaded;                           \
        memcpy(&loaded, from, sizeof(loaded)); \
        loaded;                                \
    })

/* GCC makes slow code of the generic conversions, so wide vectors name their instructions. */
#if SIMD_VECTOR_BYTES == 64
#define EXTEND_8(sign, name, from) _mm512_cvtep##sign##8_epi32(LOAD(__m128i, from))
#define EXTEND_16(sign, name, from) _mm512_cvtep##sign##16_epi32(LOAD(__m256i, from))
#define FLOATS_TO_DOUBLES(half) _mm512_cvtps_pd((__m256)(half))
#define INTS_TO_DOUBLES(half) _mm512_cvtepi32_pd((__m256i)(half))
#elif SIMD_VECTOR_BYTES == 32
#define EXTEND_8(sign, name, from) _mm256_cvtep##sign##8_epi32(_mm_loadu_si64(from))
#define EXTEND_16(sign, name, from) _mm256_cvtep##sign##16_epi32(LOAD(__m128i, from))
#define FLOATS_TO_DOUBLES(half) _mm256_cvtps_pd((__m128)(half))
#define INTS_TO_DOUBLES(half) _mm256_cvtepi32_pd((__m128i)(half))
#else
#define EXTEND_8(sign, name, from) __builtin_convertvector(LOAD(group_##name, from), lanes_I32)
#define EXTEND_16 EXTEND_8
#define FLOATS_TO_DOUBLES(half) __builtin_convertvector(half, lanes_F64)
#define INTS_TO_DOUBLES FLOATS_TO_DOUBLES
#endif

/* Elements under 32 bits as int32 or float32: in their order, which a narrow vector's parts lose.
 */
SIMD_INLINE vector load_small(enum fold_type type, const char *from)
{
    if (type == FOLD_I8)
        return (vector)EXTEND_8(i, I8, from);
    if (type == FOLD_I16)
        return (vector)EXTEND_16(i, I16, from);
#if SIMD_VECTOR_BYTES == 64
    if (type == FOLD_F16)
        return (vector)_mm512_cvtph_ps(LOAD(__m256i, from));
#elif SIMD_VECTOR_BYTES == 32
    if (type == FOLD_F16)
        return (vector)_mm256_cvtph_ps(LOAD(__m128i, from));
#elif defined(__F16C__)
    if (type == FOLD_F16)
        return widen_half(vector_load(from, sizeof(group_U16)), 0);
#endif
    vector codes = fold_traits(type)->size == 1 ? (vector)EXTEND_8(u, U8, from)
                                                : (vector)EXTEND_16(u, U16, from);
    bool is_float = type == FOLD_F16 || type == FOLD_BF16 || type == FOLD_E4M3 || type == FOLD_E5M2;
    return is_float ? vector_widen(type, codes, 0) : codes;
}

/* Half a group, from elements of 32 or 64 bits. */
SIMD_INLINE vector load_doubles(enum fold_type type, const char *from)
{
    switch (type) {
    case FOLD_I32:
        return (vector)INTS_TO_DOUBLES(LOAD(half_I32, from));
    case FOLD_U32:
        return (vector) __builtin_convertvector(LOAD(half_U32, from), lanes_F64);
    case FOLD_I64:
        return (vector) __builtin_convertvector(LOAD(half_I64, from), lanes_F64);
    case FOLD_U64:
        return (vector) __builtin_convertvector(LOAD(half_U64, from), lanes_F64);
    case FOLD_F32:
        return (vector)FLOATS_TO_DOUBLES(LOAD(half_F32, from));
    default:
        return vector_load(from, sizeof(vector));
    }
}

/* Fills two vectors. */
SIMD_INLINE void load_group(enum fold_type type, const char *from, vector *to)
{
    vector small;
    if (fold_traits(type)->size < sizeof(float)) {
        small = load_small(type, from);
        from = (const char *)&small;
        type = is_narrow(type) ? FOLD_F32 : FOLD_I32;
    }
    to[0] = load_doubles(type, from);
    to[1] = load_doubles(type, from + GROUP / 2 * fold_traits(type)->size);
}

SIMD_INLINE void load_row(enum fold_type type, const char *from, vector *row)
{
    UNROLLED
    for (size_t i = 0; i < ROW / GROUP; i++)
        load_group(type, from + i * GROUP * fold_traits(type)->size, row + 2 * i);
}

static double finish(enum fold_op op, const void *totals, const void *last, size_t count)
{
    vector result = vector_load(totals, sizeof(double));
    for (size_t i = 1; i < ROW + count; i++) {
        const char *next = i < ROW ? totals : last;
        result = vector_combine(FOLD_F64, op, result,
                                vector_load(next + i % ROW * sizeof(double), sizeof(double)));
    }
    return ((lanes_F64)result)[0];
}

SIMD_INLINE double extreme_of(enum fold_type type, enum fold_total total, size_t count,
                              const char *data)
{
    enum fold_op op = fold_total_op(total);
    size_t size = fold_traits(type)->size;
    vector totals[ROW_VECTORS];
    vector row[ROW_VECTORS];
    UNROLLED
    for (int i = 0; i < ROW_VECTORS; i++)
        totals[i] = (vector)(fold_total_identity(total) - (lanes_F64){0});
    for (; count >= ROW; count -= ROW, data += ROW * size) {
        load_row(type, data, row);
        UNROLLED
        for (int i = 0; i < ROW_VECTORS; i++)
            totals[i] = vector_combine(FOLD_F64, op, totals[i], row[i]);
    }
    /* Copies, so that the loop's own stay in registers. */
    vector kept[ROW_VECTORS];
    vector last[ROW_VECTORS];
    char rest[ROW * sizeof(double)] = {0};
    UNROLLED
    for (int i = 0; i < ROW_VECTORS; i++)
        kept[i] = totals[i];
    memcpy(rest, data, count * size);
    load_row(type, rest, last);
    return finish(op, kept, last, count);
}

/* A double cannot hold these, so each becomes two: its halves. */
SIMD_INLINE void split_long_integers(enum fold_type type, const char *from, char *to)
{
    UNROLLED
    for (size_t i = 0; i < ROW_VECTORS; i++) {
        const vector whole = vector_load(from + i * sizeof(vector), sizeof(vector));
        const vector halves[] = {whole & ~(uint64_t)UINT32_MAX, whole & UINT32_MAX};
        vector_store(load_doubles(type, (const char *)&halves[0]), sizeof(vector),
                     to + 2 * i * sizeof(vector));
        vector_store(load_doubles(FOLD_I64, (const char *)&halves[1]), sizeof(vector),
                     to + (2 * i + 1) * sizeof(vector));
    }
}

SIMD_INLINE bool fit_in_doubles(enum fold_type type, const char *x, const char *y)
{
    const uint64_t lowest = type == FOLD_I64 ? UINT64_C(1) << ALLFOLD_FRACTION_BITS : 0;
    vector any = {0};
    UNROLLED
    for (size_t at = 0; at < ROW * sizeof(double); at += sizeof(vector))
        any |= (vector_load(x + at, sizeof(vector)) + lowest) |
               (vector_load(y + at, sizeof(vector)) + lowest);
    return !vector_any(any >> (ALLFOLD_FRACTION_BITS + 1));
}

/* Products of doubles would round twice. */
static void multiply_long_integers(bool is_signed, const char *x, const char *y, char *to)
{
    for (size_t at = 0; at < ROW * sizeof(double); at += sizeof(double)) {
        const double product = __extension__(
            is_signed
                ? (double)((__int128)LOAD(int64_t, x + at) * LOAD(int64_t, y + at))
                : (double)((unsigned __int128)LOAD(uint64_t, x + at) * LOAD(uint64_t, y + at)));
        memcpy(to + at, &product, sizeof(product));
    }
}

SIMD_INLINE void row_of_terms(enum fold_type type, enum fold_total total, const char *x,
                              const char *y, char *to)
{
    const bool is_long = type == FOLD_I64 || type == FOLD_U64;
    vector of_x[ROW_VECTORS];
    vector of_y[ROW_VECTORS];
    if (is_long && total == FOLD_TOTAL_SUM) {
        split_long_integers(type, x, to);
        return;
    }
    if (is_long && !fit_in_doubles(type, x, y)) {
        multiply_long_integers(type == FOLD_I64, x, y, to);
        return;
    }
    load_row(type, x, of_x);
    if (total == FOLD_TOTAL_DOT)
        load_row(type, y, of_y);
    UNROLLED
    for (size_t i = 0; i < ROW_VECTORS; i++) {
        const vector factor = total == FOLD_TOTAL_DOT ? of_y[i] : of_x[i];
        vector_store(total == FOLD_TOTAL_SUM ? of_x[i] : vector_multiply(FOLD_F64, of_x[i], factor),
                     sizeof(vector), to + i * sizeof(vector));
    }
}

SIMD_INLINE void terms_of(enum fold_type type, enum fold_total total, size_t count, const char *x,
                          const char *y, char *to)
{
    const size_t size = fold_traits(type)->size;
    const size_t row_bytes = ROW * sizeof(double) * simd_terms_per_element(type, total);
    for (; count >= ROW; count -= ROW, x += ROW * size, y += ROW * size, to += row_bytes)
        row_of_terms(type, total, x, y, to);
    if (count == 0)
        return;
    char rest_of_x[ROW * sizeof(double)] = {0};
    char rest_of_y[ROW * sizeof(double)] = {0};
    memcpy(rest_of_x, x, count * size);
    if (total == FOLD_TOTAL_DOT)
        memcpy(rest_of_y, y, count * size);
    row_of_terms(type, total, rest_of_x, total == FOLD_TOTAL_DOT ? rest_of_y : rest_of_x, to);
}

#define SCALARS_INTEGER(X, type) X(type)
#define SCALARS_REAL SCALARS_INTEGER
#define SCALARS_NARROW SCALARS_INTEGER
#define SCALARS_COMPLEX(X, type)
#define SCALARS_PAIR(X, type)
#define SCALARS(X, name, family, storage, scalar) SCALARS_##family(X, name)

#define DEFINE_EXTREME(type, total)                                        \
    static double extreme_##type##_##total(size_t count, const char *data) \
    {                                                                      \
        return extreme_of(FOLD_##type, FOLD_TOTAL_##total, count, data);   \
    }
#define DEFINE_TERMS(type, total)                                                            \
    static void terms_##type##_##total(size_t count, const char *x, const char *y, char *to) \
    {                                                                                        \
        terms_of(FOLD_##type, FOLD_TOTAL_##total, count, x, y, to);                          \
    }
#define DEFINE_KERNELS(type) FOLD_EXTREMES(DEFINE_EXTREME, type) FOLD_SUMS(DEFINE_TERMS, type)
FOLD_DEVICE_TYPES(SCALARS, DEFINE_KERNELS)

#define EXTREME_ENTRY(type, total) \
    .extreme[FOLD_##type][FOLD_TOTAL_##total] = extreme_##type##_##total,
#define TERMS_ENTRY(type, total) .terms[FOLD_##type][FOLD_TOTAL_##total] = terms_##type##_##total,
#define ENTRIES(type) FOLD_EXTREMES(EXTREME_ENTRY, type) FOLD_SUMS(TERMS_ENTRY, type)
const struct simd_totals TABLE_NAME(simd_totals_, SIMD_SET) = {FOLD_DEVICE_TYPES(SCALARS, ENTRIES)};
