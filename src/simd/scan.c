/* Scans. Each asks which magnitudes are over a limit, and looks only at bits, so the floating-point
 * mode plays no part. */
#include "src/simd/format.h"
#include "src/simd/simd.h"

#include <string.h>

#define LEADING_WORD (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 1 : 0)

/* The exponent and the top of the fraction; any lower bit sets the last one. */
SIMD_INLINE uint64_t binary128_code(const char *at)
{
    uint64_t word[2];
    memcpy(word, at, sizeof word);
    return word[LEADING_WORD] | (word[1 - LEADING_WORD] != 0);
}

/* The same for whichever format this is. */
SIMD_INLINE uint64_t long_double_code(const char *at)
{
#if SIMD_X87
    uint64_t word;
    uint16_t exponent;
    memcpy(&word, at, sizeof word);
    memcpy(&exponent, at + sizeof word, sizeof exponent);
    exponent &= 0x7fff;
    /* The CPU takes a number without its explicit leading bit for a NaN, unless it is denormal. */
    if ((word >> 63) < (exponent != 0))
        return UINT64_MAX;
    return (uint64_t)exponent << 48 | (word << 1 != 0);
#elif LDBL_MAX_EXP > DBL_MAX_EXP
    return binary128_code(at);
#else
    uint64_t word;
    memcpy(&word, at, sizeof word); /* a double, or the larger of two */
    return word;
#endif
}

SIMD_INLINE uint64_t code_at(enum fold_type scalar, const char *at)
{
    uint16_t half;
    uint32_t single;
    uint64_t full;
    if (scalar == FOLD_LONG_DOUBLE)
        return long_double_code(at);
    if (scalar == FOLD_F128)
        return binary128_code(at);
    switch (fold_traits(scalar)->size) {
    case sizeof(uint8_t):
        return (uint8_t)*at;
    case sizeof half:
        memcpy(&half, at, sizeof half);
        return half;
    case sizeof single:
        memcpy(&single, at, sizeof single);
        return single;
    default:
        memcpy(&full, at, sizeof full);
        return full;
    }
}

SIMD_INLINE bool is_over(enum fold_type type, uint64_t limit, const char *element)
{
    const struct fold_type_traits *traits = fold_traits(type);
    uint64_t magnitude = simd_format_magnitude(simd_format_of(traits->scalar));
    return (code_at(traits->scalar, element) & magnitude) > limit ||
           (traits->family == FOLD_FAMILY_COMPLEX &&
            (code_at(traits->scalar, element + traits->size / 2) & magnitude) > limit);
}

/* Stops at the limit's own exponent too, since it does not see the fraction. */
SIMD_INLINE struct simd_limit limit_for_x87(uint64_t limit)
{
    return (struct simd_limit){{0, 0x7fff}, 0x8000 - (limit >> 48), 0x8000, true};
}

SIMD_INLINE struct simd_limit limit_for_lanes(enum fold_type type, uint64_t limit)
{
    if (fold_traits(type)->scalar == FOLD_LONG_DOUBLE)
        return limit_for_x87(limit);
    uint64_t magnitude = simd_format_magnitude(simd_format_of(fold_traits(type)->scalar));
    uint64_t every_lane = UINT64_MAX / (2 * magnitude + 1);
    struct simd_limit lanes = {{magnitude * every_lane, magnitude * every_lane},
                               (magnitude - limit) * every_lane,
                               (magnitude + 1) * every_lane,
                               false};
    size_t size = fold_traits(type)->size;
    if (fold_traits(type)->family == FOLD_FAMILY_PAIR)
        for (size_t at = 0; at < sizeof lanes.magnitude; at += size)
            memset((char *)lanes.magnitude + at + size / 2, 0, size / 2);
    return lanes;
}

/* Adds the elements from `begin` to `end` that are over the limit. */
SIMD_INLINE struct finding tally(enum fold_type type, uint64_t limit, const char *data,
                                 size_t begin, size_t end, struct finding found)
{
    for (size_t i = begin; i < end; i++)
        if (__builtin_expect(is_over(type, limit, data + i * fold_traits(type)->size), false) &&
            found.bad++ == 0)
            found.first = i;
    return found;
}

