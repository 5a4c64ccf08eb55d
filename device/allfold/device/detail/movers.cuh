// The ways of moving one unit of `bytes` between memory and registers. A mover's `fetch` only
// issues loads, `arrive` makes a pack of what they brought, and `scatter` stores a pack at one
// offset of every destination.
#pragma once

#include "../unaligned.cuh"
#include "split.cuh"

namespace allfold::detail
{

template <class List>
ALLFOLD_HOST_DEVICE char *byte_at(const List &list, int i, size_t offset)
{
    return const_cast<char *>(reinterpret_cast<const char *>(list[i])) + offset;
}

// Calls visit(width, index) for the pieces, of at most Align bytes, that hold the data of the
// elements in a Pack<Bytes>, and so for none of their padding. `width` is a pack, for its type.
template <class T, int Bytes, int Align, class Visit>
ALLFOLD_HOST_DEVICE void for_each_piece(Visit visit)
{
    if constexpr (Layout<T>::padded) {
        constexpr int size = sizeof(T), value_bytes = sizeof(typename Layout<T>::Scalar);
        constexpr int value_piece = widest_pack(value_bytes | Align);
        constexpr int index_piece = widest_pack(4 | Align);
        ALLFOLD_UNROLL
        for (int start = 0; start < Bytes; start += size) {
            ALLFOLD_UNROLL
            for (int at = 0; at < value_bytes; at += value_piece)
                visit(Pack<value_piece>{}, (start + at) / value_piece);
            ALLFOLD_UNROLL
            for (int at = 0; at < 4; at += index_piece)
                visit(Pack<index_piece>{}, (start + Layout<T>::index_offset + at) / index_piece);
        }
    } else {
        ALLFOLD_UNROLL
        for (int i = 0; i < Bytes / Align; i++)
            visit(Pack<Align>{}, i);
    }
}

// Units of `Bytes` at addresses that are aligned to `Align`.
template <class T, int Bytes, int Align>
struct DirectMover {
    static constexpr int bytes = Bytes;

    template <class List>
    ALLFOLD_HOST_DEVICE auto fetch(const List &sources, int i, size_t offset) const
    {
        const char *from = byte_at(sources, i, offset);
        if constexpr (Align == Bytes) {
            return load<Bytes, List::access>(from);
        } else {
            Pack<Bytes> pack{};
            for_each_piece<T, Bytes, Align>([&](auto width, int piece) {
                pack.set(piece, load<sizeof width, List::access>(from + piece * sizeof width));
            });
            return pack;
        }
    }

    ALLFOLD_HOST_DEVICE Pack<Bytes> arrive(const Pack<Bytes> &fetched) const
    {
        return fetched;
    }

    template <class List>
    ALLFOLD_HOST_DEVICE void scatter(const List &destinations, size_t offset,
                                     const Pack<Bytes> &pack) const
    {
        ALLFOLD_UNROLL_BY(List::unroll)
        for (int i = 0; i < destinations.size(); i++) {
            char *to = byte_at(destinations, i, offset);
#ifdef __CUDA_ARCH__
            // A store that skips padding has the cache fetch the rest; asking early is faster.
            if constexpr (Layout<T>::padded && List::access != Access::shared)
                ptx::prefetch_to_l2(to);
#endif
            for_each_piece<T, Bytes, Align>([&](auto width, int piece) {
                store<List::access>(to + piece * sizeof width,
                                    pack.template get<decltype(width)>(piece));
            });
        }
    }
};

template <class T>
using PackMover = DirectMover<T, max_pack_bytes, max_pack_bytes>;
template <class T>
using ElementMover = DirectMover<T, sizeof(T), widest_pack(alignof(T))>;
template <class T>
using ByteMover = DirectMover<T, sizeof(T), 1>;

// One lane's part in storing a warp's 32 adjacent packs at an unaligned address. Between the packs
// lie 31 aligned words, each made of two neighbours. The 16 bytes at the two ends go singly.
struct WarpStore {
    unsigned lane;
    Pack<16> own;
    Pack<16> previous; // lane - 1's
    Pack<1> end;       // byte lane % 16 of the first pack in lanes 0 to 15, else of the last

