// Runs a lambda for each index, on the default stream.
#pragma once

#include <cstdio>
#include <cstdlib>

constexpr int threads = 256;

inline void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "cg: CUDA: %s\n", cudaGetErrorString(error));
        std::exit(EXIT_FAILURE);
    }
}

template <typename Body>
__global__ void each_kernel(int count, Body body)
{
    int i = blockIdx.x * threads + threadIdx.x;
    if (i < count)
        body(i);
}

template <typename Body>
void for_each(int count, Body body)
{
    each_kernel<<<(count + threads - 1) / threads, threads>>>(count, body);
    check(cudaGetLastError());
}
