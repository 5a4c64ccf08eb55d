#include "src/check/search.h"

#include "src/simd/simd.h"

#include <stdlib.h>

/* A vote takes the least of each of these over the ranks. */
enum { FIRST_HOLDER, NEGATED_LAST_HOLDER, WORKS, READABLE, BALLOT };

_Static_assert((int)BALLOT <= (int)TRANSPORT_MOST_VALUES, "one vote carries it");

#define NOBODY INT64_MAX

/* In rank order. The world rank tells the two groups of an intercommunicator apart. */
static int64_t key_of(const struct scene *scene)
{
    return (int64_t)scene->rank << 32 | scene->world_rank;
}

static struct identity identity_of(int64_t key)
{
    return (struct identity){(int)(key >> 32), (int)(key & INT32_MAX)};
}

static enum status vote(const struct scene *scene, bool holds, bool works, bool readable,
                        int64_t ballot[BALLOT])
{
    ballot[FIRST_HOLDER] = holds ? key_of(scene) : NOBODY;
    ballot[NEGATED_LAST_HOLDER] = holds ? -key_of(scene) : NOBODY;
    ballot[WORKS] = works;
    ballot[READABLE] = readable;
    enum status status = scene->runtime->transport->least(scene->group, ballot, BALLOT);
    return status == STATUS_OK && !ballot[WORKS] ? STATUS_GPU_FAILED : status;
}

static struct source open_input(const struct scene *scene, const struct call *call)
{
    return source_open(scene->runtime, call->invalid ? NULL : call->send, call->type);
}

bool host_is_suspect(const struct call *call, int ranks)
{
    if (call_can_overflow(call))
        return !simd_is_tame(call->type, call->op, ranks, call->count, call->send);
    return simd_scan(call->type, call->check, call->count, call->send).bad != 0;
}

/* False if the GPU fails. */
static bool look(const struct source *source, const struct call *call, int ranks, bool *suspect)
{
    if (!call_can_overflow(call) || !source_is_readable(source)) {
        struct evidence evidence;
        bool works = source_examine(source, call->check, call->count, &evidence);
        *suspect = evidence.finding.bad > 0;
        return works;
    }
    for (size_t i = 0; !*suspect && source_piece(source, call->count, i).count > 0; i++) {
        struct range range = source_piece(source, call->count, i);
        struct call piece = *call;
        piece.send = source_view(source, range);
        piece.count = range.count;
        if (piece.send == NULL)
            return false;
        *suspect = host_is_suspect(&piece, ranks);
    }
    return true;
}

enum status inquiry_look(const struct scene *scene, const struct call *call)
{
    struct source source = open_input(scene, call);
    bool suspect = false;
    bool works = look(&source, call, scene->ranks, &suspect);
    source_close(&source);
    int64_t ballot[BALLOT];
    enum status status = vote(scene, suspect, works, true, ballot);
    return status == STATUS_OK && ballot[FIRST_HOLDER] != NOBODY ? STATUS_SUSPECT : status;
}

/* After a vote that has found a holder. */
static enum status conclude(const struct scene *scene, const int64_t ballot[BALLOT],
                            struct event event, enum status verdict)
{
    const struct identity last = identity_of(-ballot[NEGATED_LAST_HOLDER]);
    if (verdict == STATUS_BAD_INPUT && -ballot[NEGATED_LAST_HOLDER] != ballot[FIRST_HOLDER])
        event.last_holder = &last;
    /* Ranks of two jobs can have one key. */
    if (ballot[FIRST_HOLDER] == key_of(scene) && event.evidence.finding.bad > 0)
        event_report(scene, &event);
    if (scene->runtime->basis.settings.check_action == CHECK_WARN)
        return STATUS_OK;
    /* A fatal error handler must not end the job before the message is out. */
    int64_t nothing = 0;
    enum status status = scene->runtime->transport->least(scene->group, &nothing, 1);
    return status == STATUS_OK ? verdict : status;
}

struct stage {
    const struct rehearsal *rehearsal;
    char *result;
    char *blank; /* stands in for a piece that cannot be read */
    bool works;
};

static enum status rehearse_piece(struct stage *stage, const struct source *source,
                                  const struct call *call, struct range range,
                                  struct evidence *evidence)
{
    struct call piece = *call;
    piece.send = stage->works ? source_view(source, range) : NULL;
    piece.receive = stage->result;
    piece.count = range.count;
    piece.check = FOLD_CHECK_OFF;
    stage->works = piece.send != NULL;
    if (!stage->works)
        piece.send = stage->blank;
    enum status status = stage->rehearsal->fold(stage->rehearsal->context, &piece);

    const struct source result = {.data = stage->result, .type = call->type, .memory = MEMORY_HOST};
    struct evidence found;
    source_examine(&result, call->check, range.count, &found);
    evidence_add(evidence, range.first, &found);
    return status;
}

/* Folds into memory of our own, so that the program's buffers stay as they are. */
static enum status rehearse(const struct scene *scene, const struct source *source,
                            const struct call *call, const struct rehearsal *rehearsal,
                            struct event *event)
{
    size_t bytes = size_min(call_bytes(call), GPU_PIECE_BYTES);
    char *memory = calloc(2, bytes);
    int64_t ballot[BALLOT] = {memory != NULL};
    enum status status = scene->runtime->transport->least(scene->group, ballot, 1);
    if (status == STATUS_OK && (!ballot[0] || memory == NULL))
        status = STATUS_NO_MEMORY;

    struct stage stage = {rehearsal, memory, memory == NULL ? NULL : memory + bytes, true};
    for (size_t i = 0; status == STATUS_OK && source_piece(source, call->count, i).count > 0; i++)
        status = rehearse_piece(&stage, source, call, source_piece(source, call->count, i),
                                &event->evidence);
    free(memory);
    if (status == STATUS_OK)
        status = vote(scene, event->evidence.finding.bad > 0, stage.works, true, ballot);
    if (status != STATUS_OK || ballot[FIRST_HOLDER] == NOBODY)
        return status;
    event->buffer = NULL;
    return conclude(scene, ballot, *event, STATUS_BAD_RESULT);
}

static struct event blank_event(const struct call *call)
{
    return (struct event){.elements = (int64_t)call->count,
                          .label = call->label,
                          .buffer = "send buffer",
                          .op = call->op};
}

void inquiry_look_alone(const struct scene *scene, const struct call *call)
{
    struct source source = open_input(scene, call);
    struct event event = blank_event(call);
    if (source_examine(&source, call->check, call->count, &event.evidence) &&
        event.evidence.finding.bad > 0)
        event_report(scene, &event);
    source_close(&source);
}

enum status inquiry_search(const struct scene *scene, const struct call *call,
                           const struct rehearsal *rehearsal)
{
    struct source source = open_input(scene, call);
    struct event event = blank_event(call);
    bool works = source_examine(&source, call->check, call->count, &event.evidence);
    int64_t ballot[BALLOT];
    enum status status =
        vote(scene, event.evidence.finding.bad > 0, works, source_is_readable(&source), ballot);
    if (status == STATUS_OK && ballot[FIRST_HOLDER] != NOBODY)
        status = conclude(scene, ballot, event, STATUS_BAD_INPUT);
    else if (status == STATUS_OK && ballot[READABLE] && call_can_overflow(call))
        status = rehearse(scene, &source, call, rehearsal, &event);
    source_close(&source);
    return status;
}
