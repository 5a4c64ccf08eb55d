// Reduce-copy with multicast addresses (NVLink SHARP), on sm_90 and up. A load from one has the
// switch fold all GPUs' copies, in an order of its own; a store to one reaches them all.
//
// This has never run: the tests only assemble its PTX, unless they find two GPUs with multicast.
//
// In an allreduce in place, give each GPU a slice of its own, or one could fold results that
// another has stored already. Accesses are relaxed, at system scope, so the GPUs must meet:
//
//     // Before: every GPU has written its input, called multimem_fence(), and met the others.
//     size_t first = count * gpu / gpus, end = count * (gpu + 1) / gpus;
//     auto slice = multicast(pointers(address + first));
//     bool done = multimem_reduce_copy(group, Sum{}, slice, slice, end - first);
//     // After: all meet again, and call multimem_fence() before they read the result.
//
// - A floating-point sum can differ from reduce_copy's. The switch rounds its part of a narrow sum
//   before other sources join, and its Min and Max treat NaNs as the hardware does.
// - A multicast source takes no pre-operation, and must suit switch_folds: sums of float, double
//   and complex numbers; Sum, Min and Max of Half, Bfloat16 and 32- and 64-bit integers; and the
//   bitwise operators of all integers.
// - A multicast destination takes any element of 1, 2, 4, 8 or 16 bytes without padding.
#pragma once

#include "reduce_copy.cuh"

#include <climits>

namespace allfold
{

// A list whose first `leading` pointers are multicast addresses. It is no PointerList, so that
// via() cannot take it and lose that.
template <class List>
struct MulticastList {
    static constexpr Access access = List::access;
    static constexpr int length = List::length, unroll = List::unroll;

    List list;
    int leading;

    ALLFOLD_HOST_DEVICE int size() const
    {
        return list.size();
    }

    ALLFOLD_HOST_DEVICE auto operator[](int i) const
    {
        return list[i];
    }
};

template <class List>
ALLFOLD_HOST_DEVICE MulticastList<List> multicast(const List &list, int leading = INT_MAX)
{
    return {list, leading};
}

namespace detail
{

template <class List>
inline constexpr bool is_multicast<MulticastList<List>> = true;

// ForSum for Sum, and so on; void for any other operator.
template <class Op, class ForSum, class ForMin = void, class ForMax = void, class ForAnd = void,
          class ForOr = void, class ForXor = void>
using ByOperator = typename Nth<is_one_of<Op, Sum>      ? 0
                                : is_one_of<Op, Min>    ? 1
                                : is_one_of<Op, Max>    ? 2
                                : is_one_of<Op, BitAnd> ? 3
                                : is_one_of<Op, BitOr>  ? 4
                                : is_one_of<Op, BitXor> ? 5
                                                        : 6,
                                ForSum, ForMin, ForMax, ForAnd, ForOr, ForXor, void>::Type;

template <class Instruction>
struct Chosen {
    using Type = Instruction;
};

template <class T, class Op>
ALLFOLD_HOST_DEVICE constexpr auto choose_switch_fold()
{
    using namespace ptx::multimem;
    constexpr int integer =
        std::is_integral_v<T> ? (std::is_signed_v<T> ? -8 : 8) * int{sizeof(T)} : 0;
    if constexpr (is_one_of<T, float, Complex<float>>)
        return Chosen<ByOperator<Op, AddF32>>{};
    else if constexpr (is_one_of<T, double, Complex<double>>)
        return Chosen<ByOperator<Op, AddF64>>{};
    else if constexpr (is_one_of<T, Half>)
        return Chosen<ByOperator<Op, AddF16, MinF16, MaxF16>>{};
    else if constexpr (is_one_of<T, Bfloat16>)
        return Chosen<ByOperator<Op, AddBf16, MinBf16, MaxBf16>>{};
    else if constexpr (integer == 32)
        return Chosen<ByOperator<Op, AddU32, MinU32, MaxU32, And32, Or32, Xor32>>{};
    else if constexpr (integer == -32)
        return Chosen<ByOperator<Op, AddU32, MinS32, MaxS32, And32, Or32, Xor32>>{};
    else if constexpr (integer == 64)
        return Chosen<ByOperator<Op, AddU64, MinU64, MaxU64, And64, Or64, Xor64>>{};
    else if constexpr (integer == -64)
        return Chosen<ByOperator<Op, AddU64, MinS64, MaxS64, And64, Or64, Xor64>>{};
    else if constexpr (integer != 0)
        return Chosen<ByOperator<Op, void, void, void, And32, Or32, Xor32>>{};
    else
        return Chosen<void>{};
}

template <class T, class Op>
using SwitchFold = typename decltype(choose_switch_fold<T, Op>())::Type;

// Units of `Bytes` at addresses that are aligned to `Align`, which is at least 4.
template <class T, class Op, int Bytes, int Align>
struct MultimemMover {
    static constexpr int bytes = Bytes;

