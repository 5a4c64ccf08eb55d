// Finds the first NaN or infinity of a range at any alignment, and counts them all. Each thread
// gets the findings of its own share; their `first` is UINT64_MAX if there are none.
#pragma once

#include "classify.cuh"
#include "detail/movers.cuh"
#include "pointers.cuh"

namespace allfold
{

struct Findings {
    uint64_t first = UINT64_MAX; // the index of the first bad element
    uint64_t count = 0;
};

// The operator that joins two threads' findings.
struct MergeFindings {
    ALLFOLD_HOST_DEVICE Findings operator()(const Findings &a, const Findings &b) const
    {
        return {a.first < b.first ? a.first : b.first, a.count + b.count};
    }
};

namespace detail
{

// `which` has a bit for each bad element from `start` on, and at least one.
ALLFOLD_HOST_DEVICE Findings findings_at(size_t start, uint32_t which)
{
#ifdef __CUDA_ARCH__
    return {start + __ffs(which) - 1, static_cast<uint64_t>(__popc(which))};
#else
    return {start + __builtin_ctz(which), static_cast<uint64_t>(__builtin_popcount(which))};
#endif
}

template <int Units, class T, class Mover, class Region>
ALLFOLD_HOST_DEVICE void scan_region(const Team &team, const Mover &mover, const Region &region,
                                     const T *data, const Classifier<T> &classifier,
                                     Findings &findings)
{
    ALLFOLD_UNROLL_BY(1)
    for (size_t unit = team.rank; unit < region.units; unit += Units * team.size) {
        decltype(mover.fetch(pointers(data), 0, 0)) fetched[Units] = {}; // zeros are never bad
        ALLFOLD_UNROLL
        for (int u = 0; u < Units; u++)
            if (unit + u * team.size < region.units)
                fetched[u] = mover.fetch(pointers(data), 0, region.offset(unit + u * team.size));
        ALLFOLD_UNROLL
        for (int u = 0; u < Units; u++) {
            const auto pack = mover.arrive(fetched[u]);
            if (!classifier.any_bad(pack))
                continue;
            const size_t start = region.offset(unit + u * team.size) / sizeof(T);
            findings = MergeFindings{}(findings, findings_at(start, classifier.which_bad(pack)));
        }
    }
}

} // namespace detail

// All threads of the group call it; each gets what it found in its own share of the range. A thread
// loads `Packs` packs before it looks at the first.
template <int Packs = 4, class Group, class T>
[[nodiscard]] ALLFOLD_HOST_DEVICE Findings scan(const Group &group, const T *data, size_t count,
                                                Check check)
{
    using namespace detail;
    static_assert(require_classifiable<T>());
    Findings findings;
    if constexpr (is_floating<T>) {
        const Team team = team_of(group);
        const Classifier<T> classifier(check);
        // Nothing is stored, so any team will do for a shifted body.
        const Split parts = split<T>(count, static_cast<unsigned>(address_of(data)), 0, 0, true);
        if (parts.shifts_loads)
            scan_region<(Packs + 1) / 2>(team, ShiftMover<T>{}, parts.body, data, classifier,
                                         findings);
        else
            scan_region<Packs>(team, PackMover<T>{}, parts.body, data, classifier, findings);

        const auto edges = edges_around<sizeof(T)>(parts.body, count);
        if (parts.aligned_elements)
            scan_region<1>(reversed(team), ElementMover<T>{}, edges, data, classifier, findings);
        else
            scan_region<1>(reversed(team), ByteMover<T>{}, edges, data, classifier, findings);
    }
    return findings;
}

// Merges a thread's findings into `total`, which starts as Findings{}. Free if it found nothing.
ALLFOLD_DEVICE void merge_atomically(Findings *total, const Findings &findings)
{
    if (findings.count == 0)
        return;
    atomicMin(reinterpret_cast<unsigned long long *>(&total->first), findings.first);
    atomicAdd(reinterpret_cast<unsigned long long *>(&total->count), findings.count);
}

} // namespace allfold
