#include "examples/cg/vectors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool vectors_start(int node_rank)
{
    (void)node_rank;
    return false;
}

double *vectors_allocate(int count)
{
    double *vector = calloc((size_t)count, sizeof *vector);
    if (!vector) {
        perror("cg");
        exit(EXIT_FAILURE);
    }
    return vector;
}

void vectors_free(double *vector)
{
    free(vector);
}

void vectors_put(int count, const double *host, double *vector)
{
    memcpy(vector, host, count * sizeof *host);
}

void vectors_get(int count, const double *vector, double *host)
{
    memcpy(host, vector, count * sizeof *host);
}

void vectors_laplace(int rows, int columns, const double *in, double *out)
{
    for (int row = 0; row < rows; row++, in += columns, out += columns) {
        for (int i = 0; i < columns; i++) {
            double sides = (i > 0 ? in[i - 1] : 0) + (i < columns - 1 ? in[i + 1] : 0);
            out[i] = 4 * in[i] - in[i - columns] - in[i + columns] - sides;
        }
    }
}

void vectors_dot(int count, const double *a, const double *b, double *dot)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    *dot = sum;
}

void vectors_wait(void)
{
}

void vectors_advance(int count, const double *rho, const double *curvature, const double *p,
                     const double *q, double *x, double *r)
{
    double step = *rho / *curvature;
    for (int i = 0; i < count; i++) {
        x[i] += step * p[i];
        r[i] -= step * q[i];
    }
}

void vectors_turn(int count, const double *rho, const double *old_rho, const double *r, double *p)
{
    double keep = *rho / *old_rho;
    for (int i = 0; i < count; i++)
        p[i] = r[i] + keep * p[i];
}
