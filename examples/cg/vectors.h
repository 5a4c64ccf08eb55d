/* The solver's local work: vectors_host.c does it on the CPU, vectors_cuda.cu on a GPU. Every
 * pointer, those to single numbers too, is to memory from vectors_allocate unless named `host`. */
#ifndef CG_VECTORS_H
#define CG_VECTORS_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns whether the vectors live on a GPU. */
bool vectors_start(int node_rank);

/* Zeroed. */
double *vectors_allocate(int count);
void vectors_free(double *vector);
void vectors_put(int count, const double *host, double *vector);
void vectors_get(int count, const double *vector, double *host);

/* out = A in, for the five-point Laplacian. `in` has one more row before it, and one after. */
void vectors_laplace(int rows, int columns, const double *in, double *out);

void vectors_dot(int count, const double *a, const double *b, double *dot);

/* Completes the work so far, as MPI needs it to be. vectors_get does so too. */
void vectors_wait(void);

/* With a = rho / curvature: x += a p, r -= a q. */
void vectors_advance(int count, const double *rho, const double *curvature, const double *p,
                     const double *q, double *x, double *r);

/* p = r + (rho / old_rho) p. */
void vectors_turn(int count, const double *rho, const double *old_rho, const double *r, double *p);

#ifdef __cplusplus
}
#endif

#endif
