/* A bad value that a kernel has met in a call on a stream. The device headers' comm.h lays the word
 * out; its tag says what the host needs to word it, since the call is long over. */
#ifndef ALLFOLD_PLAN_FINDING_H
#define ALLFOLD_PLAN_FINDING_H

#include "device/allfold/device/comm.h"
#include "src/base/collectives.h"

#include <stdbool.h>

enum { FINDING_NO_LABEL = UINT8_MAX };

/* Never 0, since that is MPI_Allreduce. */
static inline uint64_t finding_tag(enum collective_kind collective, uint8_t label, bool in_halves)
{
    return ((uint64_t)collective << 9 | (uint64_t)in_halves << 8 | label)
           << ALLFOLD_FINDING_TAG_SHIFT;
}

struct enqueued_finding {
    enum collective_kind collective;
    uint8_t label;
    int rank; /* or ALLFOLD_FINDING_OF_THE_FOLD */
    uint64_t element;
    bool is_infinite;
};

static inline struct enqueued_finding finding_read(uint64_t bits)
{
    const uint64_t tag = bits >> ALLFOLD_FINDING_TAG_SHIFT;
    return (struct enqueued_finding){
        .collective = (enum collective_kind)(tag >> 9),
        .label = (uint8_t)tag,
        .rank = (int)(bits >> ALLFOLD_FINDING_RANK_SHIFT & ALLFOLD_FINDING_OF_THE_FOLD),
        .element = bits % (UINT64_C(1) << ALLFOLD_FINDING_RANK_SHIFT) >> (tag >> 8 & 1),
        .is_infinite = bits >> ALLFOLD_FINDING_INFINITE_SHIFT & 1};
}

#endif
