/* What an executor of gpu-direct does, whether it is the only one or has a slice; and what one GPU
 * route borrows from another. */
#ifndef ALLFOLD_ROUTE_GPU_EXECUTOR_H
#define ALLFOLD_ROUTE_GPU_EXECUTOR_H

#include "src/route/gpu/peers.h"

enum { NO_SLICE = -1 };

/* Whether this rank could launch at once. */
bool executor_can_launch(const struct gpu_run *run);

/* Collective. Makes this rank ready if `wanted`. `obstacle` gets the greatest that a rank has met.
 */
enum status executor_set_up(const struct gpu_run *run, bool wanted, enum reason *obstacle);

/* Sends this call and the next few through the host. Returns STATUS_BLOCKED. */
enum status executor_fall_back(const struct gpu_run *run, enum reason obstacle);

/* These wait, and return record flags. The first only checks a slice; the second folds or spreads
 * it. */
unsigned executor_prescan(const struct gpu_run *run, struct range slice);
unsigned executor_write(const struct gpu_run *run, struct range slice);

/* Collective: writes what the executor of one of several slices would have written. */
enum status executor_redo_via_host(const struct gpu_run *run, struct range slice);

/* Collective, once all `slices` executors are done: moves the shares of a reduce-scatter in place
 * that they could not write to the start of their buffers. */
enum status executor_move_shares(const struct gpu_run *run, int slices);

/* gpu-direct after gpu_read_offers. If a full GPU's slice has gone through the host, the call is
 * done, but the facts have that obstacle. */
enum status gpu_direct_execute(struct gpu_run *run);

enum status gpu_via_host_execute(const struct gpu_run *run);

/* `call` gets the part, and must last as long as the result. */
struct gpu_run gpu_run_part(const struct gpu_run *run, struct range range, struct call *call);

#endif
