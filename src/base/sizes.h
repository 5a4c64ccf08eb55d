/* Arithmetic on sizes and counts. */
#ifndef ALLFOLD_BASE_SIZES_H
#define ALLFOLD_BASE_SIZES_H

#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define CACHE_LINE ((size_t)64)
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t size_divide_up(size_t size, size_t divisor)
{
    return (size + divisor - 1) / divisor;
}

static inline size_t size_round_up(size_t size, size_t unit)
{
    return size_divide_up(size, unit) * unit;
}

/* A run of elements. */
struct range {
    size_t first;
    size_t count;
};

/* The index-th run of `stride` elements in `whole`: shorter or empty at the end. */
static inline struct range range_part(struct range whole, size_t stride, size_t index)
{
    size_t skipped = size_min(stride * index, whole.count);
    return (struct range){whole.first + skipped, size_min(stride, whole.count - skipped)};
}

/* The elements of `range` that lie in `window`, counted from the window's first. */
static inline struct range range_within(struct range range, struct range window)
{
    size_t first = size_max(range.first, window.first);
    size_t end = size_min(range.first + range.count, window.first + window.count);
    return first < end ? (struct range){first - window.first, end - first} : (struct range){0, 0};
}

#endif
