/* What the solver's ranks tell each other: exchange_mpi.c by blocking calls of the MPI,
 * exchange_graph.cu by calls of Allfold's that a CUDA graph replays. */
#ifndef CG_EXCHANGE_H
#define CG_EXCHANGE_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { LARGEST_SIDE = 8192 };

struct solver {
    int rank, ranks;
    int side, first_row, rows, count;
    bool on_gpu, staged, exact;
    double seconds; /* for which to repeat the solve; 0 for once */
    double *x, *r, *q, *sums;
    double *p; /* has the neighbours' edge rows before and after it */
    int allreduce_calls;
    double allreduce_seconds;
};

/* Whether the host waits for each exchange. If not, they are ordered with the work of vectors.h. */
extern const bool exchange_blocks;

void exchange_start(const struct solver *s);
void exchange_finish(void);

/* Sums one number over the ranks, in place. */
void exchange_sum(struct solver *s, double *number);

/* The dot product of all ranks' parts, whose sum is rounded once. */
void exchange_exact_dot(struct solver *s, const double *a, const double *b, double *dot);

/* Fetches the rows before and after p. */
void exchange_edges(const struct solver *s);

/* Does the work of `iterate`, which must be the same every time. */
void exchange_run(struct solver *s, void (*iterate)(struct solver *));

#ifdef __cplusplus
}
#endif

#endif
