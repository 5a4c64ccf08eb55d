/* What the calls on a stream share with allfold_allreduce. */
#ifndef ALLFOLD_MPI_ENTRY_API_ALLREDUCE_H
#define ALLFOLD_MPI_ENTRY_API_ALLREDUCE_H

#include "mpi/entry/api_names.h"
#include "src/plan/call.h"

bool api_op_applies(allfold_type type, allfold_op op);

/* These two need a type and an operator that apply, and a count of at least 0. */
struct call api_call_of(const void *sendbuf, void *recvbuf, MPI_Count count, allfold_type type,
                        enum fold_op op);
int api_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, allfold_type type,
                  allfold_op op, MPI_Comm comm);

#endif
