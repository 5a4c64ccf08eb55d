/* One array, of which each rank has a random part, and its exact total. All ranks make all of it
 * from one seed, so the answer knows nothing of the ranks. */
#ifndef ALLFOLD_TESTS_TOTALS_TRIAL_H
#define ALLFOLD_TESTS_TOTALS_TRIAL_H

#include "tests/api/api.h"

struct trial {
    struct buffer buffers[2];
    struct element element;
    enum fold_total total;
    allfold_op op; /* 0 in a dot product */
    size_t count;  /* of the whole array */
    size_t first;  /* this rank's part */
    MPI_Count own;
    const char *x, *y;
    uint64_t seed;
    double answer;
};

/* With room for `job.largest` bytes in each array. */
struct trial trial_open(enum test_memory of_x, enum test_memory of_y);
void trial_close(struct trial *trial);

bool trial_applies(struct element element, enum fold_total total);

/* Picks a size, the ranks' parts and their alignments, and fills the arrays. */
void trial_pick(struct trial *trial, struct element element, enum fold_total total);

/* New values in the same places. */
void trial_fill(struct trial *trial);

/* The rest of this rank's part, from element `first` on. */
const char *trial_from(const struct trial *trial, const char *array, MPI_Count first);

void trial_expect(const struct trial *trial, int error, double result);

/* `bytes` zeros. */
void *zeros_in(enum test_memory kind, size_t bytes);

static const struct element doubles = {ALLFOLD_FLOAT64, FOLD_F64};

#endif
