/* How much ALLFOLD_CHECK has seen: a count of the calls, and the line at exit. */
#ifndef ALLFOLD_MPI_COVERAGE_H
#define ALLFOLD_MPI_COVERAGE_H

#include "src/base/collectives.h"

/* Of one rank's call. That of a call with several blocks is the highest of theirs. */
enum coverage {
    COVERAGE_NO_FLOATS,
    COVERAGE_CHECKED,
    SKIPPED_MIXED_TYPE,
    SKIPPED_UNKNOWN_TYPE,
    SKIPPED_UNKNOWN_MEMORY,
    SKIPPED_NO_MEMORY,
    SKIPPED_GPU_FAILURE,
    SKIPPED_INVALID,
    SKIPPED_UNSEEN_STARTS,
    SKIPPED_WAITING_ROUTE,
    COVERAGES
};

void coverage_count(enum collective_kind collective, enum coverage coverage);

/* In MPI_Finalize. Collective over MPI_COMM_WORLD. */
void coverage_tell(void);

#endif
