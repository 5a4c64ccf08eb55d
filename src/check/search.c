#include "src/check/search.h"

#include "src/shm/meeting.h"
#include "src/simd/simd.h"

#include <stdlib.h>

/* A vote takes the least of each of these over the ranks. */
enum { FIRST_HOLDER, NEGATED_LAST_HOLDER, WORKS, READABLE, BALLOT };

_Static_assert((int)BALLOT <= (int)TRANSPORT_MOST_VALUES, "one vote carries it");

#define NOBODY INT64_MAX

/* In rank order. The world rank tells the two groups of an intercommunicator apart. */
static int64_t key_of(const struct check_context *context)
{
    return (int64_t)context->rank << 32 | context->world_rank;
}

static struct identity identity_of(int64_t key)
{
    return (struct identity){(int)(key >> 32), (int)(key & INT32_MAX)};
}

static enum status least(const struct check_context *context, int64_t *values, int count)
{
    return context->team != NULL
               ? meeting_least(context->team, values, count)
               : context->runtime->transport->least(context->group, values, count);
}

static enum status vote(const struct check_context *context, bool holds, bool works, bool readable,
                        int64_t ballot[BALLOT])
{
    ballot[FIRST_HOLDER] = holds ? key_of(context) : NOBODY;
    ballot[NEGATED_LAST_HOLDER] = holds ? -key_of(context) : NOBODY;
    ballot[WORKS] = works;
    ballot[READABLE] = readable;
    enum status status = least(context, ballot, BALLOT);
    return status == STATUS_OK && !ballot[WORKS] ? STATUS_GPU_FAILED : status;
}

static enum memory open_input(const struct runtime *runtime, const struct call *call,
                              struct gpu_buffer *buffer)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    *buffer = (struct gpu_buffer){0};
    if (call->invalid || call->send == NULL)
        return MEMORY_UNKNOWN;
    if (call->is_on_host) {
        *buffer = gpu_buffer_of_host(call->send);
        return MEMORY_HOST;
    }
    enum memory memory = gpu_buffer_open(runtime->gpu, call->send, buffer);
    if (memory == MEMORY_UNKNOWN && !atomic_flag_test_and_set_explicit(&said, memory_order_relaxed))
        message_say("ALLFOLD_CHECK skips buffers that may be GPU memory which this build cannot "
                    "read");
    return memory;
}

static bool is_readable(enum memory memory)
{
    return memory == MEMORY_HOST || memory == MEMORY_GPU;
}

/* Adds what it finds in a buffer that starts at element `first`. False if the GPU fails. */
static bool scan(const struct gpu_buffer *buffer, const struct call *call, size_t first,
                 struct bad_values *bad_values)
{
    struct finding found;
    if (!gpu_buffer_scan(buffer, call->type, call->check, call->count, &found, &(bool){false}))
        return false;
    if (found.bad > 0 && bad_values->finding.bad == 0) {
        const void *value = gpu_buffer_read(buffer, call->type, (struct range){found.first, 1});
        if (value == NULL)
            return false;
        bad_values->first_is_nan = simd_scan(call->type, FOLD_CHECK_NAN, 1, value).bad != 0;
    }
    finding_add(&bad_values->finding, first, found);
    return true;
}

static bool examine(const struct gpu_buffer *buffer, enum memory memory, const struct call *call,
                    struct bad_values *bad_values)
{
    *bad_values =
        (struct bad_values){.device = memory == MEMORY_GPU ? buffer->device : BAD_VALUES_ON_HOST};
    return is_readable(memory) ? scan(buffer, call, 0, bad_values) : memory != MEMORY_FAILED;
}

bool check_examine(const struct runtime *runtime, const struct call *call,
                   struct bad_values *bad_values)
{
    struct gpu_buffer buffer;
    enum memory memory = open_input(runtime, call, &buffer);
    bool works = examine(&buffer, memory, call, bad_values);
    gpu_buffer_close(&buffer);
    return works;
}

bool check_prescan_on_host(const struct call *call, int ranks)
{
    if (call_can_overflow(call))
        return !simd_cannot_overflow(call->type, call->op, ranks, call->count, call->send);
    return simd_scan(call->type, call->check, call->count, call->send).bad != 0;
}

unsigned check_prescan_in_pieces(const struct gpu_buffer *input, const struct call *call, int ranks)
{
    for (size_t index = 0; gpu_piece_of(call->type, call->count, index).count > 0; index++) {
        const struct range range = gpu_piece_of(call->type, call->count, index);
        struct call piece = *call;
        piece.send = gpu_buffer_read(input, call->type, range);
        piece.count = range.count;
        if (piece.send == NULL)
            return RECORD_FAILED;
        if (check_prescan_on_host(&piece, ranks))
            return RECORD_FLAGGED;
    }
    return 0;
}

