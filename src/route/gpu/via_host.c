/* The gpu-via-host route: piece by piece to pinned memory, through the host route, and back. */
#include "src/check/search.h"
#include "src/cuda/gpu.h"
#include "src/route/gpu/algorithms.h"
#include "src/route/host/route.h"
#include "src/shm/meeting.h"

static struct range piece_of(const struct call *call, size_t index)
{
    return gpu_piece_of(call->type, call->count, index);
}

/* Makes `part` a call on host memory. */
static bool download(const struct gpu_run *run, struct range piece, struct call *part)
{
    *part = call_part(run->call, piece);
    if (run->receive.context != NULL)
        part->receive = run->receive.stream_set->bounce;
    if (run->send.context != NULL)
        part->send = gpu_buffer_read(&run->send, part->type, piece);
    return part->send != NULL;
}

enum status gpu_via_host_prescan(struct run *whole)
{
    struct gpu_run *run = &whole->gpu;
    gpu_withdraw(run);
    unsigned flags = 0;
    for (size_t index = 0; flags == 0 && piece_of(run->call, index).count > 0; index++) {
        struct call part;
        if (!download(run, piece_of(run->call, index), &part))
            flags = RECORD_FAILED;
        else if (check_prescan_on_host(&part, run->team->size))
            flags = RECORD_FLAGGED;
    }
    return meeting_agree(run->team, flags);
}

enum status gpu_via_host_execute(const struct gpu_run *run)
{
    const struct call *call = run->call;
    enum status status = STATUS_OK;
    bool failed = false;
    for (size_t index = 0; status == STATUS_OK && piece_of(call, index).count > 0; index++) {
        struct range piece = piece_of(call, index);
        struct call part;
        failed |= !download(run, piece, &part);
        status = host_allreduce(run->team, &part, failed);
        const struct range output = call_output(call, piece);
        if (status == STATUS_OK && run->receive.context != NULL && output.count > 0)
            failed = !gpu_buffer_write(&run->receive, call->type, output, part.receive);
    }
    return status == STATUS_OK ? meeting_agree(run->team, failed ? RECORD_FAILED : 0) : status;
}

enum status gpu_via_host_route(struct run *run)
{
    gpu_withdraw(&run->gpu);
    return gpu_via_host_execute(&run->gpu);
}
