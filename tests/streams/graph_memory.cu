// Buffers that a graph allocates itself. While it is captured, they are only addresses.
#include "tests/streams/kernels.cuh"

#include <initializer_list>

namespace
{

__device__ uint32_t replays_before;

__global__ void fill(float *input, uint32_t count, int rank)
{
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        input[i] = input_of<float>(replays_before, rank, i);
}

// One block.
__global__ void verify(const float *result, uint32_t count, int ranks, Tally *tally)
{
    const uint32_t replay = replays_before;
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        tally->note(result[i] == sum_of<float>(replay, ranks, i), replay, i);
    __syncthreads();
    if (threadIdx.x == 0) {
        tally->checks++;
        replays_before = replay + 1;
    }
}

void reduce_new_buffers(cudaStream_t stream, uint32_t count, Tally *tally)
{
    float *input = nullptr, *result = nullptr;
    RUNTIME(cudaMallocAsync(&input, count * sizeof(float), stream));
    RUNTIME(cudaMallocAsync(&result, count * sizeof(float), stream));
    fill<<<1, 256, 0, stream>>>(input, count, job.rank);
    const int error = allfold_allreduce_enqueue(input, result, count, ALLFOLD_FLOAT32, ALLFOLD_SUM,
                                                MPI_COMM_WORLD, stream);
    const char *const algorithm = algorithm_for(job.ranks, count * sizeof(float), false);
    expect(error == MPI_SUCCESS && took("gpu-stream") && strstr(last_detail(), algorithm),
           "%u elements: error %d, on %s (%s) instead of %s", count, error, last_route(),
           last_detail(), algorithm);
    verify<<<1, 256, 0, stream>>>(result, count, job.ranks, tally);
    RUNTIME(cudaFreeAsync(input, stream));
    RUNTIME(cudaFreeAsync(result, stream));
}

} // namespace

BEHAVIOUR(a_graph_allocates_its_buffers)
{
    constexpr int replays = 4;
    const cudaStream_t stream = new_stream();
    for (const uint32_t count : {250U, 25000U, 500000U}) {
        Tally *const tally = new_zeros<Tally>(1);
        const cudaGraphExec_t instance =
            capture(stream, [&] { reduce_new_buffers(stream, count, tally); });
        wait_for_all();
        for (int replay = 0; replay < replays; replay++)
            RUNTIME(cudaGraphLaunch(instance, stream));
        expect_tally(tally, replays, "a graph's own buffers");
        RUNTIME(cudaGraphExecDestroy(instance));
    }
    RUNTIME(cudaStreamDestroy(stream));
}
