/* ALLFOLD_COMPARE: gives blocking calls to Allfold and to the MPI by turns, and times them.
 *
 * A call's time runs from when its last rank has come until its last rank has returned. So it holds
 * no wait for a late rank, and a rank that leaves early gains nothing. The ranks of a node read one
 * clock, and pool their readings after the call. Those of several nodes first wait for each other,
 * and the longest stay counts. */
#ifndef ALLFOLD_MPI_COMPARE_H
#define ALLFOLD_MPI_COMPARE_H

#include "mpi/describe.h"
#include "src/report/comparison.h"

struct compared {
    struct communicator *communicator; /* NULL if the call is not compared */
    struct call_id call_id;
    enum whose_turn turn;
    uint64_t since; /* ns */
};

/* Both are collective, and have the same outcome on all ranks. */
struct compared compare_begin(const struct arguments *arguments);

/* `until` is when the call has returned. */
void compare_end(const struct compared *compared, uint64_t until, bool succeeded, uint64_t bytes);

#endif
