// Replays calls= calls, in graphs that mix collectives, sizes and algorithms. Before each call a
// kernel writes new data, late on some ranks, and another behind it checks every bit.
#include "tests/streams/kernels.cuh"

#include <algorithm>
#include <cstdio>

#include "tests/support/reference.h"

namespace
{

constexpr uint32_t graphs = 4, calls_of_a_graph = 250;
constexpr size_t most_block_bytes = 2 * MIB;

// Elements are floats or uint32_t, and are handled as bits.
struct Step {
    collective kind;
    bool floats;
    int rank, ranks, root;
    uint32_t number; // within its replay
    uint32_t count, inputs, results;
    uint32_t *input, *result;
};

// Calls so far. The last kernel of each replay moves it on.
__device__ uint32_t calls_before;

__device__ uint32_t input_bits(const Step &step, uint32_t key, int rank, uint32_t index)
{
    return step.floats ? __float_as_uint(input_of<float>(key, rank, index))
                       : input_of<uint32_t>(key, rank, index);
}

__device__ uint32_t result_bits(const Step &step, uint32_t key, uint32_t index)
{
    if (step.kind == ALLGATHER)
        return input_bits(step, key, static_cast<int>(index / step.count), index % step.count);
    if (step.kind == BCAST)
        return input_bits(step, key, step.root, index);
    if (step.kind == REDUCE_SCATTER)
        index += step.rank * step.count;
    return step.floats ? __float_as_uint(sum_of<float>(key, step.ranks, index))
                       : sum_of<uint32_t>(key, step.ranks, index);
}

__global__ void fill(Step step)
{
    const uint32_t key = mix(calls_before + step.number);
    delay_at_random(key, step.rank, 128);
    for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < step.inputs;
         i += gridDim.x * blockDim.x)
        step.input[i] = input_bits(step, key, step.rank, i);
}

__global__ void verify(Step step, Tally *tally)
{
    const uint32_t call = calls_before + step.number, key = mix(call);
    const uint32_t first = blockIdx.x * blockDim.x + threadIdx.x;
    for (uint32_t i = first; i < step.results; i += gridDim.x * blockDim.x)
        tally->note(step.result[i] == result_bits(step, key, i), call, i);
    if (first == 0)
        atomicAdd(&tally->checks, 1);
}

__global__ void count_calls(uint32_t calls)
{
    calls_before += calls;
}

uint32_t blocks_for(uint32_t elements)
{
    return std::min(elements / 512 + 1, 256U);
}

// All calls share their buffers, so that what is read too early or written too late is wrong.
class Stress
{
  public:
    Stress() : stream(new_stream()), tally(new_zeros<Tally>(1))
    {
        for (size_t i = 0; i < LENGTH(buffers); i++)
            buffers[i] = buffer_allocate(i < 2 ? TEST_DEVICE : TEST_POOL,
                                         most_block_bytes * job.ranks + MAX_OFFSET);
        wait_for_all();
    }

    ~Stress()
    {
        for (buffer &each : buffers)
            buffer_free(&each);
        RUNTIME(cudaStreamDestroy(stream));
    }

    uint32_t pick(size_t choices)
    {
        return static_cast<uint32_t>(reference_random(&seed) % choices);
    }

    void enqueue_calls(uint32_t calls)
    {
        for (uint32_t number = 0; number < calls; number++)
            enqueue_call(number);
        count_calls<<<1, 1, 0, stream>>>(calls);
    }

    const cudaStream_t stream;
    Tally *const tally;

  private:
    // Each graph has a few blocks beyond a push, and one that takes several chunks if it is staged.
    size_t pick_bytes(uint32_t number)
    {
        if (number == 100)
            return MIB + pick(most_block_bytes - MIB);
        if (number % 25 == 7)
            return 64 * KIB + 4 + pick(64 * KIB);
        return 4 + pick(number % 10 == 3 ? 64 * KIB : size_t{4} << pick(11));
    }

    void enqueue_call(uint32_t number)
    {
        Step step{};
        step.kind = static_cast<collective>(pick(COLLECTIVES));
        step.floats = pick(2) == 0;
        step.rank = job.rank;
        step.ranks = job.ranks;
        step.root = static_cast<int>(pick(job.ranks));
        step.number = number;
        step.count = static_cast<uint32_t>(pick_bytes(number) / 4);
        step.inputs = step.count * (step.kind == REDUCE_SCATTER ? job.ranks : 1);
        step.results = step.count * (step.kind == ALLGATHER ? job.ranks : 1);

        const bool pooled = pick(4) == 0, in_place = pick(2) == 0 || step.kind == BCAST;
        const uint32_t which = pick(2), shift = pick(4) == 0 ? pick(4) + job.rank % 4 : 0;
        const buffer *const pair = &buffers[pooled ? 2 : 0];
        step.result = static_cast<uint32_t *>(buffer_data(&pair[which])) + shift;
        step.input = !in_place ? static_cast<uint32_t *>(buffer_data(&pair[1 - which]))
                               : step.result + (step.kind == ALLGATHER ? job.rank * step.count : 0);

        fill<<<blocks_for(step.inputs), 256, 0, stream>>>(step);
        const int error = enqueue(step.kind, in_place ? MPI_IN_PLACE : step.input, step.result,
                                  step.count, step.floats ? ALLFOLD_FLOAT32 : ALLFOLD_UINT32,
                                  ALLFOLD_SUM, step.root, MPI_COMM_WORLD, stream);
        const char *const algorithm = algorithm_for(job.ranks, size_t{4} * step.count, !pooled);
        expect(error == MPI_SUCCESS && took("gpu-stream") && strstr(last_detail(), algorithm),
               "collective %d of %u: error %d, on %s (%s) instead of %s", step.kind, step.count,
               error, last_route(), last_detail(), algorithm);
        verify<<<blocks_for(step.results), 256, 0, stream>>>(step, tally);
    }

    uint64_t seed = job.seed;
    buffer buffers[4];
};

} // namespace

// Now and then some calls are not captured, or a host is late.
BEHAVIOUR(replays_give_no_wrong_bit)
{
    Stress stress;
    cudaGraphExec_t instances[graphs];
    for (cudaGraphExec_t &instance : instances)
        instance = capture(stress.stream, [&] { stress.enqueue_calls(calls_of_a_graph); });

    unsigned long long replayed = 0, others = 0;
    for (uint32_t replay = 0; replayed < job.calls; replay++) {
        if (stress.pick(16 * job.ranks) == static_cast<uint32_t>(job.rank))
            sleep_microseconds(1000);
        RUNTIME(cudaGraphLaunch(instances[replay < graphs ? replay : stress.pick(graphs)],
                                stress.stream));
        replayed += calls_of_a_graph;
        // Also keeps a host from running further ahead of another than ALLFOLD_TIMEOUT.
        if (replay % 8 == 1) {
            stress.enqueue_calls(10);
            others += 10;
            RUNTIME(cudaStreamSynchronize(stress.stream));
        }
    }
    expect_tally(stress.tally, replayed + others, "replays");
    if (job.rank == 0)
        printf("%llu calls were replayed\n", replayed);
    for (cudaGraphExec_t instance : instances)
        RUNTIME(cudaGraphExecDestroy(instance));
}
