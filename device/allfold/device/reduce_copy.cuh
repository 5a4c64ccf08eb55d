// Reduce-copy: fold N sources element by element, from the left in groups of 8, and write the
// result to M destinations. All threads of the group call with the same arguments; none waits for
// the others. Pointers may have any alignment. A destination may be a source, but may not overlap
// one otherwise.
//
// No byte outside the range is read or written, and without sources nothing happens. Beyond 4,096
// sources, the results of each 512 are folded from the left. Host code may call these too.
//
// this_grid() needs no cooperative launch here. A grid is fastest with 16 or 32 bytes of each
// buffer to a thread. The body of a range goes in 16-byte packs. But it goes element by element if
// the element's size does not divide 16, or padded pairs are misaligned or under 16 bytes; or if a
// destination is misaligned and the group's blocks are not whole warps: pass a Team there.
#pragma once

#include "detail/fold.cuh"

namespace allfold
{

// How many packs, from how many sources, a thread loads before it uses the first. 0: choose.
template <int Packs = 0, int Sources = 0>
struct Unroll {
    template <class List>
    static constexpr int sources = Sources > 0        ? Sources
                                   : List::length < 0 ? 4
                                   : List::length < 8 ? List::length
                                                      : 8;
    template <class List>
    static constexpr int packs = Packs > 0           ? Packs
                                 : sources<List> < 4 ? 4 / sources<List>
                                                     : 1;
};

namespace detail
{

template <class List>
inline constexpr bool is_multicast = false;

// More sources than a group has. Registers hold two levels of four elements, or all of one element.
template <class T, int Batch, class Fold>
ALLFOLD_HOST_DEVICE void fold_in_groups(const Team &team, const Fold &fold, Split parts,
                                        size_t count)
{
    constexpr int batch = Batch >= 4 ? 4 : Batch >= 2 ? 2 : 1;
    if (parts.shifts_loads || fold.sources.size() > group_sources * group_sources)
        parts.body.units = 0;
    if constexpr (is_packable<T>) {
        constexpr int bytes = sizeof(T) < 4 ? 4 * sizeof(T) : max_pack_bytes;
        fold.template run<1, batch, 2>(team, DirectMover<T, bytes, bytes>{},
                                       units_of<bytes>(parts.body));
    }
    const auto edges = edges_around<sizeof(T)>(parts.body, count);
    if (parts.aligned_elements)
        fold.template run<1, batch, most_levels>(reversed(team), ElementMover<T>{}, edges);
    else if constexpr (alignof(T) > 1)
        fold.template run<1, 1, most_levels>(reversed(team), ByteMover<T>{}, edges);
}

template <class Depth, class Group, class How, class Sources, class Destinations, class Watch>
ALLFOLD_HOST_DEVICE void reduce_copy(const Team &team, const How &how, const Sources &sources,
                                     const Destinations &destinations, size_t count, Watch &watch)
{
    using T = ElementOf<Sources>;
    constexpr int packs = Depth::template packs<Sources>, asked = Depth::template sources<Sources>;
    constexpr int batch = converts_in_software<T>() && asked > 2 ? 2 : asked;
    constexpr bool narrows = !spans_warps<Group>;
    static_assert(!is_multicast<Sources> && !is_multicast<Destinations>,
                  "multicast lists go to multimem_reduce_copy");
    if (sources.size() < 1)
        return;
    const auto fold = make_fold(how, sources, destinations, watch);
    // Shifting a store costs more than shifting a load, so the head aligns a destination.
    const auto anchor = static_cast<unsigned>(destinations.size() > 0 ? address_of(destinations[0])
                                                                      : address_of(sources[0]));
    const Split parts = split<T, narrows>(count, anchor, disagreement(sources, anchor),
                                          disagreement(destinations, anchor), team.whole_warps);

    if constexpr (order_matters<T, decltype(how.op)> &&
                  (Sources::length == dynamic_length || Sources::length > group_sources)) {
        if (__builtin_expect(sources.size() > group_sources, false))
            return fold_in_groups<T, batch>(team, fold, parts, count);
    }
    if constexpr (is_packable<T>) {
        if (Sources::length == dynamic_length && sources.size() == 1 && !parts.shifts_loads) {
            // One source alone would leave too few loads in flight.
            const PointerList<decltype(sources.from), 1, Sources::access> one{sources.from, 1};
            make_fold(how, one, destinations, watch)
                .template run<(packs < 2 ? 2 : packs), 1>(team, PackMover<T>{}, parts.body);
        } else if (!parts.shifts_loads) {
            fold.template run<packs, batch>(team, PackMover<T>{}, parts.body);
        } else if constexpr (!Layout<T>::padded) {
            // A shifted pack takes twice the registers while it is in flight.
            constexpr int fewer_packs = (packs + 1) / 2;
            constexpr int fewer_sources = batch > 1 && !converts_in_software<T>() ? 2 : 1;
            const ShiftMover<T> mover{parts.shifts_stores};
            if constexpr (narrows)
                fold.template run<fewer_packs, fewer_sources>(
                    team, NarrowingMover<T>{mover, !team.whole_warps}, parts.body);
            else
                fold.template run<fewer_packs, fewer_sources>(team, mover, parts.body);
        }
    }

    const auto edges = edges_around<sizeof(T)>(parts.body, count);
    if (parts.aligned_elements)
        fold.template run<1, batch>(reversed(team), ElementMover<T>{}, edges);
    else if constexpr (alignof(T) > 1)
        fold.template run<1, 1>(reversed(team), ByteMover<T>{}, edges);
}

// For one source, where no operator is ever applied.
struct NoOperator {
    template <class T>
    ALLFOLD_HOST_DEVICE T operator()(T a, T) const
    {
        return a;
    }
};

} // namespace detail

// `op` is an operator or a Reduction. One source, with no pre- or post-operation, is copied
// exactly.
template <class Depth = Unroll<>, class Group, class Op, class Sources, class Destinations>
ALLFOLD_HOST_DEVICE void reduce_copy(const Group &group, Op op, const Sources &sources,
                                     const Destinations &destinations, size_t count)
{
    detail::NoWatch watch;
    detail::reduce_copy<Depth, Group>(team_of(group), reduction(op), sources, destinations, count,
                                      watch);
}

// The same, and tells whether this thread met a bad input or made a bad result. With no
// destinations it only looks.
template <class Depth = Unroll<>, class Group, class Op, class Sources, class Destinations>
[[nodiscard]] ALLFOLD_HOST_DEVICE bool
checked_reduce_copy(const Group &group, Op op, const Sources &sources,
                    const Destinations &destinations, size_t count, Check check)
{
    using T = ElementOf<Sources>;
    detail::BadValueWatch<T, decltype(reduction(op))> watch{Classifier<T>(check), false};
    detail::reduce_copy<Depth, Group>(team_of(group), reduction(op), sources, destinations, count,
                                      watch);
    return watch.found;
}

template <class Group, class Op, class Sources, class T>
ALLFOLD_HOST_DEVICE void reduce(const Group &group, Op op, const Sources &sources, T *destination,
                                size_t count)
{
    allfold::reduce_copy(group, op, sources, pointers(destination), count);
}

template <class Group, class T, class Destinations>
ALLFOLD_HOST_DEVICE void broadcast(const Group &group, const T *source,
                                   const Destinations &destinations, size_t count)
{
    allfold::reduce_copy(group, detail::NoOperator{}, pointers(source), destinations, count);
}

template <class Group, class T>
ALLFOLD_HOST_DEVICE void copy(const Group &group, const T *source, T *destination, size_t count)
{
    allfold::broadcast(group, source, pointers(destination), count);
}

} // namespace allfold
