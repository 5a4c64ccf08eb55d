/* The gpu-via-host route: piece by piece to pinned memory, through the host route, and back. */
#include "src/check/search.h"
#include "src/cuda/gpu.h"
#include "src/route/gpu/executor.h"
#include "src/route/host/route.h"
#include "src/shm/meeting.h"

enum status gpu_via_host_prescan(struct run *run)
{
    gpu_withdraw(&run->gpu);
    return meeting_agree(run->team,
                         check_prescan_in_pieces(&run->gpu.send, run->call, run->team->size));
}

enum status gpu_via_host_execute(const struct gpu_run *run)
{
    const struct call *call = run->call;
    enum status status = STATUS_OK;
    bool failed = false;
    for (size_t i = 0; status == STATUS_OK && gpu_piece_of(call->type, call->count, i).count > 0;
         i++) {
        const struct range piece = gpu_piece_of(call->type, call->count, i);
        struct call part = call_part(call, piece);
        if (run->receive.context != NULL)
            part.receive = run->receive.stream_set->bounce;
        part.send = gpu_buffer_read(&run->send, call->type, piece);
        failed |= part.send == NULL;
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
    return run->call->move != NULL ? move_via_host(run) : gpu_via_host_execute(&run->gpu);
}
