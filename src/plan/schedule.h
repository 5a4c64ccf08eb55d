/* The allreduce of one chunk among the nodes, as each node's list of
 * steps. Every node ends with the same bits. */
#ifndef ALLFOLD_PLAN_SCHEDULE_H
#define ALLFOLD_PLAN_SCHEDULE_H

#include "src/base/sizes.h"

#include <stdbool.h>

enum schedule_algorithm {
    /* Recursive doubling: all elements in each of about log2(n) steps. */
    SCHEDULE_DOUBLING,
    /* Reduce-scatter and allgather on a circulant graph: 2 (n - 1) / n of the elements in all, in
     * 2 ceil(log2(n)) steps, for any n. */
    SCHEDULE_HALVING
};

enum { STEP_NOBODY = -1 };

enum step_action { STEP_FOLD_THEIRS_FIRST, STEP_FOLD_THEIRS_LAST, STEP_KEEP_THEIRS };

/* Ranges lie in the `count` elements from schedule_origin on. From `count` on they wrap around. */
struct step {
    int to;
    int from;
    struct range sent;
    struct range received;
    enum step_action action;
    bool completes; /* in doubling: it leaves this node with the result */
};

struct schedule {
    enum schedule_algorithm algorithm;
    int nodes;
    int node;
    size_t count;
};

size_t schedule_origin(const struct schedule *schedule);

/* False past the last step. */
bool schedule_step(const struct schedule *schedule, int index, struct step *step);

#endif
