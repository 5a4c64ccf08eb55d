/* Loads the back end for the served MPI, at its first call. Any thread may call these. */
#ifndef ALLFOLD_MPI_FRONT_BACK_END_H
#define ALLFOLD_MPI_FRONT_BACK_END_H

#include "mpi/front/entries.h"

/* Whether the back end is loaded, and for this MPI. If there can be none, that is said once. */
bool back_end_serves(const void *mpi);

/* That MPI, with or without a back end; NULL before. */
const void *back_end_mpi(void);

/* NULL if the back end leaves the entry alone, or is not loaded. */
struct wrapper *back_end_wrapper(enum entry entry);

#endif
