// Group reduce: fold the values that the threads of a cooperative group hold. All threads of the
// group call. Values keep the order of their threads but not the brackets of a left fold, so an
// operator must be associative and need not commute. One shape of group gives the same bits always.
//
// A group is a thread, a tile of up to 32, a coalesced group of any size, a block of any shape or,
// from sm_90 on, a cluster of up to 8 blocks. Blocks and clusters synchronize inside, and take 32
// accumulators of static shared memory. Calls may follow each other with no barrier between them.
#pragma once

#include "convert.cuh"
#include "operators.cuh"
#include "team.cuh"

#include <cub/warp/warp_reduce.cuh>

namespace allfold
{

// Who gets the result. With `root`, that is thread 0, and the others get an unspecified value.
enum class ResultAt { root, all };

namespace detail
{

namespace cg = cooperative_groups;

inline constexpr int max_block_warps = 32;

// A group's own shuffles take at most 32 bytes.
template <class T, class Shuffle>
ALLFOLD_DEVICE T shuffled(const T &value, Shuffle shuffle)
{
    auto pack = to_pack(value);
    ALLFOLD_UNROLL
    for (int w = 0; w < pack.words; w++)
        pack.word[w] = shuffle(uint32_t{pack.word[w]});
    return from_pack<T>(pack);
}

// Over the first `lanes` of each `Size` adjacent lanes, into the first of them.
template <unsigned Size, class Op, class T>
ALLFOLD_DEVICE T reduce_lanes(Op op, const T &value, int lanes)
{
    using Reduce = cub::WarpReduce<T, Size>;
    typename Reduce::TempStorage unused; // powers of two go by shuffles alone
    return lanes == Size ? Reduce(unused).Reduce(value, op)
                         : Reduce(unused).Reduce(value, op, lanes);
}

template <ResultAt At, unsigned Size, class Parent, class Op, class T>
ALLFOLD_DEVICE T combine(const cg::thread_block_tile<Size, Parent> &tile, Op op, T value)
{
    static_assert(Size <= warp_threads, "a tile may be at most a warp");
    if constexpr (Size > 1) {
        value = reduce_lanes<Size>(op, value, Size);
        if constexpr (At == ResultAt::all)
            value = shuffled(value, [&](auto word) { return tile.shfl(word, 0); });
    }
    return value;
}

// Any set of lanes. cooperative_groups::reduce would not keep their order.
template <ResultAt At, class Op, class T>
ALLFOLD_DEVICE T combine(const cg::coalesced_group &lanes, Op op, T value)
{
    for (unsigned reach = 1; reach < lanes.size(); reach *= 2) {
        const T later = shuffled(value, [&](auto word) { return lanes.shfl_down(word, reach); });
        if (lanes.thread_rank() + reach < lanes.size())
            value = op(value, later);
    }
    if constexpr (At == ResultAt::all)
        value = shuffled(value, [&](auto word) { return lanes.shfl(word, 0); });
    return value;
}

// Gathers the partial results that `parts` owners have put in shared memory, where `part` finds
// them. The second barrier lets the next call use that memory, and a cluster's block exit.
template <ResultAt At, class Group, class Op, class T, class Part>
ALLFOLD_DEVICE T combine_parts(const Group &group, Op op, T value, unsigned parts, Part part)
{
    group.sync();
    if (At == ResultAt::all || group.thread_rank() == 0) {
        value = from_pack<T>(*part(0));
        for (unsigned i = 1; i < parts; i++)
            value = op(value, from_pack<T>(*part(i)));
    }
    group.sync();
    return value;
}

// cub::BlockReduce would need the block's shape at compile time.
template <ResultAt At, class Op, class T>
ALLFOLD_DEVICE T combine(const cg::thread_block &block, Op op, T value)
{
    __shared__ Pack<sizeof(T)> of_warp[max_block_warps];
    const unsigned warp = block.thread_rank() / warp_threads;
    const unsigned lanes = min(block.size() - warp * warp_threads, unsigned{warp_threads});
    value = reduce_lanes<warp_threads>(op, value, static_cast<int>(lanes));
    if (block.thread_rank() % warp_threads == 0)
        of_warp[warp] = to_pack(value);
    const unsigned warps = (block.size() + warp_threads - 1) / warp_threads;
    return combine_parts<At>(block, op, value, warps, [&](unsigned i) { return &of_warp[i]; });
}

#ifdef _CG_HAS_CLUSTER_GROUP
template <ResultAt At, class Op, class T>
ALLFOLD_DEVICE T combine(const cg::cluster_group &cluster, Op op, T value)
{
    __shared__ Pack<sizeof(T)> of_block;
    const cg::thread_block block = cg::this_thread_block();
    value = combine<ResultAt::root>(block, op, value);
    if (block.thread_rank() == 0)
        of_block = to_pack(value);
    return combine_parts<At>(cluster, op, value, cluster.num_blocks(),
                             [&](unsigned i) { return cluster.map_shared_rank(&of_block, i); });
}
#endif

template <class T, int N>
struct Row {
    T value[N];
};

template <class Op>
struct Columnwise {
    Op op;

    template <class T, int N>
    ALLFOLD_DEVICE Row<T, N> operator()(Row<T, N> a, const Row<T, N> &b) const
    {
        ALLFOLD_UNROLL
        for (int i = 0; i < N; i++)
            a.value[i] = op(a.value[i], b.value[i]);
        return a;
    }
};

} // namespace detail

// Folds all the values of all threads, thread 0's first. `op` is an operator or a Reduction, whose
// pre-operation gets the thread's rank as the source.
template <ResultAt At = ResultAt::root, class Group, class Op, class T, int N>
[[nodiscard]] ALLFOLD_DEVICE T group_reduce(const Group &group, Op op, const T (&values)[N])
{
    const auto how = reduction(op);
    const int rank = static_cast<int>(group.thread_rank());
    Accumulator<T> total = how.pre(widen(values[0]), rank);
    ALLFOLD_UNROLL
    for (int i = 1; i < N; i++)
        total = how.op(total, how.pre(widen(values[i]), rank));
    return round_to<T>(how.post(detail::combine<At>(group, how.op, total)));
}

template <ResultAt At = ResultAt::root, class Group, class Op, class T>
[[nodiscard]] ALLFOLD_DEVICE T group_reduce(const Group &group, Op op, const T &value)
{
    const T values[] = {value};
    return group_reduce<At>(group, op, values);
}

// N folds at the price of one's barriers: values[i] becomes the fold of all threads' values[i].
template <ResultAt At = ResultAt::root, class Group, class Op, class T, int N>
ALLFOLD_DEVICE void group_reduce_each(const Group &group, Op op, T (&values)[N])
{
    const auto how = reduction(op);
    detail::Row<Accumulator<T>, N> row;
    ALLFOLD_UNROLL
    for (int i = 0; i < N; i++)
        row.value[i] = how.pre(widen(values[i]), static_cast<int>(group.thread_rank()));
    row = detail::combine<At>(group, detail::Columnwise<decltype(how.op)>{how.op}, row);
    ALLFOLD_UNROLL
    for (int i = 0; i < N; i++)
        values[i] = round_to<T>(how.post(row.value[i]));
}

} // namespace allfold
