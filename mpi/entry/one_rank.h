/* The short way of a reduction on a communicator of one rank, for which the MPI takes a few
 * nanoseconds. Whatever it leaves goes the long way, which meets nobody either. */
#ifndef ALLFOLD_MPI_ENTRY_ONE_RANK_H
#define ALLFOLD_MPI_ENTRY_ONE_RANK_H

#include "mpi/comm.h"
#include "mpi/entry/allreduce.h"
#include "mpi/entry/on_host.h"
#include "mpi/lifecycle.h"
#include "mpi/types.h"
#include "src/simd/simd.h"

/* True if the call is done, on PATH_HOST_COPY. */
static inline bool one_rank_copy(const struct communicator *communicator,
                                 const struct arguments *arguments, MPI_Count count)
{
    if (communicator->group.size != 1 || communicator->team == NULL ||
        communicator->team->unshared != PATH_NONE || lifecycle.refusal != PATH_NONE ||
        lifecycle.check != FOLD_CHECK_OFF || count <= 0 ||
        allreduce_doubts(arguments->sendbuf, arguments->recvbuf, count))
        return false;
    const struct datatype *datatype = datatype_find(arguments->datatype);
    void *receive = arguments->recvbuf;
    const void *send = arguments->sendbuf == MPI_IN_PLACE ? receive : arguments->sendbuf;
    if (datatype == NULL || datatype_op(datatype, arguments->op) == FOLD_OP_COUNT ||
        !are_surely_on_host(send, receive))
        return false;
    if (send != receive)
        simd_copy(datatype->type, (size_t)count, send, receive, SIMD_CACHED);
    return true;
}

#endif
