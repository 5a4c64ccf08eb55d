/* An MPI_Reduce that fits in a slot. Only the root waits; run_ahead.h says how the others go on.
 * They may be gone before the root knows where their buffers lie, so no route can be chosen
 * together: each rank brings its input to the host by itself. */
#include "src/cuda/gpu.h"
#include "src/route/host/algorithms.h"
#include "src/shm/run_ahead.h"

#include <string.h>

/* One of the call's buffers. */
struct place {
    enum memory memory;
    struct gpu_buffer buffer;
};

static void place_open(const struct team *team, const struct call *call, const void *data,
                       struct place *place)
{
    place->memory =
        call->is_on_host ? MEMORY_HOST : gpu_buffer_open(team->runtime->gpu, data, &place->buffer);
}

static void place_close(struct place *place)
{
    if (place->memory == MEMORY_GPU)
        gpu_buffer_close(&place->buffer);
}

static enum status post_input(const struct team *team, const struct call *call,
                              const struct place *send)
{
    char *payload = team->members[team->rank].entry->payload;
    size_t bytes = call_span(call);
    if (send->memory == MEMORY_UNKNOWN)
        return team->runtime->transport->copy(call->send, payload, bytes);
    const void *input = call->send;
    if (send->memory == MEMORY_GPU)
        input = gpu_buffer_read(&send->buffer, call->type, (struct range){0, call->count});
    if (input == NULL || send->memory == MEMORY_FAILED)
        return STATUS_GPU_FAILED;
    memcpy(payload, input, bytes);
    return STATUS_OK;
}

static void fold_entries(const struct team *team, const struct call *call, void *result)
{
    for (int rank = 0; rank < team->size; rank++)
        team->sources[rank] = team->members[rank].entry->payload;
    fold_as_called(
        call,
        &(struct fold){call->type, call->op, call->count, team->size, 1, team->sources, &result},
        SIMD_CACHED);
}

static enum status deliver(const struct team *team, const struct call *call,
                           const struct place *receive)
{
    if (receive->memory == MEMORY_HOST) {
        fold_entries(team, call, call->receive);
        return STATUS_OK;
    }
    alignas(CACHE_LINE) char result[SLOT_PAYLOAD_BYTES];
    if (receive->memory == MEMORY_GPU) {
        const struct gpu_piece piece = {{0, call->count}, result};
        fold_entries(team, call, result);
        return gpu_buffer_upload(&receive->buffer, call->type, &piece, 1) ? STATUS_OK
                                                                          : STATUS_GPU_FAILED;
    }
    if (receive->memory == MEMORY_FAILED)
        return STATUS_GPU_FAILED;
    /* There and back, so that padding keeps its bytes. */
    const struct transport *transport = team->runtime->transport;
    size_t bytes = call_span(call);
    enum status status = transport->copy(call->receive, result, bytes);
    fold_entries(team, call, result);
    return status == STATUS_OK ? transport->copy(result, call->receive, bytes) : status;
}

static enum status name_invalid_rank(const struct team *team)
{
    int rank = 0;
    while (!(team->members[rank].entry->record.flags & RECORD_INVALID))
        rank++;
    struct message message;
    team_begin_message(team, &message);
    message_add(&message, "rank %d passed an invalid send buffer", team_name_of(team, rank));
    message_send(&message);
    return STATUS_INVALID_PEER;
}

static enum status run_as_root(struct team *team, const struct call *call, unsigned flags,
                               const struct place *receive)
{
    enum status status = run_ahead_stay(team, call, flags, &flags);
    if (status != STATUS_OK)
        return status;
    status = flags & RECORD_INVALID ? name_invalid_rank(team) : record_status(flags);
    if (status == STATUS_OK)
        status = deliver(team, call, receive);
    enum status earlier = run_ahead_release(team);
    return status == STATUS_OK ? earlier : status;
}

enum status small_reduce_run(struct team *team, const struct call *call, unsigned *own)
{
    enum status status = run_ahead_reserve(team, call_bytes(call));
    if (status != STATUS_OK)
        return status;
    if (call->invalid)
        return run_ahead_leave(team, call, RECORD_INVALID);
    struct place send;
    struct place receive;
    receive.memory = MEMORY_HOST;
    place_open(team, call, call->send, &send);
    status = call->user != NULL && call->user->flags & RECORD_FAILED
                 ? STATUS_GPU_FAILED
                 : post_input(team, call, &send);
    place_close(&send);
    unsigned flags = status == STATUS_OK ? 0 : RECORD_FAILED;
    if (team->rank != call->shares->root) {
        enum status earlier = run_ahead_leave(team, call, flags);
        status = status == STATUS_OK ? earlier : status;
    } else {
        place_open(team, call, call->receive, &receive);
        status = run_as_root(team, call, flags, &receive);
        place_close(&receive);
    }
    if (send.memory == MEMORY_GPU || receive.memory == MEMORY_GPU)
        *own |= RECORD_ON_GPU;
    return status;
}
