/* Reductions on host memory: the `host` route, and `exchange` where shared memory is lacking. */
#ifndef ALLFOLD_ROUTE_HOST_ROUTE_H
#define ALLFOLD_ROUTE_HOST_ROUTE_H

#include "src/shm/team.h"

/* One rank's part in a call. */
struct host_run {
    struct team *team;
    const struct call *call;
    size_t size; /* of an element */
    struct host_plan plan;
    size_t own_box; /* `whole`: where this rank's inputs lie in a half of each staging area */
    bool has_staging;
    bool prescans; /* at each piece of the input as it uses it */
    bool flagged;  /* what that has found */
};

/* Before the meeting: posts what the host plan's first round needs. Returns record flags. */
unsigned host_offer(struct team *team, const struct call *call, struct host_run *run);

/* After it, exactly one of these. */
enum status host_execute(struct host_run *run, const struct everyone *everyone, enum path path);
void host_withdraw(struct host_run *run);

/* All of that, for a piece of a call that the ranks already agree on. If `failed` is set on any
 * rank, all return STATUS_GPU_FAILED and nothing is written. */
enum status host_allreduce(struct team *team, const struct call *call, bool failed);

/* An MPI_Reduce that fits in a slot, with a count other than 0. `path` is this rank's own. It is on
 * the `mpi` route only if this rank's call is invalid. */
enum status small_reduce_run(struct team *team, const struct call *call, enum path *path);

#endif
