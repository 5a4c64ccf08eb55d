/* A build without CUDA: what may be GPU memory is left to MPI. */
#include "src/route/gpu/route.h"

static bool is_on_host(const struct call *call)
{
    struct gpu_buffer buffer;
    return gpu_buffer_open(NULL, call->send, &buffer) == MEMORY_HOST &&
           gpu_buffer_open(NULL, call->receive, &buffer) == MEMORY_HOST;
}

unsigned gpu_offer(struct gpu_run *run)
{
    return run->call->count == 0 || is_on_host(run->call) ? 0 : RECORD_UNKNOWN_MEMORY;
}

enum status gpu_spread(struct team *team, const struct call *call, int owners, const int *owner,
                       size_t stride, bool *done)
{
    (void)team, (void)call, (void)owners, (void)owner, (void)stride;
    *done = false;
    return STATUS_OK;
}

enum status gpu_fold_local(struct gpu *gpu, const struct call *call, enum path *path)
{
    (void)gpu;
    *path = is_on_host(call) ? PATH_HOST_LOCAL : PATH_MPI_UNKNOWN_MEMORY;
    return STATUS_OK;
}

/* Nothing is ever located on a GPU, so no call comes this far. */

enum path gpu_obstacle(const struct team *team)
{
    (void)team;
    return PATH_VIA_HOST_NO_KERNEL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
enum status gpu_execute(struct gpu_run *run, enum path *path)
{
    (void)run, (void)path;
    return STATUS_GPU_FAILED;
}

void gpu_release(struct gpu_run *run)
{
    (void)run;
}
