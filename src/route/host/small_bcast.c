/* The start of every MPI_Bcast, and all of a small one: the root shows its data and leaves
 * (run_ahead.h). The root alone chooses, and each rank reaches its own buffer by itself. */
#include "src/route/host/route.h"
#include "src/shm/meeting.h"
#include "src/shm/run_ahead.h"

#include <stdlib.h>

static enum status first_failure(enum status first, enum status second)
{
    return first != STATUS_OK ? first : second;
}

static enum status show_from_gpu(struct run *run, enum memory memory, struct gpu_buffer *buffer)
{
    const struct call *call = run->call;
    char copy[SLOT_PAYLOAD_BYTES];
    enum status status = STATUS_GPU_FAILED;
    if (memory == MEMORY_UNKNOWN)
        status = run->team->runtime->transport->copy(call->send, copy, call->count);
    if (memory == MEMORY_GPU && gpu_buffer_prepare(buffer)) {
        if (gpu_buffer_download(buffer, FOLD_U8, &(struct gpu_piece){{0, call->count}, copy}, 1))
            status = STATUS_OK;
        gpu_buffer_close(buffer);
        run->facts.any |= RECORD_ON_GPU;
    }
    return first_failure(status, status == STATUS_OK
                                     ? run_ahead_show(run->team, call, copy, 0)
                                     : run_ahead_show(run->team, call, NULL, RECORD_FAILED));
}

static enum status run_as_root(struct run *run)
{
    const struct call *call = run->call;
    struct team *team = run->team;
    struct gpu_buffer buffer;
    const enum memory memory = gpu_buffer_locate(team->runtime->gpu, call->send, &buffer);
    run->facts.runs_ahead = plan_root_may_leave(run->inputs, call, memory == MEMORY_HOST) &&
                            run_ahead_has_room(team, call->count);
    if (!run->facts.runs_ahead)
        return run_ahead_show(team, call, NULL, RECORD_MEETS);
    return memory == MEMORY_HOST ? run_ahead_show(team, call, call->send, 0)
                                 : show_from_gpu(run, memory, &buffer);
}

static enum status receive(const struct run *run, size_t bytes, char *to)
{
    return run_ahead_receive(run->team, run->call->move->blocks.root, bytes, to);
}

static enum status copy_to_gpu(struct run *run, enum memory memory, struct gpu_buffer *buffer)
{
    const struct call *call = run->call;
    char *copy = malloc(call->count);
    enum status status = receive(run, call->count, copy);
    status = first_failure(status, copy != NULL ? STATUS_OK : STATUS_NO_MEMORY);
    if (status == STATUS_OK && memory == MEMORY_UNKNOWN)
        status = run->team->runtime->transport->copy(copy, call->receive, call->count);
    else if (status == STATUS_OK &&
             !(memory == MEMORY_GPU &&
               gpu_buffer_upload(buffer, FOLD_U8, &(struct gpu_piece){{0, call->count}, copy}, 1)))
        status = STATUS_GPU_FAILED;
    run->facts.any |= memory == MEMORY_GPU ? RECORD_ON_GPU : 0;
    free(copy);
    return status;
}

/* MPI forbids a root to send less than the others expect, but Open MPI lets it. */
static bool takes(struct run *run, size_t bytes)
{
    struct move *move = run->call->move;
    if (bytes >= run->call->count || bytes % move->granule != 0)
        return bytes == run->call->count;
    move->longest = move->blocks.block = bytes;
    run_change_call(run, *run->call);
    run->changed.count = bytes;
    return true;
}

static enum status name_mismatch(const struct run *run, size_t bytes)
{
    const struct team *team = run->team;
    struct message message;
    team_begin_message(team, &message);
    message_add(&message,
                "mismatch of count: rank %d, the root, passed %zu bytes, rank %d passed %zu bytes",
                team_name_of(team, run->call->move->blocks.root), bytes,
                team_name_of(team, team->rank), run->call->count);
    message_send(&message);
    return first_failure(receive(run, bytes, NULL), STATUS_MISMATCH);
}

static enum status take_from_root(struct run *run, enum memory memory, struct gpu_buffer *buffer)
{
    struct record record;
    const enum status status = run_ahead_view(run->team, run->call, &record);
    if (status != STATUS_OK)
        return status;
    const bool fits = takes(run, record_count(&record));
    run->facts.runs_ahead = !(record.flags & RECORD_MEETS);
    if (record.flags & (RECORD_MEETS | RECORD_FAILED))
        return first_failure(receive(run, 0, NULL), record_status(record.flags));
    if (!fits)
        return name_mismatch(run, record_count(&record));
    if (memory == MEMORY_HOST)
        return receive(run, run->call->count, run->call->receive);
    if (memory == MEMORY_GPU && buffer->stream_set == NULL && !gpu_buffer_prepare(buffer))
        memory = MEMORY_FAILED;
    return copy_to_gpu(run, memory, buffer);
}

/* What a root would download first leaves this rank the time to get its own buffer ready. */
static enum status run_as_receiver(struct run *run)
{
    struct gpu_buffer buffer;
    enum memory memory = gpu_buffer_locate(run->team->runtime->gpu, run->call->receive, &buffer);
    if (memory == MEMORY_GPU && plan_root_may_leave(run->inputs, run->call, false) &&
        !gpu_buffer_prepare(&buffer))
        memory = MEMORY_FAILED;
    const enum status status = take_from_root(run, memory, &buffer);
    if (memory == MEMORY_GPU)
        gpu_buffer_close(&buffer);
    return status;
}

enum status small_bcast_run(struct run *run)
{
    const enum status status =
        run_ahead_is_possible(run->team) ? STATUS_OK : meeting_round(run->team);
    if (status != STATUS_OK)
        return status;
    return run->team->rank == run->call->move->blocks.root ? run_as_root(run)
                                                           : run_as_receiver(run);
}
