/* MPI_Iallreduce, for all languages and count sizes. */
#ifndef ALLFOLD_MPI_ENTRY_IALLREDUCE_H
#define ALLFOLD_MPI_ENTRY_IALLREDUCE_H

#include "mpi/entry/allreduce.h"

/* Returns MPI's error code. */
int iallreduce_enter(const struct arguments *arguments);

#endif
