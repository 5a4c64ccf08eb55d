/* Reductions on GPU memory. A build without CUDA has absent.c behind this. */
#ifndef ALLFOLD_ROUTE_GPU_ROUTE_H
#define ALLFOLD_ROUTE_GPU_ROUTE_H

#include "src/route/route.h"

/* Before the meeting. Returns record flags: none if both buffers are on the host. */
unsigned gpu_offer(struct gpu_run *run);

/* Instead, for buffers that are known to be there. Peers may yet make the call gpu-via-host. */
static inline unsigned gpu_offer_nothing(struct gpu_run *run)
{
    run->send = gpu_buffer_of_host(run->call->send);
    run->receive = gpu_buffer_of_host(run->call->receive);
    return 0;
}

/* After a meeting of GPU offers only. The second is collective: it adds the slowest offer to the
 * facts and, unless that goes through the host, what the ranks learn of their GPUs. */
struct decision gpu_slowest_offer(const struct team *team);
enum status gpu_read_offers(struct gpu_run *run);

void gpu_release(struct gpu_run *run);

enum status gpu_direct_route(struct run *run);
enum status gpu_direct_prescan(struct run *run);
enum status gpu_workspace_route(struct run *run);
enum status gpu_workspace_prescan(struct run *run);

/* Takes ranks with host buffers too. */
enum status gpu_via_host_route(struct run *run);
enum status gpu_via_host_prescan(struct run *run);

/* For calls on a stream. The first two come before the meeting, and tell what earlier ones have met
 * on the GPU. The second returns record flags, and sets `first` if this rank has a finding. */
enum status gpu_stream_health(struct team *team);
unsigned gpu_stream_findings(const struct team *team, int64_t *first);
enum status gpu_stream_route(struct run *run);

/* Before a call on a stream blocks: waits for the team's earlier ones, in whatever streams. */
enum status gpu_stream_await_earlier(struct run *run);

/* For each i < count, the elements range_part({0, all}, stride, i) of rank ranks[i]. */
struct gpu_owners {
    int count;
    const int *ranks;
    size_t stride;
};

/* gpu-direct or nothing, with a meeting of its own: STATUS_BLOCKED leaves the inputs intact. With
 * `owners` it does not fold, but copies their parts of the receive buffer to all other ranks'. */
enum status gpu_direct_alone(struct team *team, const struct call *call,
                             const struct gpu_owners *owners);

/* receive = send op receive, within this rank, if a buffer lies on a GPU. It adds to the facts. */
enum status gpu_fold_local(struct gpu *gpu, const struct call *call, struct plan_facts *facts);

#endif
