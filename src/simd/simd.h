/* Reduce-copy and scans on the CPU, in the widest instruction set that it has. Every set gives the
 * same bits (NaN payloads aside), whatever floating-point mode the caller is in. */
#ifndef ALLFOLD_SIMD_SIMD_H
#define ALLFOLD_SIMD_SIMD_H

#include "src/base/fold.h"
#include "src/base/scaling.h"
#include "src/base/terms.h"

enum simd_set { SIMD_BEST, SIMD_PORTABLE, SIMD_AVX2, SIMD_AVX512 };

/* Picks the set for all later calls, before any thread makes one; the portable set serves until
 * then. Returns false, and changes nothing, if this CPU lacks it. */
bool simd_select(enum simd_set set);

/* "portable", "avx2" or "avx512". */
const char *simd_name(void);

enum simd_stores {
    SIMD_CACHED,
    /* The last destination bypasses the caches; its stores are fenced before the return. A hint: it
       takes x86, at least two lines, and a copy of an unpadded type or a fold (not of pairs or
       host-only types) into aligned elements. */
    SIMD_STREAMING
};

/* For at most a group of sources, or where the order cannot show: see fold.h. */
void simd_fold_from_left(const struct fold *fold, enum simd_stores stores);
void simd_fold_scaled_from_left(const struct fold *fold, const struct scaling *scaling);

/* A fold of one source into one destination. */
void simd_copy(enum fold_type type, size_t count, const void *source, void *destination,
               enum simd_stores stores);

/* The same with scaling. */
void simd_scale(enum fold_type type, const struct scaling *scaling, size_t count,
                const void *source, void *destination);

/* Folds terms in host memory onto a subtotal. */
void simd_total(const struct terms *terms, struct subtotal *subtotal);

void simd_join_sums(allfold_accumulator *sum, const allfold_accumulator *more);

/* Counts the bad elements of a floating type. */
struct finding simd_scan(enum fold_type type, enum fold_check check, size_t count,
                         const void *data);

/* True only if `data` is finite, and so small that a fold under `op` of `sources` arrays which all
 * pass this test is finite too. One pass, as fast as a scan. */
bool simd_cannot_overflow(enum fold_type type, enum fold_op op, int sources, size_t count,
                          const void *data);

#endif
