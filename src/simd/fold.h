/* Folds of any number of sources, in the order of order.h. */
#ifndef ALLFOLD_SIMD_FOLD_H
#define ALLFOLD_SIMD_FOLD_H

#include "src/base/order.h"
#include "src/simd/simd.h"

void simd_fold_in_groups(const struct fold *fold, const struct scaling *scaling,
                         enum simd_stores stores);

/* Needs a source, a destination and an operator that applies to the type. */
static inline void simd_fold(const struct fold *fold, enum simd_stores stores)
{
    if (fold->sources <= ORDER_GROUP)
        simd_fold_from_left(fold, stores);
    else
        simd_fold_in_groups(fold, NULL, stores);
}

/* A sum with scaling. */
static inline void simd_fold_scaled(const struct fold *fold, const struct scaling *scaling)
{
    if (fold->sources <= ORDER_GROUP)
        simd_fold_scaled_from_left(fold, scaling);
    else
        simd_fold_in_groups(fold, scaling, SIMD_CACHED);
}

/* A fold in stages, for ranks that each do a part. Its partial results have this type, and
 * simd_fold joins them. `scaling` may be NULL. */
static inline enum fold_type simd_partial_type(enum fold_type type)
{
    return !fold_type_is_narrow(type) ? type : type == FOLD_C16 ? FOLD_C32 : FOLD_F32;
}

/* The first stage: the inputs of one group, whose weights come first, into one partial result. */
void simd_fold_to_partial(const struct fold *fold, const struct scaling *scaling);

/* The last: partial results into destinations of the fold's type. It divides and rounds. */
void simd_fold_partials(const struct fold *fold, const struct scaling *scaling);

#endif
