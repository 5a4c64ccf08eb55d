/* How a datatype was made, with either size of counts. */
#ifndef ALLFOLD_MPI_ENVELOPE_H
#define ALLFOLD_MPI_ENVELOPE_H

#include "mpi/pmpi.h"

#include <stdbool.h>

struct envelope {
    int combiner; /* MPI_UNDEFINED for a handle that is a constant, or is invalid */
    MPI_Count integers, addresses, large_counts, datatypes;
};

/* After MPI_Init, and before the others. */
void envelopes_start(void);

struct envelope envelope_of(MPI_Datatype handle);

/* Whether it has parts, and is the program's to free. */
static inline bool envelope_is_derived(struct envelope envelope)
{
    return envelope.combiner != MPI_UNDEFINED && envelope.datatypes > 0;
}

/* Gives the `envelope.datatypes` that it was made of. Those that are derived must be freed. */
bool envelope_parts(MPI_Datatype handle, struct envelope envelope, MPI_Datatype *parts);

#endif
