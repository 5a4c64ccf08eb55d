/* What simd.c picks from: the builds of wide.c and brief.c, and the scalar code for pairs
 * and host-only types. All folds here expect the default floating-point mode. */
#ifndef ALLFOLD_SIMD_KERNELS_H
#define ALLFOLD_SIMD_KERNELS_H

#include "src/base/fold.h"
#include "src/base/scaling.h"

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

struct simd_totals {
    double (*total[FOLD_TYPE_COUNT][FOLD_TOTAL_COUNT])(size_t count, const char *data);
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
extern const struct simd_brief simd_brief_portable, simd_brief_avx2;
extern const struct simd_wide simd_wide_portable, simd_wide_avx2, simd_wide_avx512;

struct simd_choice {
    const char *name;
    const struct simd_wide *wide;
    const struct simd_brief *brief;
    const struct simd_scaled *scaled;
    const struct simd_totals *totals;
    const struct simd_conversions *conversions;
};

extern struct simd_choice simd_chosen __attribute__((visibility("hidden")));

/* Pairs and host-only types, from two sources or more. */
void simd_scalar_fold(const struct fold *shared);

/* The values and indices of a padded type. */
void simd_scalar_copy(enum fold_type type, size_t count, const char *source, char *destination);

#endif
