/* MPI_Reduce_local, for every language and count size. */
#ifndef ALLFOLD_MPI_ENTRY_REDUCE_LOCAL_H
#define ALLFOLD_MPI_ENTRY_REDUCE_LOCAL_H

#include "mpi/entry/allreduce.h"

/* The short way, for a fold like this thread's last one. False if nothing was done. */
bool reduce_local_repeat(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Op op);

/* `sendbuf` is the inbuf. Returns MPI's error code. */
int reduce_local_enter(const struct arguments *operands);

#endif
