/* The fold of two operands, right = left op right. It has kernels of its own and is inline, because
 * it competes with an MPI_Reduce_local of about 30 cycles. */
#ifndef ALLFOLD_SIMD_ONTO_H
#define ALLFOLD_SIMD_ONTO_H

#include "src/simd/fold.h"
#include "src/simd/mode.h"

/* Returns false, and does nothing, if the type or the floating-point mode needs simd_fold. */
SIMD_INLINE bool simd_try_onto(enum fold_type type, enum fold_op op, size_t count, const void *left,
                               void *right)
{
    simd_onto *brief = simd_chosen.brief->onto[type][op];
    /* Types that have a kernel all share one mode. */
    if (brief == NULL || (fold_type_is_floating(type) && !simd_mode_is_default(FOLD_F64)))
        return false;
    size_t bytes = count * fold_traits(type)->size;
    size_t lines = bytes - bytes % SIMD_LINE;
    if (lines < bytes)
        brief((const char *)left + lines, (char *)right + lines, bytes - lines);
    if (lines > 0)
        simd_chosen.wide->onto[type][op](left, right, lines);
    return true;
}

static inline void simd_fold_onto(enum fold_type type, enum fold_op op, size_t count,
                                  const void *left, void *right)
{
    if (!simd_try_onto(type, op, count, left, right))
        simd_fold(&SIMD_ONTO(type, op, count, left, right), SIMD_CACHED);
}

#endif
