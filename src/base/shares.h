/* Who wants which elements of a result. That is all that tells the reductions apart. */
#ifndef ALLFOLD_BASE_SHARES_H
#define ALLFOLD_BASE_SHARES_H

#include "src/base/sizes.h"

#include <stdint.h>

enum collective_kind {
    COLLECTIVE_ALLREDUCE,
    COLLECTIVE_REDUCE,
    COLLECTIVE_SCATTER_BLOCK,
    COLLECTIVE_SCATTER,
    COLLECTIVE_KINDS
};

/* Of any collective but the first. Ranks are the communicator's. */
struct shares {
    enum collective_kind collective;
    int root;
    size_t block;         /* the root's elements, or those of each equal block */
    const size_t *starts; /* of the listed blocks, and the end of the last */
    uint32_t signature; /* for ranks to compare: the root, the number of blocks, or their digest */
    struct range own;
};

static inline struct range shares_of(const struct shares *shares, int rank)
{
    if (shares->collective == COLLECTIVE_REDUCE)
        return (struct range){0, rank == shares->root ? shares->block : 0};
    if (shares->collective == COLLECTIVE_SCATTER_BLOCK)
        return (struct range){(size_t)rank * shares->block, shares->block};
    return (struct range){shares->starts[rank], shares->starts[rank + 1] - shares->starts[rank]};
}

/* What messages know a call by. */
struct call_id {
    enum collective_kind collective;
    uint64_t number; /* among the communicator's calls of that collective, from 1 */
};

static inline const char *collective_kind_name(enum collective_kind collective)
{
    static const char *const names[COLLECTIVE_KINDS] = {
        "MPI_Allreduce", "MPI_Reduce", "MPI_Reduce_scatter_block", "MPI_Reduce_scatter"};
    return names[collective];
}

#endif
