/* The right answers, one element at a time. It shares no code with the library. */
#ifndef ALLFOLD_TESTS_REFERENCE_H
#define ALLFOLD_TESTS_REFERENCE_H

#include "device/fold_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The order of a fold, for two sources or more: it is the fold of so many, op that of the rest. */
int reference_split(int sources);

/* The fold of the sources, at any alignment. Leaves the padding of pairs alone. */
void reference_fold(enum fold_type type, enum fold_op op, size_t count, int sources,
                    const void *const *source, void *result);

/* A sum of floats, each times its source's weight or, if there are no weights, over `divisor`. */
void reference_scaled(enum fold_type type, size_t count, int sources, const void *const *source,
                      const double *weights, int divisor, void *result);

/* Hands over a total's terms, as doubles. Complex numbers count as their parts. */
void reference_terms(enum fold_type type, enum fold_total total, size_t count, const void *x,
                     const void *y, void (*take)(void *context, double term), void *context);

/* A total so far. Sums are exact, and the result is rounded once. */
enum { REFERENCE_COUNTERS = 2240 };
struct reference_total {
    enum fold_total total;
    double plain; /* the extreme, or the sum of what is not finite */
    __extension__ __int128 counters[REFERENCE_COUNTERS];
};

void reference_total_start(struct reference_total *so_far, enum fold_total total);
void reference_total_add(struct reference_total *so_far, enum fold_type type, size_t count,
                         const void *x, const void *y);
double reference_total_result(const struct reference_total *so_far);

/* Seeded elements for a total: near either end of the range or not, alike or far apart in size,
 * often cancelling, and now and then not finite. */
void reference_fill_terms(enum fold_type type, uint64_t seed, size_t count, void *data);

/* Whether one element is a NaN or, under FOLD_CHECK_FINITE, an infinity. */
bool reference_is_bad(enum fold_type type, enum fold_check check, const void *element);

/* The first element whose bits differ, or `count`. Any NaN equals any NaN; padding is ignored. */
size_t reference_first_difference(enum fold_type type, size_t count, const void *expected,
                                  const void *actual);

enum reference_values {
    REFERENCE_ORDINARY, /* finite, and such that the order of a fold shows in its result */
    REFERENCE_SPECIAL   /* also zeros, denormals, extremes, infinities, NaNs and ties */
};

/* Seeded inputs that make `op` show its faults. Leaves the padding of pairs alone. */
void reference_fill(enum fold_type type, enum fold_op op, enum reference_values values,
                    uint64_t seed, size_t count, void *data);

/* A seeded generator for property tests. */
uint64_t reference_random(uint64_t *state);

#ifdef __cplusplus
}
#endif

#endif
