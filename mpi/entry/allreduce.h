/* Where the allreduces of all languages and count sizes come together. Ranks may use different
 * ones in one call, so a binding that went straight to the MPI would leave its peers waiting. */
#ifndef ALLFOLD_MPI_ENTRY_ALLREDUCE_H
#define ALLFOLD_MPI_ENTRY_ALLREDUCE_H

#include "mpi/comm.h"
#include "mpi/fallback/host_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/pmpi.h"
#include "mpi/types.h"
#include "src/base/status.h"
#include "src/plan/path.h"
#include "src/simd/simd.h"

#include <stdbool.h>
#include <stddef.h>

/* What allfold_last_route reports. */
extern _Thread_local enum path last_path
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

struct arguments {
    const void *sendbuf;
    void *recvbuf;
    MPI_Count count; /* fits an int, unless it comes from MPI_Allreduce_c */
    MPI_Datatype datatype;
    MPI_Op op;
    MPI_Comm comm;
    /* Hands the call on, in the form in which the program made it, but on these buffers. */
    int (*forward)(const struct arguments *arguments, const void *sendbuf, void *recvbuf);
    MPI_Request *request; /* of a nonblocking call */
};

/* Whether MPI objects to such buffers is its own affair: Open MPI lets one element alias, for one.
 */
static inline bool allreduce_doubts(const void *sendbuf, const void *recvbuf, MPI_Count count)
{
    return recvbuf == MPI_IN_PLACE ||
           (count > 0 && (sendbuf == recvbuf || sendbuf == NULL || recvbuf == NULL));
}

/* Ends the timer of the call that has just returned `error`. */
struct call_timer;
void allreduce_count(const struct call_timer *timer, int error, MPI_Count count,
                     MPI_Datatype datatype);

/* Returns MPI's error code. */
int allreduce_enter(const struct arguments *arguments);

/* For a call that has no MPI datatype or operator, or is not checked. If `path` comes back on the
 * `mpi` route, nothing has been written. */
struct call;
struct communicator;
enum status allreduce_try_own_routes(struct communicator *communicator, struct call *call,
                                     enum path *path);

/* MPI_Iallreduce. Returns MPI's error code. */
int iallreduce_enter(const struct arguments *arguments);

/* MPI_Reduce_local's short way, for a fold like this thread's last one. False if nothing was done.
 */
bool reduce_local_repeat(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Op op);

/* `sendbuf` is the inbuf. Returns MPI's error code. */
int reduce_local_enter(const struct arguments *operands);

/* The short way of a reduction on a communicator of one rank, for which the MPI takes a few
 * nanoseconds. Whatever it leaves goes the long way, which meets nobody either. True if the call is
 * done, on PATH_HOST_COPY. */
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
