// The bodies of the kernels that fold a whole array. kernels.h describes them.
#pragma once

#include "allfold/device/exact_sum.cuh"
#include "device/kernels.h"

namespace total_kernels
{

using namespace allfold;

// Where the blocks of a blocking call's launch meet. All zeros between launches.
struct Scratch {
    allfold_accumulator sum;
    unsigned blocks_done;
};

__device__ Scratch scratches[KERNEL_GATES];

ALLFOLD_DEVICE WarpTeam grid()
{
    return {size_t{blockIdx.x} * blockDim.x + threadIdx.x, size_t{gridDim.x} * blockDim.x};
}

// Enough for elements whose exponents lie 60 apart.
template <class T>
constexpr int bins = std::is_same_v<T, double>                                 ? 3
                     : std::is_same_v<T, float> || std::is_same_v<T, Bfloat16> ? 2
                                                                               : 1 + sizeof(T) / 8;

// Atomics across the bus would take microseconds each, so the last block sends the sum.
ALLFOLD_DEVICE void send_if_last(Scratch &scratch, allfold_accumulator *to)
{
    __threadfence();
    __syncthreads();
    const unsigned last = gridDim.x - 1;
    if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(&scratch.blocks_done, last) == last))
        return;
    __threadfence();
    for (unsigned word = threadIdx.x; word < ALLFOLD_ACCUMULATOR_WORDS; word += blockDim.x)
        to->words[word] = static_cast<int64_t>(
            atomicExch(reinterpret_cast<unsigned long long *>(&scratch.sum.words[word]), 0));
}

template <class T, fold_total Total>
ALLFOLD_DEVICE void sum(const kernel_sum_args &args)
{
    __shared__ ExactSumStorage storage;
    constexpr int for_products = bins<T> < 3 ? 2 * bins<T> : 5;
    ExactSum<Total == FOLD_TOTAL_SUM ? bins<T> : for_products> own(
        cooperative_groups::this_thread_block(), storage);
    const T *x = global_pointer<T>(args.x);
    if constexpr (Total == FOLD_TOTAL_SUM)
        add_elements(grid(), own, x, args.count);
    else if constexpr (Total == FOLD_TOTAL_SQUARES)
        add_squares(grid(), own, x, args.count);
    else
        add_products(grid(), own, x, global_pointer<const T>(args.y), args.count);
    auto *result = global_pointer<allfold_accumulator>(args.sum);
    const bool sends = args.scratch != KERNEL_NO_SCRATCH;
    own.move_to(sends ? &scratches[args.scratch].sum : result);
    if (sends)
        send_if_last(scratches[args.scratch], result);
}

ALLFOLD_DEVICE void round(const kernel_round_args &args)
{
    __shared__ allfold_accumulator copy;
    allfold_accumulator &own = global_pointer<allfold_accumulator>(args.sums)[blockIdx.x];
    for (unsigned word = threadIdx.x; word < ALLFOLD_ACCUMULATOR_WORDS; word += blockDim.x) {
        copy.words[word] = own.words[word];
        own.words[word] = 0;
    }
    __syncthreads();
    if (threadIdx.x == 0)
        global_pointer<double>(args.totals)[blockIdx.x] = allfold_accumulator_round(&copy);
}

template <class T, class Op>
ALLFOLD_DEVICE void extreme(const kernel_extreme_args &args)
{
    constexpr int per_pack = max_pack_bytes / sizeof(T), in_flight = sizeof(T) > 1 ? 4 : 2;
    const T *data = global_pointer<T>(args.data);
    const WarpTeam team = grid();
    const size_t packs = args.count / per_pack;
    double own = args.identity;
    // Nothing rounds, and comparing doubles takes many more instructions.
    const auto add_pack = [&](const Pack<max_pack_bytes> &pack) {
        const auto wide = detail::Widened<T, max_pack_bytes>::from(pack);
        auto of_pack = wide.value[0];
        ALLFOLD_UNROLL
        for (int i = 1; i < per_pack; i++)
            of_pack = Op{}(of_pack, wide.value[i]);
        own = Op{}(own, static_cast<double>(of_pack));
    };

    size_t next = team.rank;
    ALLFOLD_UNROLL_BY(1)
    for (; args.data % max_pack_bytes == 0 && next + (in_flight - 1) * team.size < packs;
         next += in_flight * team.size) {
        Pack<max_pack_bytes> loaded[in_flight];
        detail::load_packs(data, args.count, next, team.size, true, loaded);
        ALLFOLD_UNROLL
        for (int i = 0; i < in_flight; i++)
            add_pack(loaded[i]);
    }
    ALLFOLD_UNROLL_BY(1)
    for (; next < packs; next += team.size)
        add_pack(
            load_from_range<max_pack_bytes, Access::global>(data, args.count, next * per_pack));
    if (packs * per_pack + team.rank < args.count)
        own = Op{}(own, static_cast<double>(widen(data[packs * per_pack + team.rank])));

    const double of_block = group_reduce(cooperative_groups::this_thread_block(), Op{}, own);
    if (threadIdx.x == 0)
        global_pointer<double>(args.extremes)[blockIdx.x] = of_block;
}

} // namespace total_kernels
