/* Runs an allreduce that cannot be handed to the MPI. Where MPI_Allreduce would be, the raw data
 * travels over MPI and is folded here. */
#ifndef ALLFOLD_MPI_ENTRY_API_FOLD_H
#define ALLFOLD_MPI_ENTRY_API_FOLD_H

#include "mpi/pmpi.h"
#include "src/plan/call.h"
#include "src/shm/runtime.h"

/* The running one or, if there is none, one without shared memory. NULL if memory runs out. */
struct runtime *api_runtime(void);

/* Returns MPI's error code. `call->check` is set by lifecycle_check_of, or off. */
int api_fold(MPI_Comm comm, struct call *call);

/* Collective: whether `comm` is an intracommunicator of several nodes, and Allfold is at work. */
bool api_crosses_nodes(MPI_Comm comm);

/* How allfold_total and allfold_check have read this process's buffers. */
enum reading { READ_ON_HOST, READ_BY_KERNEL, READ_VIA_HOST, READINGS };

uint64_t api_bytes_read(enum reading reading);

#endif
