// What the behaviours with kernels of their own share. They need a real GPU.
#pragma once

#include <cuda_runtime.h>
#include <mpi.h>

#include <cstdint>
#include <cstring>

extern "C" {
#include "tests/mpi/buffer.h"
#include "tests/mpi/harness.h"
#include "tests/streams/way.h"
}

#define RUNTIME(call) require_success(call, #call)

inline void require_success(cudaError_t error, const char *call)
{
    if (error != cudaSuccess)
        give_up("%s returned %s", call, cudaGetErrorName(error));
}

inline cudaStream_t new_stream()
{
    cudaStream_t stream = nullptr;
    start_gpu();
    RUNTIME(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    wait_for_all(); // making a context must not count against ALLFOLD_TIMEOUT
    return stream;
}

template <class Work>
cudaGraphExec_t capture(cudaStream_t stream, Work work)
{
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    RUNTIME(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    RUNTIME(cudaGetLastError());
    RUNTIME(cudaStreamEndCapture(stream, &graph));
    RUNTIME(cudaGraphInstantiateWithFlags(&instance, graph, 0));
    RUNTIME(cudaGraphDestroy(graph));
    return instance;
}

__host__ __device__ inline uint32_t mix(uint32_t bits)
{
    bits = (bits ^ bits >> 16) * 0x7feb352dU;
    bits = (bits ^ bits >> 15) * 0x846ca68bU;
    return bits ^ bits >> 16;
}

// Any rank can work out any other's input. Floats are such that the order of a sum shows.
template <class T>
__host__ __device__ T input_of(uint32_t key, int rank, uint32_t index)
{
    return static_cast<T>(static_cast<int32_t>(mix(mix(key + 0x9e3779b9U * rank) + index)));
}

template <class T>
__host__ __device__ T sum_of(uint32_t key, int ranks, uint32_t index)
{
    T sum = input_of<T>(key, 0, index);
    for (int rank = 1; rank < ranks; rank++)
        sum += input_of<T>(key, rank, index);
    return sum;
}

// For one in `rarity` keys, up to 65 us.
__device__ inline void delay_at_random(uint32_t key, int rank, uint32_t rarity)
{
    const uint32_t bits = mix(~key + 0x85ebca6bU * rank);
    if (bits % rarity == 0)
        __nanosleep(bits >> 16);
}

// Kept on the GPU, so that no host takes part in a check.
struct Tally {
    unsigned long long checks, wrong;
    uint32_t first_wrong_call, first_wrong_index;

    __device__ void note(bool right, uint32_t call, uint32_t index)
    {
        if (!right && atomicAdd(&wrong, 1) == 0) {
            first_wrong_call = call;
            first_wrong_index = index;
        }
    }
};

template <class T>
T *new_zeros(size_t count)
{
    T *memory = nullptr;
    RUNTIME(cudaMalloc(&memory, count * sizeof(T)));
    RUNTIME(cudaMemset(memory, 0, count * sizeof(T)));
    RUNTIME(cudaDeviceSynchronize());
    return memory;
}

// Waits for the GPU, and frees the tally.
inline void expect_tally(Tally *on_gpu, unsigned long long checks, const char *what)
{
    Tally tally;
    RUNTIME(cudaGetLastError());
    RUNTIME(cudaDeviceSynchronize());
    RUNTIME(cudaMemcpy(&tally, on_gpu, sizeof tally, cudaMemcpyDeviceToHost));
    expect(tally.wrong == 0, "%s: %llu are wrong, first element %u of call %u", what, tally.wrong,
           tally.first_wrong_index, tally.first_wrong_call);
    expect(tally.checks == checks, "%s: %llu of %llu calls were checked", what, tally.checks,
           checks);
    expect(allfold_stream_query(MPI_COMM_WORLD) == MPI_SUCCESS, "%s: the query failed", what);
    RUNTIME(cudaFree(on_gpu));
}
