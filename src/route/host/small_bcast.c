/* The start of every MPI_Bcast, and all of a small one: the root shows its data and leaves
 * (run_ahead.h). The root alone chooses, and each rank reaches its own buffer by itself. */
#include "src/route/host/route.h"
#include "src/shm/meeting.h"
#include "src/shm/run_ahead.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static enum status first_failure(enum status first, enum status second)
{
    return first != STATUS_OK ? first : second;
}

static enum status prepare_step(struct team *team)
{
    return run_ahead_is_possible(team) ? STATUS_OK : meeting_round(team);
}

/* `data` is NULL for one entry that has nothing but its flags. */
static enum status show(struct team *team, const struct call *call, const char *data,
                        unsigned flags)
{
    const size_t bytes = data != NULL ? call->count : 0;
    enum status earlier = STATUS_OK;
    for (size_t at = 0; at == 0 || at < bytes; at += WIDE_PAYLOAD_BYTES) {
        enum status status = prepare_step(team);
        if (status != STATUS_OK || (status = run_ahead_reserve(team, bytes)) != STATUS_OK)
            return status;
        if (data != NULL)
            memcpy(team->members[team->rank].entry->payload, data + at,
                   size_min(bytes - at, WIDE_PAYLOAD_BYTES));
        earlier = first_failure(earlier, run_ahead_show(team, call, flags));
    }
    return earlier;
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
    return first_failure(status, status == STATUS_OK ? show(run->team, call, copy, 0)
                                                     : show(run->team, call, NULL, RECORD_FAILED));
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
        return show(team, call, NULL, RECORD_MEETS);
    return memory == MEMORY_HOST ? show(team, call, call->send, 0)
                                 : show_from_gpu(run, memory, &buffer);
}

/* From the root's first entry on. Without `to` it only keeps in step. */
static enum status copy_out(struct team *team, const struct call *call, const struct entry *entry,
                            char *to)
{
    const size_t bytes = record_count(&entry->record);
    enum status earlier = STATUS_OK;
    for (size_t at = 0; at < bytes; at += WIDE_PAYLOAD_BYTES) {
        enum status status = at == 0 ? STATUS_OK : prepare_step(team);
        if (status != STATUS_OK ||
            (at > 0 && (status = run_ahead_view(team, call, bytes, &entry)) != STATUS_OK))
            return status;
        if (to != NULL)
            memcpy(to + at, entry->payload, size_min(bytes - at, WIDE_PAYLOAD_BYTES));
        earlier = first_failure(earlier, run_ahead_pass(team));
    }
    return earlier;
}

static enum status copy_to_gpu(struct run *run, const struct entry *entry, enum memory memory,
                               struct gpu_buffer *buffer)
{
    const struct call *call = run->call;
    char *copy = malloc(call->count);
    enum status status = copy_out(run->team, call, entry, copy);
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

static enum status name_mismatch(const struct run *run, const struct entry *entry)
{
    const struct team *team = run->team;
    struct message message;
    team_begin_message(team, &message);
    message_add(&message,
                "mismatch of count: rank %d, the root, passed %" PRIu64
                " bytes, rank %d passed %zu bytes",
                team_name_of(team, run->call->move->blocks.root), record_count(&entry->record),
                team_name_of(team, team->rank), run->call->count);
    message_send(&message);
    return first_failure(copy_out(run->team, run->call, entry, NULL), STATUS_MISMATCH);
}

static enum status run_as_receiver(struct run *run)
{
    struct team *team = run->team;
    const struct entry *entry = NULL;
    enum status status = prepare_step(team);
    if (status != STATUS_OK ||
        (status = run_ahead_view(team, run->call, run->call->count, &entry)) != STATUS_OK)
        return status;
    const unsigned flags = entry->record.flags;
    const bool fits = takes(run, record_count(&entry->record));
    run->facts.runs_ahead = !(flags & RECORD_MEETS);
    if (flags & (RECORD_MEETS | RECORD_FAILED))
        return first_failure(run_ahead_pass(team), record_status(flags));
    if (!fits)
        return name_mismatch(run, entry);
    struct gpu_buffer buffer;
    const enum memory memory = gpu_buffer_open(team->runtime->gpu, run->call->receive, &buffer);
    if (memory == MEMORY_HOST)
        return copy_out(team, run->call, entry, run->call->receive);
    status = copy_to_gpu(run, entry, memory, &buffer);
    if (memory == MEMORY_GPU)
        gpu_buffer_close(&buffer);
    return status;
}

enum status small_bcast_run(struct run *run)
{
    return run->team->rank == run->call->move->blocks.root ? run_as_root(run)
                                                           : run_as_receiver(run);
}
