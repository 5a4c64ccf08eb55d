// allreduce.cuh against the reference. Ranks are the blocks of one kernel, but for those that are a
// cluster or a grid.
#include "allfold/device/allreduce.cuh"
#include "device/kernel_types.cuh"
#include "tests/device/ranks.cuh"

using namespace kernel_types;
namespace cg = cooperative_groups;

namespace
{

Buffer<allfold_device_comm> comms_of(const Ranks &ranks, fold_check check = FOLD_CHECK_OFF)
{
    std::vector<allfold_device_comm> comms;
    for (int rank = 0; rank < ranks.size; rank++)
        comms.push_back(ranks.comm(rank, check));
    return Buffer<allfold_device_comm>(comms);
}

// Of aligned elements, odd ranks pass a lone one by value, and several through functions.
template <class T, class Op>
__global__ void reduce_in_blocks(const allfold_device_comm *comms,
                                 const __grid_constant__ Call call, Op op)
{
    const auto block = cg::this_thread_block();
    const auto *in = reinterpret_cast<const T *>(call.send[blockIdx.x]);
    auto *out = reinterpret_cast<T *>(call.receive[blockIdx.x]);
    const auto keep = [&](size_t i, const T &result) {
        if constexpr (allfold::detail::Layout<T>::padded) {
            out[i].value = result.value;
            out[i].index = result.index;
        } else {
            out[i] = result;
        }
    };
    if (call.misaligned || blockIdx.x % 2 == 0)
        return allfold::allreduce(block, comms[blockIdx.x], in, out, call.count, op);
    if (call.count != 1)
        return allfold::allreduce(
            block, comms[blockIdx.x], call.count, [&](size_t i) { return in[i]; }, keep, op);
    const T result = allfold::allreduce(block, comms[blockIdx.x], threadIdx.x == 0 ? *in : T{}, op);
    if (threadIdx.x == blockDim.x - 1)
        keep(0, result);
}

// Up to three times what the inbox holds.
template <class T, class Op>
void try_calls(const Ranks &ranks, fold_type type, fold_op op, Op how, int divisor = 0)
{
    for (int i = 0; i < 8; i++) {
        Call call = random_call(type, op, 12 * ranks.slots);
        call.divisor = divisor;
        if (i == 0) {
            call.count = 1;
            call.misaligned = false;
        }
        const auto comms = comms_of(ranks, call.check);
        CallTrial(ranks, call).run([&](const Call &placed) {
            reduce_in_blocks<T><<<ranks.size, i % 2 ? 96 : 37>>>(comms.data(), placed, how);
        });
    }
}

// Every type, and every operator. The embedded kernels have all the common pairs.
void types_among(int size)
{
    const Ranks ranks(size, 64);
#define TRY(type, op) try_calls<type>(ranks, FOLD_##type, FOLD_##op, op{});
#define TRY_INTEGER(type) TRY(type, MIN)
#define TRY_REAL(type) TRY(type, SUM)
#define TRY_NARROW TRY_REAL
#define TRY_COMPLEX(type) TRY(type, PROD)
#define TRY_PAIR(type) TRY(type, MINLOC)
#define TRY_TYPE(context, name, family, storage, scalar) TRY_##family(name)
    FOLD_DEVICE_TYPES(TRY_TYPE, )
    FOLD_INTEGER_OPS(TRY, I8)
    TRY(F64_INDEX, MAXLOC)
    try_calls<F16>(ranks, FOLD_F16, FOLD_SUM, allfold::average(3), 3);
}

void types()
{
    for (int size : {1, 2, 5, 9, 32})
        types_among(size);
}

// x -> factor * x + offset, which shows any change of order. Its three slots divide no inbox.
struct Affine {
    uint32_t factor, offset, ranks;
};

struct Compose {
    __host__ __device__ Affine operator()(const Affine &a, const Affine &b) const
    {
        return {a.factor * b.factor, a.offset * b.factor + b.offset, a.ranks + b.ranks};
    }
};

constexpr int steps = 12, length = 50;

__host__ __device__ Affine next_input(const Affine &last, uint32_t rank, uint32_t i)
{
    return {2 * (last.offset + rank) + 1, last.factor + last.ranks + rank * i, 1};
}

// Each step needs the one before, as other threads have written it. There is no barrier of ours.
template <class Group>
__device__ void iterate(const Group &group, const allfold_device_comm &comm, Affine *all)
{
    Affine *in = all + comm.rank * 2 * length, *out = in + length;
    uint32_t sum = 0;
    for (int step = 0; step < steps; step++) {
        for (size_t i = group.size() - 1 - group.thread_rank(); i < length; i += group.size()) {
            in[i] = next_input(out[(i + 1) % length], comm.rank, i);
            in[i].offset += sum;
        }
        allfold::allreduce(group, comm, in, out, length, Compose{});
        sum = allfold::allreduce(group, comm, out[7].offset + uint32_t(group.thread_rank()));
    }
}

void require_iterated(const Ranks &ranks, const Buffer<Affine> &data)
{
    RUNTIME(cudaGetLastError());
    RUNTIME(cudaDeviceSynchronize());
    std::vector<Affine> out(length);
    uint32_t sum = 0;
    for (int step = 0; step < steps; step++) {
        const std::vector<Affine> last = out;
        for (int i = 0; i < length; i++)
            for (int rank = 0; rank < ranks.size; rank++) {
                Affine in = next_input(last[(i + 1) % length], rank, i);
                in.offset += sum;
                out[i] = rank == 0 ? in : Compose{}(out[i], in);
            }
        sum = out[7].offset * ranks.size;
    }
    const std::vector<Affine> all = data.read();
    for (int rank = 0; rank < ranks.size; rank++) {
        REQUIRE(ranks.status(rank).failure == 0, "rank %d of %d", rank, ranks.size);
        const auto own = all.begin() + (2 * rank + 1) * length;
        require_same({own, own + length}, out, ("rank " + std::to_string(rank)).c_str());
    }
}

__global__ void iterate_in_all_groups(const allfold_device_comm *comms, Affine *all)
{
    const auto block = cg::this_thread_block();
    const auto tile = cg::tiled_partition<8>(block);
    const auto warp = cg::tiled_partition<32>(block);
    const auto lanes = cg::labeled_partition(warp, threadIdx.x % 3);
#if __CUDA_ARCH__ >= 800
    const auto warps = cg::tiled_partition<64>(block);
#else
    const auto warps = warp;
#endif
    const allfold_device_comm &comm = comms[blockIdx.x];
    const int kind = comm.rank % 5;
    if (kind == 0)
        iterate(block, comm, all);
    else if (kind == 1 && threadIdx.x == 5)
        iterate(cg::this_thread(), comm, all);
    else if (kind == 2 && threadIdx.x / 8 == 3)
        iterate(tile, comm, all);
    else if (kind == 3 && threadIdx.x < 32 && threadIdx.x % 3 == 1)
        iterate(lanes, comm, all);
    else if (kind == 4 && warps.meta_group_rank() == 1)
        iterate(warps, comm, all);
}

void groups()
{
    for (int size : {1, 5, 12}) {
        const Ranks ranks(size, 64);
        const Buffer<Affine> data(std::vector<Affine>(size * 2 * length));
        const auto comms = comms_of(ranks);
        iterate_in_all_groups<<<size, 128>>>(comms.data(), data.data());
        require_iterated(ranks, data);
    }
}

__global__ void iterate_in_grid(allfold_device_comm comm, Affine *all)
{
    iterate(cg::this_grid(), comm, all);
}

__global__ void iterate_in_cluster(allfold_device_comm comm, Affine *all)
{
#if __CUDA_ARCH__ >= 900
    iterate(cg::this_cluster(), comm, all);
#else
    iterate(cg::this_thread_block(), comm, all);
#endif
}

void large_groups()
{
    const Ranks ranks(2, 64);
    const Buffer<Affine> data(std::vector<Affine>(2 * 2 * length));
    const bool has_clusters = built_for_hopper(iterate_in_cluster);
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
    cudaLaunchConfig_t config = {5, 8, 0, ranks.stream(0), &attribute, 1};
    RUNTIME(cudaLaunchKernelEx(&config, iterate_in_grid, ranks.comm(0), data.data()));
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {4, 1, 1};
    config = {has_clusters ? 4U : 1U, 16, 0, ranks.stream(1), &attribute, has_clusters ? 1U : 0U};
    RUNTIME(cudaLaunchKernelEx(&config, iterate_in_cluster, ranks.comm(1), data.data()));
    require_iterated(ranks, data);
}

// The second call gives the slots of the first one's slow threads to fast ones.
__global__ void reduce_two_widths(const allfold_device_comm *comms, int *wrong)
{
    const auto block = cg::this_thread_block();
    const allfold_device_comm &comm = comms[blockIdx.x];
    const uint32_t sum_of_ranks = comm.size * (comm.size - 1) / 2;
    allfold::allreduce(
        block, comm, blockDim.x,
        [&](size_t i) {
            if (i >= blockDim.x / 2)
                __nanosleep(100'000);
            return uint32_t(i + comm.rank);
        },
        [&](size_t i, uint32_t sum) { atomicAdd(wrong, sum != i * comm.size + sum_of_ranks); });
    allfold::allreduce(
        block, comm, blockDim.x / 2, [&](size_t i) { return uint64_t{i} << 40 | comm.rank; },
        [&](size_t i, uint64_t sum) {
            atomicAdd(wrong, sum != (uint64_t{i} << 40) * comm.size + sum_of_ranks);
        });
}

void widths()
{
    for (int size : {2, 3}) {
        const Ranks ranks(size, 256);
        const auto comms = comms_of(ranks, FOLD_CHECK_OFF);
        const Buffer<int> wrong(std::vector<int>(1));
        reduce_two_widths<<<size, 256>>>(comms.data(), wrong.data());
        RUNTIME(cudaGetLastError());
        RUNTIME(cudaDeviceSynchronize());
        require_same(wrong.read(), {0}, "wrong sums");
    }
}

__global__ void reduce_in_vain(allfold_device_comm comm, int *data, size_t count, int *failed)
{
    failed[0] = allfold::has_failed(comm);
    for (int i = 0; i < 100; i++)
        allfold::allreduce(cg::this_thread(), comm, data, data, count);
    failed[1] = allfold::has_failed(comm);
}

// A timeout for each call or element would take hours.
void timeout()
{
    Ranks ranks(2, 64);
    ranks.timeout_ns = 20'000'000;
    const Buffer<int> data(std::vector<int>(1 << 20)), failed(std::vector<int>(2));
    reduce_in_vain<<<1, 1>>>(ranks.comm(1), data.data(), 1 << 20, failed.data());
    RUNTIME(cudaDeviceSynchronize());
    require_same(failed.read(), {0, 1}, "has_failed");
    const uint32_t failure = ALLFOLD_FAILURE_TIMEOUT + (1 << 8);
    REQUIRE(ranks.status(1).failure == failure, "%#x", ranks.status(1).failure);
    REQUIRE(ranks.channel(0).failure == failure, "the peer's channel");
}

} // namespace

int main(int argc, char **argv)
{
    start_gpu_for_ranks();
    return run_parts(argc, argv,
                     {{"types", types},
                      {"groups", groups},
                      {"large-groups", large_groups},
                      {"widths", widths},
                      {"timeout", timeout}});
}
