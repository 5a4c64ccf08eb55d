/* What the two halves of the totals' benchmark share. Valid as C and as CUDA C++. */
#ifndef ALLFOLD_TESTS_TOTALS_BENCH_H
#define ALLFOLD_TESTS_TOTALS_BENCH_H

#include "mpi/allfold.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct arrays {
    const double *x, *y;
    size_t count;
    MPI_Comm comm;
    int calls; /* in a row, for one timing */
};

/* Makes the calls, and returns the last one's result. */
typedef double contestant(const struct arrays *arrays);

/* Prints a row, and ends the job unless Allfold's result is `exact`. Collective. */
void compare(const char *title, contestant *allfold, contestant *peer, const struct arrays *arrays,
             double exact, double target);

/* The rows for a copy of the arrays on the GPU, if there is one. Without `y`, only the sum's. */
void compare_on_gpu(const char *kind, const struct arrays *arrays, double sum, double dot,
                    double target);

#ifdef __cplusplus
}
#endif

#endif
