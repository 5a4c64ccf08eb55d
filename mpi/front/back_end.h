/* The back end for the served MPI. Any thread may call these. */
#ifndef ALLFOLD_MPI_FRONT_BACK_END_H
#define ALLFOLD_MPI_FRONT_BACK_END_H

#include "mpi/front/entries.h"

/* Once in a process. If there can be none, it says so. */
void back_end_load(const void *mpi);

/* That MPI, with or without a back end; NULL before. */
const void *back_end_mpi(void);

/* NULL if the back end leaves the entry alone, or is not loaded. */
struct wrapper *back_end_wrapper(enum entry entry);

/* Whether this process speaks for the job. MPI cannot be asked, but launchers tell. */
bool back_end_is_first_rank(void);

#endif
