/* The exported functions and their twins. From the second call on, each is a look-up and a jump.
 *
 * A twin is for callers that are known to mean the served MPI. It is not exported, so the loader
 * binds nobody else to it. The modules below this one are given its address, and never call it. */
#ifndef ALLFOLD_MPI_FRONT_EXPORTS_H
#define ALLFOLD_MPI_FRONT_EXPORTS_H

#include "mpi/front/entries.h"

/* NULL for Allfold's own functions. */
extern any_function *const exports_twins[ENTRY_COUNT] __attribute__((visibility("hidden")));

#endif
