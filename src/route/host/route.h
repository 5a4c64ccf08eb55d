/* Calls on host memory: the `host` route, and `exchange` where shared memory is lacking. */
#ifndef ALLFOLD_ROUTE_HOST_ROUTE_H
#define ALLFOLD_ROUTE_HOST_ROUTE_H

#include "src/route/route.h"
#include "src/shm/staging.h"

/* Before the meeting: posts what the decision's first round needs. Returns record flags. */
unsigned host_offer(struct run *run);

/* After it, one of these at least. */
enum status host_route(struct run *run);

static inline void host_withdraw(struct host_run *run)
{
    if (run->has_staging)
        staging_put_back(run->team);
    run->has_staging = false;
}

/* All of that, for a piece of a call that the ranks already agree on. If `failed` is set on any
 * rank, all return STATUS_GPU_FAILED and nothing is written. */
enum status host_allreduce(struct team *team, const struct call *call, bool failed);

/* An MPI_Reduce that fits in a slot, with a count other than 0. It adds RECORD_ON_GPU to `own` if
 * that is where a buffer of this rank lies. */
enum status small_reduce_run(struct team *team, const struct call *call, unsigned *own);

/* For a move: host_offer, host_route, and a route that takes ranks with GPU buffers too. */
unsigned move_offer(struct run *run);
enum status move_on_host(struct run *run);
enum status move_via_host(struct run *run);

/* Comes first in an MPI_Bcast with a count other than 0. The call is done if this sets
 * `facts.runs_ahead`. It may shorten the call to what the root sends. */
enum status small_bcast_run(struct run *run);

#endif
