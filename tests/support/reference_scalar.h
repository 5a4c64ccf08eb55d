/* For the reference alone: reads and writes one number of any scalar type, at any alignment. */
#ifndef ALLFOLD_TESTS_REFERENCE_SCALAR_H
#define ALLFOLD_TESTS_REFERENCE_SCALAR_H

#include "src/base/bits128.h"

#include <float.h>
#include <math.h>
#include <string.h>

static inline bool scalar_is_signed(enum fold_type type)
{
    return type == FOLD_I8 || type == FOLD_I16 || type == FOLD_I32 || type == FOLD_I64 ||
           type == FOLD_I128;
}

/* The x87 format fills only 10 of its bytes. */
static inline size_t scalar_used_bytes(enum fold_type type)
{
    return type == FOLD_LONG_DOUBLE && LDBL_MANT_DIG == 64 ? 10 : fold_traits(type)->size;
}

#define SCALAR_READ(type, at) (*(type *)memcpy(&(type){0}, at, sizeof(type)))
#define SCALAR_WRITE(type, value, at) memcpy(at, &(type){(type)(value)}, sizeof(type))

/* Extends the sign of signed types. Gives the bits of a floating type. */
static inline uint64_t scalar_load_integer(enum fold_type type, const void *at)
{
    bool is_signed = scalar_is_signed(type);
    switch (fold_traits(type)->size) {
    case 1:
        return is_signed ? (uint64_t)SCALAR_READ(int8_t, at) : SCALAR_READ(uint8_t, at);
    case 2:
        return is_signed ? (uint64_t)SCALAR_READ(int16_t, at) : SCALAR_READ(uint16_t, at);
    case 4:
        return is_signed ? (uint64_t)SCALAR_READ(int32_t, at) : SCALAR_READ(uint32_t, at);
    default:
        return SCALAR_READ(uint64_t, at);
    }
}

static inline void scalar_store_integer(enum fold_type type, uint64_t value, void *at)
{
    switch (fold_traits(type)->size) {
    case 1:
        SCALAR_WRITE(uint8_t, value, at);
        break;
    case 2:
        SCALAR_WRITE(uint16_t, value, at);
        break;
    case 4:
        SCALAR_WRITE(uint32_t, value, at);
        break;
    default:
        SCALAR_WRITE(uint64_t, value, at);
    }
}

/* The same two, for up to 128 bits. */
static inline uint128 scalar_load_wide(enum fold_type type, const void *at)
{
    if (fold_traits(type)->size == sizeof(uint128))
        return SCALAR_READ(uint128, at);
    uint64_t bits = scalar_load_integer(type, at);
    return scalar_is_signed(type) ? (uint128)(int64_t)bits : bits;
}

static inline void scalar_store_wide(enum fold_type type, uint128 value, void *at)
{
    if (fold_traits(type)->size == sizeof(uint128))
        SCALAR_WRITE(uint128, value, at);
    else
        scalar_store_integer(type, (uint64_t)value, at);
}

struct narrow_format {
    int fraction_bits;
    int bias;
    uint32_t sign;
    uint32_t largest; /* the code of the largest finite number */
    bool has_infinity;
};

static inline struct narrow_format narrow_format(enum fold_type type)
{
    switch (type) {
    case FOLD_F16:
        return (struct narrow_format){10, 15, 0x8000, 0x7bff, true};
    case FOLD_BF16:
        return (struct narrow_format){7, 127, 0x8000, 0x7f7f, true};
    case FOLD_E4M3:
        return (struct narrow_format){3, 7, 0x80, 0x7e, false};
    default:
        return (struct narrow_format){2, 15, 0x80, 0x7b, true};
    }
}

