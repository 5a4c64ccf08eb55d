/* What simd.c picks from: the builds of wide.c and brief.c, and the scalar code for pairs
 * and host-only types. All folds here expect the default floating-point mode. */
#ifndef ALLFOLD_SIMD_KERNELS_H
#define ALLFOLD_SIMD_KERNELS_H

#include "src/base/fold.h"
#include "src/base/scaling.h"
#include "src/base/terms.h"

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "Allfold promises IEEE results: build it without -ffast-math and -ffinite-math-only"
#endif

/* For functions whose type and operator are constants at each call, so that their switches vanish.
 */
#ifdef __OPTIMIZE__
#define SIMD_INLINE static inline __attribute__((always_inline))
#else
#define SIMD_INLINE static inline
#endif

/* A cache line, and a multiple of every vector's size. */
#define SIMD_LINE 64

/* Fold the bytes from `begin` to `end`: whole elements if brief, whole lines if wide. Streaming
 * needs an aligned last destination, and leaves the fence to the caller. */
typedef void simd_brief_fold(const struct fold *fold, size_t begin, size_t end);
typedef void simd_wide_fold(const struct fold *fold, size_t begin, size_t end, bool stream);

/* The same for two operands, of which the right one takes the result. */
typedef void simd_onto(const void *left, void *right, size_t bytes);

#define SIMD_ONTO(of_type, by_op, elements, left, right)    \
    ((struct fold){.type = (of_type),                       \
                   .op = (by_op),                           \
                   .count = (elements),                     \
                   .sources = 2,                            \
                   .destinations = 1,                       \
                   .source = (const void *[]){left, right}, \
                   .destination = (void *[]){right}})

/* Tests magnitudes in lanes of any width at once: (bits & magnitude) + bias carries into a lane's
 * sign bit just when the lane is over the limit, and never into the next lane. */
struct simd_limit {
    uint64_t magnitude[2]; /* repeats every 16 bytes; zero over what is not a floating value */
    uint64_t bias;
    uint64_t signs;
    bool x87; /* the lanes are x87 exponents: also stop at a number without its leading bit */
};

/* The folds are null for pairs and host-only types. */
struct simd_brief {
    simd_brief_fold *fold[FOLD_TYPE_COUNT][FOLD_OP_COUNT];
    simd_onto *onto[FOLD_TYPE_COUNT][FOLD_OP_COUNT];
};

struct simd_wide {
    simd_wide_fold *fold[FOLD_TYPE_COUNT][FOLD_OP_COUNT];
    simd_onto *onto[FOLD_TYPE_COUNT][FOLD_OP_COUNT];
    /* The offset of the first vector that is incomplete, or has a lane over the limit. */
    size_t (*skip_within)(const struct simd_limit *limit, const char *data, size_t bytes);
};

struct simd_scaled {
    void (*fold[FOLD_TYPE_COUNT])(const struct fold *fold, const struct scaling *scaling);
};

/* Elements become doubles in rows of this many. */
#define SIMD_ROW 16

struct simd_totals {
    double (*extreme[FOLD_TYPE_COUNT][FOLD_TOTAL_COUNT])(size_t count, const char *data);
    /* Doubles that have the same exact sum. Zeros fill the last row. */
    void (*terms[FOLD_TYPE_COUNT][FOLD_TOTAL_COUNT])(size_t count, const char *x, const char *y,
                                                     char *to);
};

SIMD_INLINE size_t simd_terms_per_element(enum fold_type type, enum fold_total total)
{
    return (type == FOLD_I64 || type == FOLD_U64) && total == FOLD_TOTAL_SUM ? 2 : 1;
}

/* Bins lie SIMD_BIN_BITS apart, so that what one drops from so many terms fits in the next. */
enum { SIMD_BIN_BITS = 44, SIMD_TERMS_PER_BIN = 128, SIMD_MOST_BINS = 6 };
enum { SIMD_MOST_TERMS = SIMD_TERMS_PER_BIN * SIMD_ROW };

/* Whole rows of doubles. Meanwhile a loop fetches `size` bytes for each, from two other places. */
struct simd_block {
    const char *terms;
    size_t count;
    uintptr_t next_x, next_y;
    size_t size;
};

/* NOLINTBEGIN(performance-no-int-to-ptr): the addresses may lie past an array's end. */
/* Into L2. Asking twice for a line is slower than asking once. */
SIMD_INLINE void simd_fetch_next(const struct simd_block *block, size_t offset)
{
    __builtin_prefetch((const void *)(block->next_x + offset), 0, 2);
    if (block->next_y != block->next_x)
        __builtin_prefetch((const void *)(block->next_y + offset), 0, 2);
}

/* From there into L1: a loop with much to do for each line has few of its loads in flight. */
SIMD_INLINE void simd_fetch_near(const char *term)
{
    __builtin_prefetch((const void *)((uintptr_t)term + 16 * (size_t)SIMD_LINE), 0, 3);
}
/* NOLINTEND(performance-no-int-to-ptr) */

struct simd_bins {
    size_t block;                                     /* the most terms in one */
    int (*top_field)(const struct simd_block *block); /* the greatest exponent field */
    /* By the number of bins, from 1. The first has this exponent field. Gives each bin's sum, in
     * units of its last place; or false if they do not span the terms. */
    bool (*fill[SIMD_MOST_BINS])(const struct simd_block *block, int field, int64_t *units);
};

/* Between a narrow float and float32. */
typedef void simd_convert(size_t count, const char *from, char *to);

struct simd_conversions {
    simd_convert *widen[FOLD_TYPE_COUNT];
    simd_convert *round[FOLD_TYPE_COUNT];
};

extern const struct simd_conversions simd_conversions_portable, simd_conversions_avx2,
    simd_conversions_avx512;
extern const struct simd_scaled simd_scaled_portable, simd_scaled_avx2, simd_scaled_avx512;
extern const struct simd_totals simd_totals_portable, simd_totals_avx2, simd_totals_avx512;
extern const struct simd_bins simd_bins_portable, simd_bins_avx2, simd_bins_avx512;
extern const struct simd_brief simd_brief_portable, simd_brief_avx2;
extern const struct simd_wide simd_wide_portable, simd_wide_avx2, simd_wide_avx512;

struct simd_choice {
    const char *name;
    const struct simd_wide *wide;
    const struct simd_brief *brief;
    const struct simd_scaled *scaled;
    const struct simd_totals *totals;
    const struct simd_bins *bins;
    const struct simd_conversions *conversions;
};

extern struct simd_choice simd_chosen __attribute__((visibility("hidden")));

/* simd_total, for a sum. */
void simd_accumulate(const struct terms *terms, allfold_accumulator *sum);

/* Pairs and host-only types, from two sources or more. */
void simd_scalar_fold(const struct fold *shared);

/* The values and indices of a padded type. */
void simd_scalar_copy(enum fold_type type, size_t count, const char *source, char *destination);

#endif
