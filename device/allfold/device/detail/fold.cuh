// The one loop of reduce-copy: load units from all sources, fold them, store them everywhere.
#pragma once

#include "../classify.cuh"
#include "../pointers.cuh"
#include "movers.cuh"
#include "order.cuh"

ALLFOLD_FORBID_HOST_CALLS

namespace allfold::detail
{

// A watch sees every input, and every result with its offset before it is stored.
struct NoWatch {
    template <int Bytes>
    ALLFOLD_HOST_DEVICE void input(const Pack<Bytes> &)
    {
    }

    template <int Bytes>
    ALLFOLD_HOST_DEVICE void result(const Pack<Bytes> &, size_t)
    {
    }
};

template <class T, class How>
struct BadValueWatch {
    Classifier<T> classifier;
    bool found;

    template <int Bytes>
    ALLFOLD_HOST_DEVICE void input(const Pack<Bytes> &pack)
    {
        // A NaN that enters a sum or product comes out as one, an infinity as one or as a NaN.
        if constexpr (!is_one_of<How, Reduction<Sum>, Reduction<Product>>)
            found |= classifier.any_bad(pack);
    }

    template <int Bytes>
    ALLFOLD_HOST_DEVICE void result(const Pack<Bytes> &pack, size_t)
    {
        found |= classifier.any_bad(pack);
    }
};

template <class Sources, class Destinations, class Watch, class Op, class Pre, class Post>
struct Fold {
    using T = ElementOf<Sources>;

    const Reduction<Op, Pre, Post> &how;
    const Sources &sources;
    const Destinations &destinations;
    Watch &watch;

    // Each thread has the loads of `Units` units from `Batch` sources in flight at once. A unit has
    // one owner, which stores only after all its loads: that makes in place safe.
    template <int Units, int Batch, int Levels = 1, class Mover, class Region>
    ALLFOLD_HOST_DEVICE void run(const Team &team, const Mover &mover, const Region &region) const
    {
        static_assert(Levels == 1 || group_sources % Batch == 0, "no batch spans two groups");
        const int count = sources.size();
        ALLFOLD_UNROLL_BY(1)
        for (size_t unit = team.rank; unit < region.units; unit += Units * team.size) {
            Unit<Mover, Levels> units[Units] = {};
            ALLFOLD_UNROLL
            for (int u = 0; u < Units; u++) {
                // Past the end, loading the first unit again is cheaper than a branch.
                units[u].exists = u == 0 || unit + u * team.size < region.units;
                units[u].offset = region.offset(units[u].exists ? unit + u * team.size : unit);
            }
            int first = 0;
            ALLFOLD_UNROLL_BY(Sources::unroll)
            do {
                const int end = first + Batch < count ? first + Batch : count;
                ALLFOLD_UNROLL
                for (int u = 0; u < Units; u++)
                    units[u].running.reach(how, first);
                add_batch<Batch>(mover, units, first, end - 1);
                first += Batch;
            } while (first < count);
            ALLFOLD_UNROLL
            for (int u = 0; u < Units; u++)
                finish(mover, units[u]);
        }
    }

  private:
    template <class Mover, int Levels>
    struct Unit {
        size_t offset;
        bool exists;
        PackFold<T, Mover::bytes, Op, Pre, Post, Levels> running;
        Pack<Mover::bytes> latest;
    };

    // Loads on the way down from `last` to `first`, and folds on the way back. Unlike a loop with
    // guards, this leaves the compiler no way to use one load before it has issued the others.
    template <int Depth, class Mover, int Levels, int Units>
    ALLFOLD_HOST_DEVICE void add_batch(const Mover &mover, Unit<Mover, Levels> (&units)[Units],
                                       int first, int last) const
    {
        decltype(mover.fetch(sources, 0, 0)) fetched[Units];
        ALLFOLD_UNROLL
        for (int u = 0; u < Units; u++)
            fetched[u] = mover.fetch(sources, last, units[u].offset);
        if constexpr (Depth > 1) {
            if (last > first)
                add_batch<Depth - 1>(mover, units, first, last - 1);
        }
        ALLFOLD_UNROLL
        for (int u = 0; u < Units; u++) {
            units[u].latest = mover.arrive(fetched[u]);
            watch.input(units[u].latest);
            units[u].running.add(how, units[u].latest, last);
        }
    }

    template <class Mover, int Levels>
    ALLFOLD_HOST_DEVICE void finish(const Mover &mover, Unit<Mover, Levels> &unit) const
    {
        if (!unit.exists)
            return;
        // A copy must not pass through float32, which changes NaNs, nor through a user's struct,
        // which may drop its padding.
        constexpr bool may_change = !std::is_arithmetic_v<typename Layout<T>::Scalar>;
        const bool copies = may_change && unit.running.bare && sources.size() == 1;
        const auto result = copies ? unit.latest : unit.running.finish(how, sources.size());
        watch.result(result, unit.offset);
        mover.scatter(destinations, unit.offset, result);
    }
};

template <class Sources, class Destinations, class Watch, class Op, class Pre, class Post>
ALLFOLD_HOST_DEVICE Fold<Sources, Destinations, Watch, Op, Pre, Post>
make_fold(const Reduction<Op, Pre, Post> &how, const Sources &sources,
          const Destinations &destinations, Watch &watch)
{
    static_assert(std::is_same_v<ElementOf<Sources>, ElementOf<Destinations>>,
                  "sources and destinations must have one element type");
    static_assert(!std::is_const_v<std::remove_pointer_t<decltype(destinations[0])>>,
                  "a destination must not be const");
    static_assert(Sources::length != 0, "a fold needs a source");
    return {how, sources, destinations, watch};
}

} // namespace allfold::detail

ALLFOLD_ALLOW_HOST_CALLS
