/* What an executor of gpu-direct does, whether it is the only one or has a slice. */
#ifndef ALLFOLD_ROUTE_GPU_EXECUTOR_H
#define ALLFOLD_ROUTE_GPU_EXECUTOR_H

#include "src/route/gpu/peers.h"

/* Beside the record flags, in this route's own rounds. */
enum { VOTE_READY = RECORD_SPARE };

/* Of the last round. */
static inline bool executor_is_ready(const struct team *team, int rank)
{
    return (team_slot(team, rank)->record.flags & VOTE_READY) != 0;
}

/* Whether this rank could launch at once. */
bool executor_can_launch(const struct peers *peers);

/* The rank that should launch on the GPU of `previous`, which did last time; or on any GPU. */
int executor_elect(const struct peers *peers, int previous, bool on_any_gpu);

/* Collective. Makes this rank ready if `wanted`. `obstacle` gets the greatest that a rank has met.
 */
enum status executor_set_up(const struct peers *peers, bool wanted, enum reason *obstacle);

/* Sends this call and the next few through the host. Returns STATUS_BLOCKED. */
enum status executor_fall_back(const struct gpu_run *run, enum reason obstacle);

/* meeting_agree on the flags of the two below. It falls back if a launch was withdrawn. */
enum status executor_agree(const struct gpu_run *run, unsigned flags);

/* These wait, and return record flags. The first only checks a slice; the second folds or spreads
 * it. */
unsigned executor_prescan(const struct peers *peers, struct range slice);
unsigned executor_write(const struct peers *peers, struct range slice);

/* Collective: writes what the executor of one of several slices would have written. */
enum status executor_redo_via_host(const struct peers *peers, struct range slice);

/* Collective, once all `slices` executors are done: moves the shares of a reduce-scatter in place
 * that they could not write to the start of their buffers. */
enum status executor_move_shares(const struct peers *peers, int slices);

/* `call` gets the part, and must last as long as the result. */
struct gpu_run gpu_run_part(const struct gpu_run *run, struct range range, struct call *call);

#endif
