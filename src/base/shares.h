/* Who wants which elements, of the fold of which ranks. That is all that tells the reductions
 * apart. */
#ifndef ALLFOLD_BASE_SHARES_H
#define ALLFOLD_BASE_SHARES_H

#include "src/base/collectives.h"
#include "src/base/sizes.h"

#include <stdbool.h>

enum receivers {
    RECEIVERS_ROOT,
    RECEIVERS_EQUAL_BLOCKS,
    RECEIVERS_LISTED_BLOCKS,
    /* Each rank wants all elements, of the ranks up to itself or of those before it. */
    RECEIVERS_INCLUSIVE_PREFIX,
    RECEIVERS_EXCLUSIVE_PREFIX
};

/* Of a result that not every rank wants whole. Ranks are the communicator's. */
struct shares {
    enum collective_kind collective; /* for ranks to compare; routes go by the rest */
    enum receivers receivers;
    int root;
    uint32_t signature; /* for ranks to compare: the root, the number of blocks, or their digest */
    size_t block;       /* the elements of the root, of each equal block or of a prefix */
    const size_t *starts; /* of the listed blocks, and the end of the last */
    struct range own;
};

static inline bool shares_are_prefixes(const struct shares *shares)
{
    return shares->receivers >= RECEIVERS_INCLUSIVE_PREFIX;
}

/* How many ranks a rank's prefix holds. */
static inline int shares_prefix_of(const struct shares *shares, int rank)
{
    return rank + (shares->receivers == RECEIVERS_INCLUSIVE_PREFIX);
}

static inline struct range shares_of(const struct shares *shares, int rank)
{
    if (shares_are_prefixes(shares))
        return (struct range){0, shares_prefix_of(shares, rank) > 0 ? shares->block : 0};
    if (shares->receivers == RECEIVERS_ROOT)
        return (struct range){0, rank == shares->root ? shares->block : 0};
    if (shares->receivers == RECEIVERS_EQUAL_BLOCKS)
        return (struct range){(size_t)rank * shares->block, shares->block};
    return (struct range){shares->starts[rank], shares->starts[rank + 1] - shares->starts[rank]};
}

#endif
