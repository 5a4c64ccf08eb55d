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
    if (run->call->enqueued != NULL && run->call->enqueued->handle != NULL)
        return RECORD_UNKNOWN_MEMORY;
    return run->call->count == 0 || is_on_host(run->call) ? 0 : RECORD_UNKNOWN_MEMORY;
}

enum status gpu_fold_local(struct gpu *gpu, const struct call *call, struct plan_facts *facts)
{
    (void)gpu;
    facts->any = is_on_host(call) ? 0 : RECORD_UNKNOWN_MEMORY;
    return STATUS_OK;
}

enum status gpu_stream_health(struct team *team)
{
    (void)team;
    return STATUS_OK;
}

unsigned gpu_stream_findings(const struct team *team, int64_t *first)
{
    (void)team, (void)first;
    return 0;
}

/* Only a call without elements takes it. */
enum status gpu_stream_route(struct run *run)
{
    (void)run;
    return STATUS_OK;
}

enum status gpu_stream_await_earlier(struct run *run)
{
    (void)run;
    return STATUS_OK;
}

/* Nothing is ever located on a GPU, so no call comes this far. */

struct decision gpu_slowest_offer(const struct team *team)
{
    (void)team;
    return decision_for(ROUTE_GPU_VIA_HOST, REASON_NO_KERNEL);
}

enum status gpu_read_offers(struct gpu_run *run)
{
    (void)run;
    return STATUS_GPU_FAILED;
}

enum status gpu_direct_alone(struct team *team, const struct call *call,
                             const struct gpu_owners *owners)
{
    (void)team, (void)call, (void)owners;
    return STATUS_BLOCKED;
}

void gpu_release(struct gpu_run *run)
{
    (void)run;
}
