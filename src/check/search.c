#include "src/check/search.h"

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

static enum status vote(const struct check_context *context, bool holds, bool works, bool readable,
                        int64_t ballot[BALLOT])
{
    ballot[FIRST_HOLDER] = holds ? key_of(context) : NOBODY;
    ballot[NEGATED_LAST_HOLDER] = holds ? -key_of(context) : NOBODY;
    ballot[WORKS] = works;
    ballot[READABLE] = readable;
    enum status status = context->runtime->transport->least(context->group, ballot, BALLOT);
    return status == STATUS_OK && !ballot[WORKS] ? STATUS_GPU_FAILED : status;
}

static struct source open_input(const struct check_context *context, const struct call *call)
{
    return source_open(context->runtime, call->invalid ? NULL : call->send, call->type);
}

bool check_prescan_on_host(const struct call *call, int ranks)
{
    if (call_can_overflow(call))
        return !simd_cannot_overflow(call->type, call->op, ranks, call->count, call->send);
    return simd_scan(call->type, call->check, call->count, call->send).bad != 0;
}

/* False if the GPU fails. */
static bool prescan(const struct source *source, const struct call *call, int ranks, bool *flagged)
{
    if (!call_can_overflow(call) || !source_is_readable(source)) {
        struct bad_values bad_values;
        bool works = source_examine(source, call->check, call->count, &bad_values);
        *flagged = bad_values.finding.bad > 0;
        return works;
    }
    for (size_t i = 0; !*flagged && source_piece(source, call->count, i).count > 0; i++) {
        struct range range = source_piece(source, call->count, i);
        struct call piece = *call;
        piece.send = source_view(source, range);
        piece.count = range.count;
        if (piece.send == NULL)
            return false;
        *flagged = check_prescan_on_host(&piece, ranks);
    }
    return true;
}

enum status check_prescan(const struct check_context *context, const struct call *call)
{
    struct source source = open_input(context, call);
    bool flagged = false;
    bool works = prescan(&source, call, context->ranks, &flagged);
    source_close(&source);
    int64_t ballot[BALLOT];
    enum status status = vote(context, flagged, works, true, ballot);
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
    if (ballot[FIRST_HOLDER] == key_of(context) && event.bad_values.finding.bad > 0)
        event_report(context, &event);
    if (context->runtime->inputs.settings.check_action == CHECK_WARN)
        return STATUS_OK;
    /* A fatal error handler must not end the job before the message is out. */
    int64_t nothing = 0;
    enum status status = context->runtime->transport->least(context->group, &nothing, 1);
    return status == STATUS_OK ? verdict : status;
}

struct stage {
    const struct dry_run *dry_run;
    char *result;
    char *blank; /* stands in for a piece that cannot be read */
    bool works;
};

static enum status rehearse_piece(struct stage *stage, const struct source *source,
                                  const struct call *call, struct range range,
                                  struct bad_values *bad_values)
{
    struct call piece = *call;
    piece.send = stage->works ? source_view(source, range) : NULL;
    piece.receive = stage->result;
    piece.count = range.count;
    piece.check = FOLD_CHECK_OFF;
    stage->works = piece.send != NULL;
    if (!stage->works)
        piece.send = stage->blank;
    enum status status = stage->dry_run->fold(stage->dry_run->context, &piece);

    const struct source result = {.data = stage->result, .type = call->type, .memory = MEMORY_HOST};
    struct bad_values found;
    source_examine(&result, call->check, range.count, &found);
    bad_values_add(bad_values, range.first, &found);
    return status;
}

/* Folds into memory of our own, so that the program's buffers stay as they are. */
static enum status rehearse(const struct check_context *context, const struct source *source,
                            const struct call *call, const struct dry_run *dry_run,
                            struct event *event)
{
    size_t bytes = size_min(call_bytes(call), GPU_PIECE_BYTES);
    char *memory = calloc(2, bytes);
    int64_t ballot[BALLOT] = {memory != NULL};
    enum status status = context->runtime->transport->least(context->group, ballot, 1);
    if (status == STATUS_OK && (!ballot[0] || memory == NULL))
        status = STATUS_NO_MEMORY;

    struct stage stage = {dry_run, memory, memory == NULL ? NULL : memory + bytes, true};
    for (size_t i = 0; status == STATUS_OK && source_piece(source, call->count, i).count > 0; i++)
        status = rehearse_piece(&stage, source, call, source_piece(source, call->count, i),
                                &event->bad_values);
    free(memory);
    if (status == STATUS_OK)
        status = vote(context, event->bad_values.finding.bad > 0, stage.works, true, ballot);
    if (status != STATUS_OK || ballot[FIRST_HOLDER] == NOBODY)
        return status;
    event->buffer = NULL;
    return conclude(context, ballot, *event, STATUS_BAD_RESULT);
}

static struct event blank_event(const struct call *call)
{
    return (struct event){.elements = (int64_t)call->count,
                          .label = call->label,
                          .buffer = "send buffer",
                          .op = call->op};
}

void check_prescan_alone(const struct check_context *context, const struct call *call)
{
    struct source source = open_input(context, call);
    struct event event = blank_event(call);
    if (source_examine(&source, call->check, call->count, &event.bad_values) &&
        event.bad_values.finding.bad > 0)
        event_report(context, &event);
    source_close(&source);
}

enum status check_search(const struct check_context *context, const struct call *call,
                         const struct dry_run *dry_run)
{
    struct source source = open_input(context, call);
    struct event event = blank_event(call);
    bool works = source_examine(&source, call->check, call->count, &event.bad_values);
    int64_t ballot[BALLOT];
    enum status status =
        vote(context, event.bad_values.finding.bad > 0, works, source_is_readable(&source), ballot);
    if (status == STATUS_OK && ballot[FIRST_HOLDER] != NOBODY)
        status = conclude(context, ballot, event, STATUS_BAD_INPUT);
    else if (status == STATUS_OK && ballot[READABLE] && call_can_overflow(call))
        status = rehearse(context, &source, call, dry_run, &event);
    source_close(&source);
    return status;
}