/* Vectors skip what is clean, and the line at which they stop is counted one by one. */
SIMD_INLINE struct finding scan_long(enum fold_type type, uint64_t limit, size_t count,
                                     const char *data, bool first_is_enough)
{
    size_t size = fold_traits(type)->size;
    size_t line = SIMD_LINE / size;
    struct simd_limit lanes = limit_for_lanes(type, limit);
    struct finding found = {0, 0};
    for (size_t i = 0; i < count && !(first_is_enough && found.bad > 0); i += line) {
        i += simd_chosen.wide->skip_within(&lanes, data + i * size, fold_span(type, count - i)) /
             size;
        found = tally(type, limit, data, i, count - i < line ? count : i + line, found);
    }
    return found;
}

SIMD_INLINE bool suits_vectors(enum fold_type type, size_t count)
{
    bool is_x87 = SIMD_X87 && sizeof(long double) == 16 && type != FOLD_LONG_DOUBLE_INDEX;
    enum fold_type scalar = fold_traits(type)->scalar;
    return scalar != FOLD_F128 && (scalar != FOLD_LONG_DOUBLE || is_x87) &&
           count > SIMD_LINE / fold_traits(type)->size;
}

SIMD_INLINE uint64_t limit_of_check(enum fold_type type, enum fold_check check)
{
    struct simd_format format = simd_format_of(fold_traits(type)->scalar);
    return simd_format_largest(format) + (check == FOLD_CHECK_NAN && format.has_infinity);
}

/* The limit is a power of two, so float32 and wider formats hold the bound on every partial result
 * exactly; and rounding never crosses a number that the format holds. */
SIMD_INLINE uint64_t overflow_limit(enum fold_type type, enum fold_op op, int sources)
{
    struct simd_format format = simd_format_of(fold_traits(type)->scalar);
    if (sources <= 1 || (op != FOLD_SUM && op != FOLD_PROD))
        return simd_format_largest(format);
    int bias = simd_format_bias(format);
    int top = (int)(simd_format_largest(format) >> format.fraction_bits) - bias;
    int exponent;
    if (op == FOLD_SUM)
        exponent = top - (32 - __builtin_clz((unsigned)sources - 1));
    else if (fold_traits(type)->family == FOLD_FAMILY_COMPLEX)
        exponent = (top + 1) / sources - 1; /* each step also adds two products */
    else
        exponent = top / sources;
    return exponent + bias > 0 ? (uint64_t)(exponent + bias) << format.fraction_bits : 0;
}

/* The long scan stays apart, so that a short one needs no stack frame. */
#define DEFINE_SCANS(context, name, family, storage, scalar)                               \
    __attribute__((noinline)) static struct finding scan_long_##name(                      \
        uint64_t limit, size_t count, const void *data, bool first_is_enough)              \
    {                                                                                      \
        return scan_long(FOLD_##name, limit, count, data, first_is_enough);                \
    }                                                                                      \
                                                                                           \
    SIMD_INLINE struct finding scan_##name(uint64_t limit, size_t count, const void *data, \
                                           bool first_is_enough)                           \
    {                                                                                      \
        return suits_vectors(FOLD_##name, count)                                           \
                   ? scan_long_##name(limit, count, data, first_is_enough)                 \
                   : tally(FOLD_##name, limit, data, 0, count, (struct finding){0, 0});    \
    }
FOLD_TYPES(DEFINE_SCANS, )

#define SCAN_CASE(context, name, family, storage, scalar)                                \
    case FOLD_##name:                                                                    \
        return fold_type_is_floating(FOLD_##name)                                        \
                   ? scan_##name(limit_of_check(FOLD_##name, check), count, data, false) \
                   : nothing;

struct finding simd_scan(enum fold_type type, enum fold_check check, size_t count, const void *data)
{
    const struct finding nothing = {0, 0};
    if (check == FOLD_CHECK_OFF)
        return nothing;
    switch (type) {
        FOLD_TYPES(SCAN_CASE, )
    default:
        return nothing;
    }
}

#define OVERFLOW_CASE(context, name, family, storage, scalar) \
    case FOLD_##name:                                         \
        return !fold_type_is_floating(FOLD_##name) ||         \
               scan_##name(overflow_limit(FOLD_##name, op, sources), count, data, true).bad == 0;

bool simd_cannot_overflow(enum fold_type type, enum fold_op op, int sources, size_t count,
                          const void *data)
{
    switch (type) {
        FOLD_TYPES(OVERFLOW_CASE, )
    default:
        return false;
    }
}
