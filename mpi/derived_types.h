/* How a datatype was made, with either size of counts. */
#ifndef ALLFOLD_MPI_DERIVED_TYPES_H
#define ALLFOLD_MPI_DERIVED_TYPES_H

#include "mpi/pmpi.h"

#include <stdbool.h>

void derived_types_start(void);

/* MPI_UNDEFINED if the MPI does not say. */
int derived_type_combiner(MPI_Datatype datatype);

/* Whether its constructors show that an array of it is one run of bytes, in their order. That takes
 * no longer for a large one. False says nothing. */
bool derived_type_is_one_run(MPI_Datatype datatype);

#endif