    template <Access How>
    ALLFOLD_HOST_DEVICE void store_at(char *to) const
    {
        const unsigned shift = address_of(to) % 16, before_boundary = 16 - shift;
        if (shift == 0)
            return store<How>(to, own);
        if (lane != 0)
            store<How>(to - shift, funnel_shift(previous, own, before_boundary));
        const bool first = lane < 16;
        if (first == (lane % 16 < before_boundary))
            store<How>(to - 16 * lane + (first ? 0 : 16 * (warp_threads - 1)) + lane % 16, end);
    }
};

ALLFOLD_DEVICE WarpStore share_in_warp(const Pack<16> &own)
{
    // Read anew: kept across the fold, what follows from it would take the last registers.
    const unsigned lane = ptx::lane();
    WarpStore part{lane, own, {}, {}};
    uint32_t end = 0;
    ALLFOLD_UNROLL
    for (int w = 0; w < own.words; w++) {
        part.previous.word[w] = __shfl_up_sync(~0U, own.word[w], 1);
        const uint32_t word = __shfl_sync(~0U, own.word[w], lane < 16 ? 0 : warp_threads - 1);
        end = lane % 16 / 4 == w ? word : end;
    }
    part.end.word[0] = static_cast<uint8_t>(end >> lane % 4 * 8);
    return part;
}

// Packs at any address, by aligned 16-byte accesses. If it shifts stores, whole warps must call it.
template <class T>
struct ShiftMover {
    static constexpr int bytes = max_pack_bytes;

    bool shifts_stores;

    template <class List>
    ALLFOLD_HOST_DEVICE auto fetch(const List &sources, int i, size_t offset) const
    {
        return Straddle<bytes, List::access>::around(byte_at(sources, i, offset));
    }

    template <Access How>
    ALLFOLD_HOST_DEVICE Pack<bytes> arrive(const Straddle<bytes, How> &fetched) const
    {
        return fetched.pack();
    }

    template <class List>
    ALLFOLD_HOST_DEVICE void scatter(const List &destinations, size_t offset,
                                     const Pack<bytes> &pack) const
    {
        WarpStore part{0, pack, {}, {}};
#ifdef __CUDA_ARCH__
        if (shifts_stores)
            part = share_in_warp(pack);
#endif
        ALLFOLD_UNROLL_BY(List::unroll)
        for (int i = 0; i < destinations.size(); i++)
            part.store_at<List::access>(byte_at(destinations, i, offset));
    }
};

// Stores the bytes from `cut` on at `aligned`, and those before it 16 bytes further. The half that
// the cut misses goes whole, so there is one store for each width at most, and one more.
template <Access How, int Bytes>
ALLFOLD_HOST_DEVICE void store_cut(char *aligned, const Pack<Bytes> &pack, unsigned cut)
{
    if (cut == 0)
        return store<How>(aligned, pack);
    if constexpr (Bytes > 1) {
        constexpr unsigned half = Bytes / 2;
        const bool in_low = cut < half;
        store<How>(aligned + (in_low ? half : max_pack_bytes),
                   in_low ? pack.half(1) : pack.half(0));
        store_cut<How>(aligned + (in_low ? 0 : half), in_low ? pack.half(0) : pack.half(1),
                       cut % half);
    }
}

// Not forced inline: host code with many folds would compile slowly.
template <Access How>
__host__ __device__ void store_anywhere(char *to, const Pack<16> &pack)
{
    const unsigned shift = address_of(to) % 16;
    // Rotated, each byte lies in the pack where it will in its aligned word.
    store_cut<How>(to - shift, funnel_shift(pack, pack, (16 - shift) % 16), shift);
}

// A ShiftMover for any team. Without whole warps, each thread stores its own pack as narrower ones.
template <class T>
struct NarrowingMover : ShiftMover<T> {
    bool narrows;

    template <class List>
    ALLFOLD_HOST_DEVICE void scatter(const List &destinations, size_t offset,
                                     const Pack<16> &pack) const
    {
#ifdef __CUDA_ARCH__
        if (!narrows)
            return ShiftMover<T>::scatter(destinations, offset, pack);
#endif
        ALLFOLD_UNROLL_BY(List::unroll)
        for (int i = 0; i < destinations.size(); i++)
            store_anywhere<List::access>(byte_at(destinations, i, offset), pack);
    }
};

} // namespace allfold::detail
