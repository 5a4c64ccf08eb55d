/* The one primitive, reduce-copy, as the host code and the GPU launcher both take it:
 *
 *     destination[j][i] = ((source[0][i] op source[1][i]) op source[2][i]) ...   for every j
 *
 * Over 8 sources are bracketed as order.h says. Pointers may have any alignment. A destination may
 * be a source, but overlaps nothing in part. One source is a bit-exact copy. The padding of a pair
 * is never written. */
#ifndef ALLFOLD_BASE_FOLD_H
#define ALLFOLD_BASE_FOLD_H

#include "device/fold_types.h"

struct fold {
    enum fold_type type;
    enum fold_op op;
    size_t count; /* elements */
    int sources;
    int destinations;
    const void *const *source;
    void *const *destination;
};

/* What a scan found. */
struct finding {
    uint64_t first; /* the first bad element; meaningless if there is none */
    uint64_t bad;   /* how many elements are bad */
};

/* Adds what a scan has found in a later piece, which starts at element `first`. */
static inline void finding_add(struct finding *finding, uint64_t first, struct finding piece)
{
    if (finding->bad == 0)
        finding->first = first + piece.first;
    finding->bad += piece.bad;
}

#endif
