// Names a bad value of a fold, in the form of comm.h.
#pragma once

#include "../classify.cuh"
#include "../unaligned.cuh"
#include "channel.cuh"

namespace allfold::detail
{

// Searches the first `elements` of a folded pack, and their inputs: input(source, element) gives a
// Pack<sizeof(T)>. `tag` includes the index of the pack's first element. This is for a rare branch,
// and so is short and not fast.
template <class T, int Bytes, class Input>
ALLFOLD_DEVICE void report_bad_value(uint64_t *finding, uint64_t tag,
                                     const Classifier<T> &classifier, Pack<Bytes> result,
                                     int elements, int sources, Input input)
{
    ALLFOLD_UNROLL_BY(1)
    for (int element = 0; element < elements; element++) {
        ALLFOLD_UNROLL_BY(1)
        for (int source = 0; source <= sources; source++) {
            const auto value =
                source < sources ? input(source, element) : result.template get<Pack<sizeof(T)>>(0);
            if (!classifier.any_bad(value))
                continue;
            const uint64_t rank = source < sources ? source : ALLFOLD_FINDING_OF_THE_FOLD;
            const uint64_t infinite = !Classifier<T>(Check::nan).any_bad(value);
            return poke_if_zero(finding, tag + element + (rank << ALLFOLD_FINDING_RANK_SHIFT) +
                                             (infinite << ALLFOLD_FINDING_INFINITE_SHIFT));
        }
        if constexpr (Bytes > sizeof(T))
            result = funnel_shift(result, result, sizeof(T));
    }
}

} // namespace allfold::detail
