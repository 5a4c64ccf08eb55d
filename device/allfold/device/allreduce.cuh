// Allreduce from inside a kernel, among the ranks of an allfold_device_comm. One group of each rank
// uses a handle at a time, and all its threads call. The ranks' groups may differ in kind and size.
// Every rank gets the bits that reduce-copy would make of the ranks' values, in the order of ranks.
//
// A group is a thread, a tile, a coalesced group, a block, a cluster, or the grid of a cooperative
// launch. All ranks' groups must be running at once, and make the same calls in the same order;
// nothing checks that. An element has at most 256 bytes.
//
// A thread holds the words of up to eight peers in registers. Give a kernel with blocks of over 512
// threads __launch_bounds__, or it may need too many to launch.
#pragma once

#include "detail/exchange.cuh"

namespace allfold
{
namespace detail
{

// The second barrier lets the next call use the memory, and a cluster's block exit.
template <class Group, class Bits>
ALLFOLD_DEVICE Bits spread_through(const Group &group, const Bits &bits, Bits *place)
{
    if (group.thread_rank() == 0)
        *place = bits;
    group.sync();
    const Bits first = *place;
    group.sync();
    return first;
}

template <class Group>
inline constexpr bool is_within_warp = std::is_same_v<Group, cooperative_groups::coalesced_group>;

template <unsigned Size, class Parent>
inline constexpr bool is_within_warp<cooperative_groups::thread_block_tile<Size, Parent>> =
    Size <= warp_threads;

// Thread 0's bits, in all threads.
template <class Group, class Bits>
ALLFOLD_DEVICE Bits spread(const Group &group, const allfold_device_comm &comm, Bits bits)
{
    if constexpr (is_within_warp<Group>) {
        ALLFOLD_UNROLL
        for (int w = 0; w < bits.words; w++)
            bits.word[w] = group.shfl(uint32_t{bits.word[w]}, 0);
        return bits;
    } else if constexpr (std::is_same_v<Group, cooperative_groups::thread_block>) {
        __shared__ Bits of_block;
        return spread_through(group, bits, &of_block);
    } else {
        return spread_through(group, bits,
                              reinterpret_cast<Bits *>(channel_of(comm, comm.rank)->result));
    }
}

template <class T>
ALLFOLD_DEVICE constexpr bool require_exchangeable()
{
    static_assert(sizeof(T) <= sizeof(allfold_channel::result),
                  "an element that goes across ranks has at most 256 bytes");
    return true;
}

// A slot stays with one thread from round to round, so rounds need no barrier. The next call may
// give it to another.
template <class T, class Group, class Op, class Read, class Write>
ALLFOLD_DEVICE void allreduce_parcels(const Group &group, const allfold_device_comm &comm,
                                      size_t count, Op op, Read read, Write write)
{
    static_assert(require_exchangeable<T>());
    const size_t parcels = (count + Parcel<T>::elements - 1) / Parcel<T>::elements;
    const uint32_t room = comm.slots / Parcel<T>::slots;
    bool works = true;
    ALLFOLD_UNROLL_BY(1)
    for (size_t done = 0; works && done < parcels; done += room) {
        ALLFOLD_UNROLL_BY(1)
        for (size_t place = group.thread_rank(); works && place < room && done + place < parcels;
             place += group.size()) {
            const size_t first = (done + place) * Parcel<T>::elements;
            const int elements = Parcel<T>::filled(count - first);
            // First, so that its loads are in flight beside those of `read`.
            const Exchange<T> exchange(comm, static_cast<uint32_t>(place));
            const auto own = read(first, elements);
            exchange.send_to_all(own);
            typename Parcel<T>::Bits result;
            works = exchange.fold(reduction(op), own, first, elements, result);
            write(first, elements, result);
        }
    }
    group.sync();
}

} // namespace detail

// Thread 0's `value` is the rank's, and all threads get the result. `op` is an operator or a
// Reduction, whose pre-operation gets the rank as the source.
template <class Group, class T, class Op = Sum>
[[nodiscard]] ALLFOLD_DEVICE T allreduce(const Group &group, const allfold_device_comm &comm,
                                         T value, Op op = {})
{
    static_assert(detail::require_exchangeable<T>());
    typename detail::Parcel<T>::Bits own{}, result{};
    if (group.thread_rank() == 0) {
        const detail::Exchange<T> exchange(comm, 0);
        own.set(0, value);
        exchange.send_to_all(own);
        exchange.fold(reduction(op), own, 0, 1, result);
    }
    return detail::spread(group, comm, result).template get<T>(0);
}

// Element by element. All threads pass the same arguments, and `in` may be `out`. The group
// synchronizes before and after, so any thread may have written `in`, and may then read `out`.
template <class Group, class T, class Op = Sum>
ALLFOLD_DEVICE void allreduce(const Group &group, const allfold_device_comm &comm, const T *in,
                              T *out, size_t count, Op op = {})
{
    using Parcel = detail::Parcel<T>;
    group.sync();
    detail::allreduce_parcels<T>(
        group, comm, count, op,
        [&](size_t first, int elements) {
            return Parcel::template read<Access::plain>(in + first, elements);
        },
        [&](size_t first, int elements, const typename Parcel::Bits &result) {
            Parcel::template write<Access::plain>(out + first, result, elements);
        });
}

// The same with no array, and no barrier before it. For each i below `count`, one thread of the
// group calls `T produce(size_t i)`, and later `consume(size_t i, T result)`.
template <class Group, class Produce, class Consume, class Op = Sum>
ALLFOLD_DEVICE void allreduce(const Group &group, const allfold_device_comm &comm, size_t count,
                              Produce produce, Consume consume, Op op = {})
{
    using T = std::decay_t<decltype(produce(count))>;
    using Parcel = detail::Parcel<T>;
    detail::allreduce_parcels<T>(
        group, comm, count, op,
        [&](size_t first, int elements) {
            typename Parcel::Bits own{};
            ALLFOLD_UNROLL
            for (int i = 0; i < Parcel::elements; i++)
                if (i < elements)
                    own.set(i, produce(first + i));
            return own;
        },
        [&](size_t first, int elements, const typename Parcel::Bits &result) {
            ALLFOLD_UNROLL
            for (int i = 0; i < Parcel::elements; i++)
                if (i < elements)
                    consume(first + i, result.template get<T>(i));
        });
}

// Whether a wait has outlasted the timeout or a peer has died. Results are undefined from then on,
// and no call waits long. Threads that ask at the moment of the failure may get different answers,
// so agree before you leave a loop with barriers: __syncthreads_or(has_failed(comm)).
[[nodiscard]] ALLFOLD_DEVICE bool has_failed(const allfold_device_comm &comm)
{
    return detail::failure_in_channel(comm) != 0;
}

} // namespace allfold
