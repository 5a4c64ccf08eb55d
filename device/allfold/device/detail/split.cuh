// Cuts a range into a head of single elements, a body of 16-byte packs, and a tail.
#pragma once

#include "../memory.cuh"
#include "../team.cuh"
#include "../types.cuh"

namespace allfold::detail
{

// Whether packs hold whole elements. Other types go element by element, and so do small padded
// pairs: a pack of them would take four stores that each write a little of every sector.
template <class T>
inline constexpr bool is_packable = max_pack_bytes % sizeof(T) == 0 &&
                                    !(Layout<T>::padded && sizeof(T) < max_pack_bytes);

// A warp's packs should fill whole cache lines.
inline constexpr unsigned line_bytes = 128;

// The low bits in which any pointer of the list differs from `anchor`.
template <class List>
ALLFOLD_HOST_DEVICE unsigned disagreement(const List &list, unsigned anchor)
{
    unsigned bits = 0;
    ALLFOLD_UNROLL_BY(List::unroll)
    for (int i = 0; i < list.size(); i++)
        bits |= static_cast<unsigned>(address_of(list[i])) ^ anchor;
    return bits % max_pack_bytes;
}

// All kinds of region number their units from 0, and know at which byte each starts.
template <int Bytes>
struct Stretch {
    size_t start;
    size_t units;

    ALLFOLD_HOST_DEVICE size_t offset(size_t unit) const
    {
        return start + unit * Bytes;
    }
};

using Body = Stretch<max_pack_bytes>;

// A body in smaller units.
template <int Bytes>
ALLFOLD_HOST_DEVICE Stretch<Bytes> units_of(const Body &body)
{
    return {body.start, body.units * (max_pack_bytes / Bytes)};
}

// Head and tail as one: the units of `Bytes` around a body.
template <int Bytes>
struct Edges {
    Body body;
    size_t units;

    ALLFOLD_HOST_DEVICE size_t offset(size_t unit) const
    {
        const size_t bytes = unit * Bytes;
        return bytes < body.start ? bytes : bytes + body.units * max_pack_bytes;
    }
};

template <int Bytes>
ALLFOLD_HOST_DEVICE Edges<Bytes> edges_around(const Body &body, size_t count)
{
    return {body, count - body.units * (max_pack_bytes / Bytes)};
}

// The last threads take the edges, so that a short range costs no thread two trips to memory.
ALLFOLD_HOST_DEVICE Team reversed(const Team &team)
{
    return {team.size - 1 - team.rank, team.size, false};
}

struct Split {
    Body body;
    bool shifts_loads;     // some pointer is not aligned in the body
    bool shifts_stores;    // some destination is not
    bool aligned_elements; // every pointer is aligned to T
};

// The head aligns `anchor`; `sources` and `destinations` are their disagreements with it. With
// `Narrows`, a team that is not whole warps has a way to store at any address too.
template <class T, bool Narrows = false>
ALLFOLD_HOST_DEVICE Split split(size_t count, unsigned anchor, unsigned sources,
                                unsigned destinations, bool whole_warps)
{
    constexpr unsigned size = sizeof(T), pack = max_pack_bytes;
    Split parts{};
    parts.aligned_elements = (anchor | sources | destinations) % widest_pack(alignof(T)) == 0;
    parts.shifts_stores = (destinations | anchor % size) != 0;
    parts.shifts_loads = parts.shifts_stores || sources != 0;
    if (!is_packable<T> || (!Narrows && parts.shifts_stores && !whole_warps))
        return parts;

    // A shifted load reads into its neighbours, so a pack on either side stays out of the body.
    // So does a last element whose padding may not exist.
    const unsigned margin = parts.shifts_loads ? pack : 0;
    const unsigned head = margin + (0 - anchor - margin) % line_bytes / size * size;
    const size_t outside = head + (Layout<T>::padded ? size : margin);
    const size_t packs = count * size > outside ? (count * size - outside) / pack : 0;
    parts.body = {head, parts.shifts_stores ? packs - packs % warp_threads : packs};
    if (Narrows && !whole_warps)
        parts.body.units = packs;
    // Shifted stores would write padding.
    if (Layout<T>::padded && parts.shifts_loads)
        parts.body.units = 0;
    return parts;
}

} // namespace allfold::detail
