/* The host copies that a reduction needs on its way to the MPI. */
#ifndef ALLFOLD_MPI_FALLBACK_REDUCTION_COPIES_H
#define ALLFOLD_MPI_FALLBACK_REDUCTION_COPIES_H

#include "mpi/fallback/host_copies.h"

/* `reason` is why the call goes to the MPI. After a failure there is nothing to finish. */
enum status reduction_copies_open(const struct arguments *call,
                                  const struct description *description, enum reason reason,
                                  struct host_copies *copies);

#endif