enum status check_prescan(const struct check_context *context, const struct call *call)
{
    struct gpu_buffer input;
    struct bad_values bad_values = {0};
    unsigned flags = 0;
    enum memory memory = open_input(context->runtime, call, &input);
    if (call_can_overflow(call) && is_readable(memory))
        flags = check_prescan_in_pieces(&input, call, context->ranks);
    else if (!examine(&input, memory, call, &bad_values))
        flags = RECORD_FAILED;
    gpu_buffer_close(&input);
    const bool flagged = flags == RECORD_FLAGGED || bad_values.finding.bad > 0;
    int64_t ballot[BALLOT];
    enum status status = vote(context, flagged, flags != RECORD_FAILED, true, ballot);
    return status == STATUS_OK && ballot[FIRST_HOLDER] != NOBODY ? STATUS_FLAGGED : status;
}

/* After a vote that has found a holder. */
static enum status conclude(const struct check_context *context, const int64_t ballot[BALLOT],
                            struct event event, enum status verdict)
{
    const struct identity last = identity_of(-ballot[NEGATED_LAST_HOLDER]);
    if (verdict == STATUS_BAD_INPUT && -ballot[NEGATED_LAST_HOLDER] != ballot[FIRST_HOLDER])
        event.last_holder = &last;
    /* Ranks of two jobs can have one key. */
    const bool speaks = ballot[FIRST_HOLDER] == key_of(context) && event.bad_values.finding.bad > 0;
    if (speaks)
        event_report(context, &event);
    if (context->runtime->inputs.settings.check_action == CHECK_WARN)
        return STATUS_OK;
    /* This round also keeps a fatal error handler from ending the job before the message is out. */
    int64_t element = speaks ? event.origin + (int64_t)event.bad_values.finding.first : NOBODY;
    enum status status = least(context, &element, 1);
    const int holder = verdict == STATUS_BAD_INPUT ? identity_of(ballot[FIRST_HOLDER]).rank : -1;
    if (status == STATUS_OK)
        *context->bad_place = (struct bad_place){holder, element};
    return status == STATUS_OK ? verdict : status;
}

/* Folds into memory of our own, so that the program's buffers stay as they are. */
static enum status search_result(const struct check_context *context,
                                 const struct gpu_buffer *input, const struct call *call,
                                 const struct dry_run *dry_run, struct event *event)
{
    size_t bytes = size_min(call_bytes(call), GPU_PIECE_BYTES);
    char *memory = calloc(2, bytes); /* the second half stands in for a piece that cannot be read */
    int64_t ballot[BALLOT] = {memory != NULL};
    enum status status = least(context, ballot, 1);
    if (status == STATUS_OK && (!ballot[0] || memory == NULL))
        status = STATUS_NO_MEMORY;

    bool works = true;
    for (size_t i = 0; status == STATUS_OK && gpu_piece_of(call->type, call->count, i).count > 0;
         i++) {
        const struct range range = gpu_piece_of(call->type, call->count, i);
        const void *data = works ? gpu_buffer_read(input, call->type, range) : NULL;
        works = data != NULL;
        struct call piece = *call;
        piece.send = works ? data : memory + bytes;
        piece.receive = memory;
        piece.count = range.count;
        piece.check = FOLD_CHECK_OFF;
        status = dry_run->fold(dry_run->context, &piece);
        piece.check = call->check;
        (void)scan(&(struct gpu_buffer){.address = (uintptr_t)memory}, &piece, range.first,
                   &event->bad_values);
    }
    free(memory);
    if (status == STATUS_OK)
        status = vote(context, event->bad_values.finding.bad > 0, works, true, ballot);
    if (status != STATUS_OK || ballot[FIRST_HOLDER] == NOBODY)
        return status;
    event->buffer = NULL;
    return conclude(context, ballot, *event, STATUS_BAD_RESULT);
}

static struct event blank_event(const struct check_context *context, const struct call *call)
{
    return (struct event){.elements = (int64_t)call->count,
                          .label = call->label,
                          .provenance = context->provenance,
                          .buffer = context->is_in_place ? "in-place buffer" : "send buffer",
                          .op = call->op};
}

void check_prescan_alone(const struct check_context *context, const struct call *call)
{
    struct event event = blank_event(context, call);
    if (check_examine(context->runtime, call, &event.bad_values) &&
        event.bad_values.finding.bad > 0)
        event_report(context, &event);
}

enum status check_search(const struct check_context *context, const struct call *call,
                         const struct dry_run *dry_run)
{
    struct gpu_buffer input;
    enum memory memory = open_input(context->runtime, call, &input);
    struct event event = blank_event(context, call);
    bool works = examine(&input, memory, call, &event.bad_values);
    int64_t ballot[BALLOT];
    enum status status =
        vote(context, event.bad_values.finding.bad > 0, works, is_readable(memory), ballot);
    if (status == STATUS_OK && ballot[FIRST_HOLDER] != NOBODY)
        status = conclude(context, ballot, event, STATUS_BAD_INPUT);
    else if (status == STATUS_OK && ballot[READABLE] && call_can_overflow(call))
        status = search_result(context, &input, call, dry_run, &event);
    gpu_buffer_close(&input);
    return status;
}