static inline float narrow_decode(struct narrow_format format, uint32_t code)
{
    uint32_t magnitude = code & (format.sign - 1);
    int exponent = (int)(magnitude >> format.fraction_bits);
    uint32_t one = 1U << format.fraction_bits;
    float value;
    if (magnitude > format.largest)
        value = format.has_infinity && magnitude == format.largest + 1 ? INFINITY : NAN;
    else if (exponent == 0)
        value = ldexpf((float)magnitude, 1 - format.bias - format.fraction_bits);
    else
        value =
            ldexpf((float)(one + magnitude % one), exponent - format.bias - format.fraction_bits);
    return (code & format.sign) != 0 ? -value : value;
}

/* Rounds to nearest even. What overflows takes the code after the largest: infinity, or NaN. */
static inline uint32_t narrow_encode(struct narrow_format format, float value)
{
    uint32_t sign = signbit(value) ? format.sign : 0;
    if (isnan(value))
        return format.sign - 1;
    if (isinf(value))
        return sign | (format.largest + 1);
    int lowest = 1 - format.bias;
    int exponent = value == 0 || ilogbf(value) < lowest ? lowest : ilogbf(value);
    uint32_t steps = (uint32_t)rintf(ldexpf(fabsf(value), format.fraction_bits - exponent));
    uint32_t magnitude = ((uint32_t)(exponent - lowest) << format.fraction_bits) + steps;
    return sign | (magnitude > format.largest ? format.largest + 1 : magnitude);
}

/* Each of the following takes its own type, and any narrower floating type. */

static inline float scalar_load_float(enum fold_type type, const void *at)
{
    if (type == FOLD_F32)
        return SCALAR_READ(float, at);
    return narrow_decode(narrow_format(type), (uint32_t)scalar_load_integer(type, at));
}

static inline double scalar_load_double(enum fold_type type, const void *at)
{
    return type == FOLD_F64 ? SCALAR_READ(double, at) : scalar_load_float(type, at);
}

/* A binary128 is rounded. */
static inline long double scalar_load_long_double(enum fold_type type, const void *at)
{
    if (type == FOLD_F128)
        return (long double)SCALAR_READ(binary128, at);
    return type == FOLD_LONG_DOUBLE ? SCALAR_READ(long double, at) : scalar_load_double(type, at);
}

static inline binary128 scalar_load_quad(enum fold_type type, const void *at)
{
    return type == FOLD_F128 ? SCALAR_READ(binary128, at) : scalar_load_long_double(type, at);
}

static inline void scalar_store_float(enum fold_type type, float value, void *at)
{
    if (type == FOLD_F32)
        SCALAR_WRITE(float, value, at);
    else
        scalar_store_integer(type, narrow_encode(narrow_format(type), value), at);
}

static inline void scalar_store_double(enum fold_type type, double value, void *at)
{
    if (type == FOLD_F64)
        SCALAR_WRITE(double, value, at);
    else
        scalar_store_float(type, (float)value, at);
}

static inline void scalar_store_long_double(enum fold_type type, long double value, void *at)
{
    if (type == FOLD_LONG_DOUBLE) {
        memset(at, 0, sizeof value);
        memcpy(at, &value, scalar_used_bytes(type));
    } else if (type == FOLD_F128) {
        SCALAR_WRITE(binary128, value, at);
    } else {
        scalar_store_double(type, (double)value, at);
    }
}

static inline void scalar_store_quad(enum fold_type type, binary128 value, void *at)
{
    if (type == FOLD_F128)
        SCALAR_WRITE(binary128, value, at);
    else
        scalar_store_long_double(type, (long double)value, at);
}

/* Of a pair, as whichever type its index has. */
static inline double pair_load_index(enum fold_type type, const void *pair)
{
    const char *at = (const char *)pair + fold_traits(type)->size / 2;
    return fold_index_type(type) == FOLD_I32 ? SCALAR_READ(int32_t, at)
                                             : scalar_load_double(fold_index_type(type), at);
}

static inline void pair_store_index(enum fold_type type, int32_t index, void *pair)
{
    char *at = (char *)pair + fold_traits(type)->size / 2;
    if (fold_index_type(type) == FOLD_I32)
        SCALAR_WRITE(int32_t, index, at);
    else
        scalar_store_double(fold_index_type(type), index, at);
}

#endif
