/* What the totals on a stream share with the other calls on one. */
#ifndef ALLFOLD_MPI_ENTRY_API_ENQUEUE_H
#define ALLFOLD_MPI_ENTRY_API_ENQUEUE_H

#include "mpi/entry/api_names.h"

/* Refuses a communicator that calls on a stream do not take. */
int api_check_stream_comm(MPI_Comm comm);

#endif
