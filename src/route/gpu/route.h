/* Reductions on GPU memory. A build without CUDA has absent.c behind this. */
#ifndef ALLFOLD_ROUTE_GPU_ROUTE_H
#define ALLFOLD_ROUTE_GPU_ROUTE_H

#include "src/cuda/gpu.h"

/* The arguments of gpu_spread. */
struct gpu_owners {
    int count;
    const int *ranks;
    size_t stride;
};

/* One rank's part in a call. */
struct gpu_run {
    struct team *team;
    const struct call *call;
    const struct gpu_owners *owners; /* to copy; NULL in an allreduce */
    bool located;                    /* the buffers are filled in, and gpu_release is due */
    struct gpu_buffer send;
    struct gpu_buffer receive;
};

static inline void gpu_begin(struct team *team, const struct call *call, struct gpu_run *run)
{
    run->team = team;
    run->call = call;
    run->owners = NULL;
    run->located = false;
}

/* Before the meeting. Returns record flags: none if both buffers are on the host. */
unsigned gpu_offer(struct gpu_run *run);

/* After a meeting of GPU offers only: the greatest obstacle to mapping that a rank has posted. */
enum path gpu_obstacle(const struct team *team);

/* Runs a GPU route; `path` may change to what it fell back on. */
enum status gpu_execute(struct gpu_run *run, enum path *path);
void gpu_release(struct gpu_run *run);

/* Collective, with a meeting of its own. For each i < owners, copies the elements
 * range_part({0, count}, stride, i) of rank owner[i]'s receive buffer to all other ranks', with the
 * call's kernel. Where the buffers cannot be mapped, or a GPU is full, `done` is false on all
 * ranks, and the owners' elements are intact. */
enum status gpu_spread(struct team *team, const struct call *call, int owners, const int *owner,
                       size_t stride, bool *done);

/* receive = send op receive, within this rank. Does nothing if `path` comes back as PATH_HOST_LOCAL
 * or PATH_MPI_UNKNOWN_MEMORY. */
enum status gpu_fold_local(struct gpu *gpu, const struct call *call, enum path *path);

#endif
