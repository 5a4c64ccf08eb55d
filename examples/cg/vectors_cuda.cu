// Compiled with --fmad=false, all but the dot product round as in vectors_host.c.
#include "examples/cg/launch.cuh"
#include "examples/cg/vectors.h"

#include <cub/block/block_reduce.cuh>

namespace
{

constexpr int dot_threads = 1024;

// One block, so that the sum's order, and with it the whole run, is the same every time.
__global__ void dot_kernel(int count, const double *a, const double *b, double *dot)
{
    using Reduce = cub::BlockReduce<double, dot_threads>;
    __shared__ Reduce::TempStorage storage;
    double sum = 0;
    for (int i = threadIdx.x; i < count; i += dot_threads)
        sum += a[i] * b[i];
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0)
        *dot = sum;
}

} // namespace

bool vectors_start(int node_rank)
{
    int devices = 0;
    check(cudaGetDeviceCount(&devices));
    check(cudaSetDevice(node_rank % devices));
    return true;
}

double *vectors_allocate(int count)
{
    double *vector = nullptr;
    check(cudaMalloc(&vector, count * sizeof(double)));
    check(cudaMemset(vector, 0, count * sizeof(double)));
    return vector;
}

void vectors_free(double *vector)
{
    check(cudaFree(vector));
}

void vectors_put(int count, const double *host, double *vector)
{
    check(cudaMemcpy(vector, host, count * sizeof(double), cudaMemcpyHostToDevice));
}

void vectors_get(int count, const double *vector, double *host)
{
    check(cudaMemcpy(host, vector, count * sizeof(double), cudaMemcpyDeviceToHost));
}

void vectors_laplace(int rows, int columns, const double *in, double *out)
{
    for_each(rows * columns, [=] __device__(int i) {
        int column = i % columns;
        double sides = (column > 0 ? in[i - 1] : 0) + (column < columns - 1 ? in[i + 1] : 0);
        out[i] = 4 * in[i] - in[i - columns] - in[i + columns] - sides;
    });
}

void vectors_dot(int count, const double *a, const double *b, double *dot)
{
    dot_kernel<<<1, dot_threads>>>(count, a, b, dot);
    check(cudaGetLastError());
}

void vectors_wait()
{
    check(cudaStreamSynchronize(nullptr));
}

void vectors_advance(int count, const double *rho, const double *curvature, const double *p,
                     const double *q, double *x, double *r)
{
    for_each(count, [=] __device__(int i) {
        double step = *rho / *curvature;
        x[i] += step * p[i];
        r[i] -= step * q[i];
    });
}

void vectors_turn(int count, const double *rho, const double *old_rho, const double *r, double *p)
{
    for_each(count, [=] __device__(int i) { p[i] = r[i] + *rho / *old_rho * p[i]; });
}