    template <class List>
    ALLFOLD_DEVICE Pack<Bytes> fetch(const List &sources, int i, size_t offset) const
    {
        if constexpr (is_multicast<List>) {
            if (i < sources.leading) {
                const uint64_t from = global_address(byte_at(sources, i, offset));
                Pack<Bytes> pack{};
                for_each_piece<T, Bytes, Align>([&](auto, int piece) {
                    pack.set(piece, SwitchFold<T, Op>::template load<Align>(from + piece * Align));
                });
                return pack;
            }
        }
        return DirectMover<T, Bytes, Align>{}.fetch(sources, i, offset);
    }

    ALLFOLD_DEVICE Pack<Bytes> arrive(const Pack<Bytes> &fetched) const
    {
        return fetched;
    }

    template <class List>
    ALLFOLD_DEVICE void scatter(const List &destinations, size_t offset,
                                const Pack<Bytes> &pack) const
    {
        ALLFOLD_UNROLL_BY(List::unroll)
        for (int i = 0; i < destinations.size(); i++) {
            char *to = byte_at(destinations, i, offset);
            for_each_piece<T, Bytes, Align>([&](auto width, int piece) {
                const auto part = pack.template get<decltype(width)>(piece);
                if constexpr (is_multicast<List>) {
                    if (i < destinations.leading)
                        return ptx::multimem::store(global_address(to + piece * Align), part);
                }
                store<List::access>(to + piece * Align, part);
            });
        }
    }
};

} // namespace detail

// Whether the switch can fold T with Op, so that a source may be multicast.
template <class T, class Op>
inline constexpr bool switch_folds = !std::is_void_v<detail::SwitchFold<T, Op>>;

// As reduce_copy, where either list may come from multicast(). The switch moves nothing under 4
// bytes: this returns false, and does nothing, unless every pointer is aligned to 4 bytes and to T,
// and the range is a multiple of 4 bytes. So it does before sm_90.
template <class Depth = Unroll<>, class Group, class Op, class Sources, class Destinations>
[[nodiscard]] ALLFOLD_DEVICE bool
multimem_reduce_copy(const Group &group, Op op, const Sources &sources,
                     const Destinations &destinations, size_t count)
{
    using namespace detail;
    using T = ElementOf<Sources>;
    const auto how = reduction(op);
    using Bare = decltype(how.op);
    static_assert(!is_multicast<Sources> || switch_folds<T, Bare>,
                  "the switch cannot fold this type with this operator");
    static_assert(!is_multicast<Sources> || is_one_of<decltype(how.pre), Unchanged>,
                  "a pre-operation cannot reach the values that the switch folds");
    static_assert(is_packable<T> && !Layout<T>::padded,
                  "multimem needs elements of 1, 2, 4, 8 or 16 bytes, without padding");
#if __CUDA_ARCH__ >= 900
    constexpr int unit = sizeof(T) < 4 ? 4 : sizeof(T), align = alignof(T) < 4 ? 4 : alignof(T);
    if (sources.size() < 1)
        return true;
    const auto anchor = static_cast<unsigned>(address_of(sources[0]));
    const unsigned apart = disagreement(sources, anchor) | disagreement(destinations, anchor);
    if ((anchor | apart) % align != 0 || count * sizeof(T) % unit != 0)
        return false;

    // The range in units; it has a body if one head aligns all pointers.
    const size_t units = count * sizeof(T) / unit;
    const Split parts = split<Pack<unit>>(units, anchor, apart, apart, false);
    const Team team = team_of(group);
    constexpr int packs = Depth::template packs<Sources>, batch = Depth::template sources<Sources>;
    NoWatch watch;
    const auto fold = make_fold(how, sources, destinations, watch);
    fold.template run<packs, batch>(team, MultimemMover<T, Bare, 16, 16>{}, parts.body);
    fold.template run<1, batch>(reversed(team), MultimemMover<T, Bare, unit, align>{},
                                edges_around<unit>(parts.body, units));
    return true;
#else
    return false;
#endif
}

// Goes between an access through a multicast address and one to the same memory through another.
ALLFOLD_DEVICE void multimem_fence()
{
#if __CUDA_ARCH__ >= 900
    ptx::fence_aliases();
#endif
}

} // namespace allfold
