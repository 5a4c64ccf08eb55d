/* Where the allreduces of all languages and count sizes come together. Ranks may use different
 * ones in one call, so a binding that went straight to the MPI would leave its peers waiting. */
#ifndef ALLFOLD_MPI_ENTRY_ALLREDUCE_H
#define ALLFOLD_MPI_ENTRY_ALLREDUCE_H

#include "mpi/pmpi.h"
#include "src/base/status.h"
#include "src/plan/path.h"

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

/* Ends the watch over the call that has just returned `error`. */
struct watch;
void allreduce_count(const struct watch *watch, int error, MPI_Count count, MPI_Datatype datatype);

/* Returns MPI's error code. */
int allreduce_enter(const struct arguments *arguments);

/* For a call that has no MPI datatype or operator, or is not checked. If `path` comes back on the
 * `mpi` route, nothing has been written. */
struct call;
struct communicator;
enum status allreduce_try_own_routes(struct communicator *communicator, struct call *call,
                                     enum path *path);

#endif
