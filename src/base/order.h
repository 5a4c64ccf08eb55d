/* The order of every fold on the host. It depends on the number of operands alone: 0-7 from the
 * left, 8-15 from the left and so on, and then those results in groups of 8 in the same way.
 * device/allfold/device/detail/order.cuh has the same for kernels.
 *
 * So the ranks form a tree. A block of `width` ranks, a power of 8, starts at a multiple of that,
 * and only the last can be short. Its partial result is the fold of its 8 parts' from the left. */
#ifndef ALLFOLD_BASE_ORDER_H
#define ALLFOLD_BASE_ORDER_H

#include "src/base/sizes.h"

#include <stdbool.h>

enum { ORDER_GROUP = 8, ORDER_MOST_PENDING = 12 };

/* For a fold that takes one operand after another, on a stack: having pushed this one, it replaces
 * the top two by their fold so many times. */
static inline int order_joins(int operand, int operands)
{
    const bool is_last = operand == operands - 1;
    int joins = 0;
    for (; operand > 0; operand /= ORDER_GROUP) {
        joins += operand % ORDER_GROUP != 0;
        if (!is_last && operand % ORDER_GROUP != ORDER_GROUP - 1)
            break;
    }
    return joins;
}

/* Of groups within groups; 1 up to 8 operands. */
static inline int order_levels(int operands)
{
    int levels = 1;
    for (int last = operands - 1; last >= ORDER_GROUP; last /= ORDER_GROUP)
        levels++;
    return levels;
}

/* The room that such a stack needs. */
static inline int order_pending(int operands)
{
    return order_levels(operands) + 1;
}

/* The ranks of the block that holds one. */
static inline struct range order_block(int rank, int width, int ranks)
{
    const int first = rank - rank % width;
    return (struct range){(size_t)first,
                          1 + size_min((size_t)width - 1, (size_t)(ranks - 1 - first))};
}

#endif
