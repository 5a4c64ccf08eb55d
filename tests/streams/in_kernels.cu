// allfold::allreduce between processes, with handles from the library. Where ranks take turns on a
// card, these check only that they get no handle.
#include "tests/streams/kernels.cuh"

#include <allfold/device/allreduce.cuh>

namespace cg = cooperative_groups;

namespace
{

enum class Group { thread, warp, block };

template <Group kind>
__device__ auto group_of()
{
    if constexpr (kind == Group::thread)
        return cg::tiled_partition<1>(cg::this_thread_block());
    else if constexpr (kind == Group::warp)
        return cg::tiled_partition<32>(cg::this_thread_block());
    else
        return cg::this_thread_block();
}

struct Handles {
    allfold_device_comm of_block[2];
};

// Each block is one group, and has a handle of its own. Keys go on from launch to launch.
template <Group kind>
__global__ void reduce_values(Handles handles, uint32_t calls, uint32_t *keys, Tally *tally)
{
    const auto group = group_of<kind>();
    const allfold_device_comm &comm = handles.of_block[blockIdx.x];
    const uint32_t first = keys[blockIdx.x];
    for (uint32_t call = first; call < first + calls; call++) {
        const uint32_t key = mix(2 * call + blockIdx.x);
        delay_at_random(key, comm.rank, 16);
        const float sum = allfold::allreduce(group, comm, input_of<float>(key, comm.rank, 0));
        tally->note(sum == sum_of<float>(key, comm.size, 0), call, 0);

        int64_t most = INT64_MIN;
        for (int rank = 0; rank < comm.size; rank++)
            most = max(most, input_of<int64_t>(key, rank, 1) * 100003);
        const int64_t own = input_of<int64_t>(key, comm.rank, 1) * 100003;
        tally->note(allfold::allreduce(group, comm, own, allfold::Max{}) == most, call, 1);
    }
    group.sync();
    if (group.thread_rank() == 0) {
        keys[blockIdx.x] = first + calls;
        atomicAdd(&tally->checks, calls);
    }
}

// The element behind the last must stay as it is.
template <Group kind, class T>
__global__ void reduce_array(allfold_device_comm comm, uint32_t call, T *in, T *out, uint32_t count,
                             Tally *tally)
{
    const auto group = group_of<kind>();
    const uint32_t key = mix(call);
    for (uint32_t i = group.thread_rank(); i <= count; i += group.size())
        in[i] = out[i] = input_of<T>(key, comm.rank, i);
    delay_at_random(key, comm.rank, 2);
    allfold::allreduce(group, comm, static_cast<const T *>(in), out, count);
    for (uint32_t i = group.thread_rank(); i <= count; i += group.size()) {
        const T own = input_of<T>(key, comm.rank, i);
        tally->note(out[i] == (i < count ? sum_of<T>(key, comm.size, i) : own), call, i);
        tally->note(in == out || in[i] == own, call, i);
    }
    if (group.thread_rank() == 0)
        atomicAdd(&tally->checks, 1);
}

bool make_handle(allfold_device_comm *handle, MPI_Comm comm = MPI_COMM_WORLD)
{
    const bool at_once = run_at_once(job.ranks);
    const bool made = allfold_device_comm_create(comm, handle) == MPI_SUCCESS;
    expect(made == at_once && handled_errors() == !made, "%s handle is made", made ? "a" : "no");
    return made;
}

void free_handle(allfold_device_comm *handle)
{
    expect(allfold_device_comm_free(handle) == MPI_SUCCESS, "a handle cannot be freed");
}

template <class T>
void reduce_arrays(const allfold_device_comm &comm, cudaStream_t stream, const char *what)
{
    // The last goes round the inbox several times.
    const uint32_t counts[] = {0, 1, 3, 33, 1000, 150001};
    const uint32_t room = counts[LENGTH(counts) - 1] + 2;
    T *const memory = new_zeros<T>(2 * room);
    Tally *const tally = new_zeros<Tally>(1);
    uint32_t call = 0;
    for (const uint32_t count : counts)
        for (const bool in_place : {false, true}) {
            T *const in = memory + job.rank % 2, *const out = in_place ? in : memory + room;
            reduce_array<Group::block><<<1, 256, 0, stream>>>(comm, call++, in, out, count, tally);
            if (count <= 1000)
                reduce_array<Group::warp>
                    <<<1, 32, 0, stream>>>(comm, call++, in, out, count, tally);
        }
    expect_tally(tally, call, what);
    RUNTIME(cudaFree(memory));
}

} // namespace

BEHAVIOUR(any_group_reduces_a_value)
{
    const cudaStream_t stream = new_stream();
    Handles handles;
    if (!make_handle(&handles.of_block[0]) || !make_handle(&handles.of_block[1]))
        return;
    uint32_t *const keys = new_zeros<uint32_t>(2);
    Tally *const tally = new_zeros<Tally>(1);
    const uint32_t calls = job.steps, replays = 10;
    const auto launch = [&] {
        reduce_values<Group::thread><<<2, 1, 0, stream>>>(handles, calls, keys, tally);
        reduce_values<Group::warp><<<2, 32, 0, stream>>>(handles, calls, keys, tally);
        reduce_values<Group::block><<<2, 96, 0, stream>>>(handles, calls, keys, tally);
    };
    launch();
    RUNTIME(cudaStreamSynchronize(stream));
    const cudaGraphExec_t graph = capture(stream, launch);
    for (uint32_t replay = 0; replay < replays; replay++)
        RUNTIME(cudaGraphLaunch(graph, stream));
    expect_tally(tally, 2ULL * 3 * calls * (1 + replays), "values");
    RUNTIME(cudaGraphExecDestroy(graph));
    RUNTIME(cudaFree(keys));
    free_handle(&handles.of_block[0]);
    free_handle(&handles.of_block[1]);
    RUNTIME(cudaStreamDestroy(stream));
}

BEHAVIOUR(any_group_reduces_an_array)
{
    const cudaStream_t stream = new_stream();
    allfold_device_comm comm;
    if (!make_handle(&comm))
        return;
    reduce_arrays<float>(comm, stream, "floats");
    reduce_arrays<uint8_t>(comm, stream, "bytes");
    reduce_arrays<double>(comm, stream, "doubles");
    free_handle(&comm);
    RUNTIME(cudaStreamDestroy(stream));
}

// Needs ALLFOLD_TIMEOUT. Rank 1 launches nothing.
BEHAVIOUR(a_kernel_times_out)
{
    const cudaStream_t stream = new_stream();
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    Handles handles;
    if (make_handle(&handles.of_block[0], comm)) {
        uint32_t *const keys = new_zeros<uint32_t>(1);
        Tally *const tally = new_zeros<Tally>(1);
        if (job.rank != 1)
            reduce_values<Group::block><<<1, 96, 0, stream>>>(handles, 100, keys, tally);
        RUNTIME(cudaStreamSynchronize(stream));
        wait_for_all();
        expect(allfold_stream_query(comm) != MPI_SUCCESS && handled_errors() == 1,
               "the query should fail");
        free_handle(&handles.of_block[0]);
        RUNTIME(cudaFree(keys));
        RUNTIME(cudaFree(tally));
    }
    MPI_Comm_free(&comm);
    RUNTIME(cudaStreamDestroy(stream));
}
