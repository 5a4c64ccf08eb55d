/* Who wants which elements of a result. That is all that tells the reductions apart. */
#ifndef ALLFOLD_BASE_SHARES_H
#define ALLFOLD_BASE_SHARES_H

#include "src/base/collectives.h"
#include "src/base/sizes.h"

enum receivers { RECEIVERS_ROOT, RECEIVERS_EQUAL_BLOCKS, RECEIVERS_LISTED_BLOCKS };

/* Of a result that not every rank wants whole. Ranks are the communicator's. */
struct shares {
    enum collective_kind collective; /* for ranks to compare; routes go by the rest */
    enum receivers receivers;
    int root;
    uint32_t signature; /* for ranks to compare: the root, the number of blocks, or their digest */
    size_t block;       /* the root's elements, or those of each equal block */
    const size_t *starts; /* of the listed blocks, and the end of the last */
    struct range own;
};

static inline struct range shares_of(const struct shares *shares, int rank)
{
    if (shares->receivers == RECEIVERS_ROOT)
        return (struct range){0, rank == shares->root ? shares->block : 0};
    if (shares->receivers == RECEIVERS_EQUAL_BLOCKS)
        return (struct range){(size_t)rank * shares->block, shares->block};
    return (struct range){shares->starts[rank], shares->starts[rank + 1] - shares->starts[rank]};
}

#endif
