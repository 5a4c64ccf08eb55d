/* MPI_Reduce_local: recvbuf = sendbuf op recvbuf. */
#ifndef ALLFOLD_MPI_LOCAL_H
#define ALLFOLD_MPI_LOCAL_H

#include "mpi/describe.h"
#include "mpi/fallback/host_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/types.h"
#include "src/report/call_timer.h"
#include "src/simd/onto.h"

/* The fold of this thread's last call. Its handles are predefined, so they last. */
extern _Thread_local struct local_fold {
    MPI_Datatype datatype;
    MPI_Op op;
    enum fold_type type;
    enum fold_op fold;
    bool known;
} local_recent __attribute__((visibility("hidden"), tls_model("initial-exec")));

enum status local_run(const struct arguments *arguments, const struct call *call,
                      struct decision *decision);

/* The short way, for a fold like the last: the MPI's takes a few nanoseconds. False if nothing was
 * done. */
__attribute__((always_inline)) static inline bool
local_repeat(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op)
{
    bool done = datatype == local_recent.datatype && op == local_recent.op && local_recent.known &&
                lifecycle.running && !call_timer_is_on() && count > 0 && inbuf != MPI_IN_PLACE &&
                !buffers_are_doubtful(inbuf, inoutbuf, count) &&
                are_surely_on_host(inbuf, inoutbuf) &&
                simd_try_onto(local_recent.type, local_recent.fold, (size_t)count, inbuf, inoutbuf);
    if (done)
        last_decision = decision_of(ROUTE_HOST, ALGORITHM_LOCAL);
    return done;
}

#endif
