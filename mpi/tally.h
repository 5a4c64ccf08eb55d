/* What the report says of a call beside its route and time: its bytes, datatype and operator. */
#ifndef ALLFOLD_MPI_TALLY_H
#define ALLFOLD_MPI_TALLY_H

#include "mpi/describe.h"
#include "src/report/call_timer.h"

/* The report's `bytes`, as allfold-report(7) defines them. The call must have succeeded, so that
 * its arguments are valid. */
uint64_t tally_bytes(const struct arguments *arguments);

/* Counts such a call among the rest, if the MPI has made it. */
void tally_rest(const struct arguments *arguments, struct decision decision, uint64_t bytes,
                uint64_t ns);

/* The mean input of a rank in a blocking reduction or move on an intracommunicator, rounded up,
 * which all ranks have alike whatever their datatypes. Before the call: 0 if the arguments make no
 * sense. */
uint64_t tally_common_bytes(const struct arguments *arguments, int ranks);

/* The MPIs send nothing for a broadcast or an allgather without data, so some programs make it on
 * some ranks only. It must not wait for the others. */
static inline bool tally_is_empty_move(const struct arguments *arguments,
                                       const struct communicator *communicator)
{
    return collective_is_move(arguments->collective) &&
           arguments->collective != COLLECTIVE_BARRIER && communicator->remote_size == 0 &&
           tally_common_bytes(arguments, communicator->group.size) == 0;
}

#endif
