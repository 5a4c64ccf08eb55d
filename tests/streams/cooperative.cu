// A late rank's kernel needs the whole card, while its peers have reached the call behind it.
#include "tests/streams/kernels.cuh"

#include <cooperative_groups.h>

namespace
{

constexpr int threads = 1024;

__global__ void write_together(uint32_t *value, uint32_t key, int rank)
{
    const auto grid = cooperative_groups::this_grid();
    grid.sync();
    if (grid.thread_rank() == 0)
        *value = input_of<uint32_t>(key, rank, 0);
}

__global__ void verify(const uint32_t *value, uint32_t key, int ranks, Tally *tally)
{
    tally->note(*value == sum_of<uint32_t>(key, ranks, 0), key, 0);
    tally->checks++;
}

unsigned blocks_that_fill()
{
    int device = 0, multiprocessors = 0, each = 0;
    RUNTIME(cudaGetDevice(&device));
    RUNTIME(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
    RUNTIME(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, write_together, threads, 0));
    return static_cast<unsigned>(multiprocessors * each);
}

void sleep_a_while(void *)
{
    sleep_microseconds(20000);
}

} // namespace

// steps=1 launches in the older way. The first launch is small, and changes nothing.
BEHAVIOUR(a_cooperative_launch_gets_the_whole_card)
{
    constexpr uint32_t calls = 6;
    const cudaStream_t stream = new_stream();
    Tally *const tally = new_zeros<Tally>(1);
    uint32_t *value = new_zeros<uint32_t>(1);
    cudaLaunchAttribute together{};
    together.id = cudaLaunchAttributeCooperative;
    together.val.cooperative = 1;
    for (uint32_t key = 0; key < calls; key++) {
        const unsigned blocks = key > 0 && job.rank == 1 ? blocks_that_fill() : 1;
        const cudaLaunchConfig_t config = {blocks, threads, 0, stream, &together, 1};
        void *arguments[] = {&value, &key, &job.rank};
        if (job.rank == 1)
            RUNTIME(cudaLaunchHostFunc(stream, sleep_a_while, nullptr));
        RUNTIME(job.steps == 1 ? cudaLaunchCooperativeKernel(write_together, blocks, threads,
                                                             arguments, 0, stream)
                               : cudaLaunchKernelEx(&config, write_together, value, key, job.rank));
        const int error = allfold_allreduce_enqueue(MPI_IN_PLACE, value, 1, ALLFOLD_UINT32,
                                                    ALLFOLD_SUM, MPI_COMM_WORLD, stream);
        const bool pushes = strstr(last_detail(), "push") != nullptr;
        expect(error == MPI_SUCCESS && took("gpu-stream") &&
                   pushes == (key == 0 && run_at_once(job.ranks)),
               "call %u: error %d, on %s (%s)", key, error, last_route(), last_detail());
        verify<<<1, 1, 0, stream>>>(value, key, job.ranks, tally);
    }
    expect_tally(tally, calls, "behind a cooperative launch");
    MPI_Comm others;
    MPI_Comm_split(MPI_COMM_WORLD, job.rank == 1 ? MPI_UNDEFINED : 0, 0, &others);
    if (others != MPI_COMM_NULL) {
        allfold_allreduce_enqueue(MPI_IN_PLACE, value, 1, ALLFOLD_UINT32, ALLFOLD_SUM, others,
                                  stream);
        expect(took("gpu-stream") && !strstr(last_detail(), "push"),
               "without that rank: on %s (%s)", last_route(), last_detail());
        RUNTIME(cudaStreamSynchronize(stream));
        MPI_Comm_free(&others);
    }
    RUNTIME(cudaFree(value));
    RUNTIME(cudaStreamDestroy(stream));
}

// For 3 ranks. The last makes no call on the card, so it is like a process of another job.
BEHAVIOUR(a_stranger_gets_the_whole_card)
{
    constexpr uint32_t calls = 20;
    const bool is_stranger = job.rank == 2;
    const cudaStream_t stream = new_stream();
    Tally *const tally = new_zeros<Tally>(1);
    uint32_t *value = new_zeros<uint32_t>(1);
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, is_stranger, 0, &pair);
    wait_for_all();
    for (uint32_t key = 0; key < calls; key++) {
        void *arguments[] = {&value, &key, &job.rank};
        if (job.rank != 0)
            RUNTIME(cudaLaunchHostFunc(stream, sleep_a_while, nullptr));
        RUNTIME(cudaLaunchCooperativeKernel(write_together, is_stranger ? blocks_that_fill() : 1,
                                            threads, arguments, 0, stream));
        if (is_stranger)
            continue;
        const int error = allfold_allreduce_enqueue(MPI_IN_PLACE, value, 1, ALLFOLD_UINT32,
                                                    ALLFOLD_SUM, pair, stream);
        expect(error == MPI_SUCCESS && took("gpu-stream") && !strstr(last_detail(), "push"),
               "call %u: error %d, on %s (%s)", key, error, last_route(), last_detail());
        verify<<<1, 1, 0, stream>>>(value, key, 2, tally);
    }
    expect_tally(tally, is_stranger ? 0 : calls, "beside a stranger");
    MPI_Comm_free(&pair);
    wait_for_all();
    RUNTIME(cudaFree(value));
    RUNTIME(cudaStreamDestroy(stream));
}

// Where ranks take turns, no kernel waits, and the call works.
BEHAVIOUR(an_older_graph_does_not_hang_a_cooperative_launch)
{
    const cudaStream_t stream = new_stream();
    uint32_t *value = new_zeros<uint32_t>(1);
    uint32_t key = 0;
    const cudaGraphExec_t graph = capture(stream, [&] {
        allfold_allreduce_enqueue(MPI_IN_PLACE, value, 1, ALLFOLD_UINT32, ALLFOLD_SUM,
                                  MPI_COMM_WORLD, stream);
    });
    void *arguments[] = {&value, &key, &job.rank};
    if (job.rank == 1)
        sleep_microseconds(300000);
    RUNTIME(cudaLaunchCooperativeKernel(write_together, job.rank == 1 ? blocks_that_fill() : 1,
                                        threads, arguments, 0, stream));
    RUNTIME(cudaGraphLaunch(graph, stream));
    RUNTIME(cudaStreamSynchronize(stream));
    uint32_t sum = 0;
    RUNTIME(cudaMemcpy(&sum, value, sizeof sum, cudaMemcpyDeviceToHost));
    const int error = allfold_stream_query(MPI_COMM_WORLD);
    if (run_at_once(job.ranks))
        expect(error != MPI_SUCCESS && handled_errors() == 1, "the query has not failed");
    else
        expect(error == MPI_SUCCESS && sum == sum_of<uint32_t>(key, job.ranks, 0),
               "error %d, sum %u", error, sum);
    RUNTIME(cudaGraphExecDestroy(graph));
    RUNTIME(cudaFree(value));
    RUNTIME(cudaStreamDestroy(stream));
}
