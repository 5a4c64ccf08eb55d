/* What one rank brings to a total. */
#ifndef ALLFOLD_BASE_TERMS_H
#define ALLFOLD_BASE_TERMS_H

#include "device/allfold/device/accumulator.h"
#include "device/fold_types.h"

struct terms {
    enum fold_type type; /* an integer, a real or a narrow float, of up to 64 bits */
    enum fold_total total;
    size_t count;
    const void *x;
    const void *y; /* `x` again, but in a dot product */
};

/* Those so far: one of the two. */
struct subtotal {
    allfold_accumulator *sum;
    double extreme; /* starts as fold_total_identity */
};

static inline size_t terms_bytes(const struct terms *terms)
{
    return terms->count * fold_traits(terms->type)->size * (terms->total == FOLD_TOTAL_DOT ? 2 : 1);
}

static inline bool terms_are_summed(const struct terms *terms)
{
    return fold_total_op(terms->total) == FOLD_SUM;
}

#endif
