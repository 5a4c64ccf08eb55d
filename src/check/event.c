#include "src/check/event.h"

#include "src/base/clock.h"
#include "src/base/stack.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

enum { WARNINGS_AT_ONCE = 5, SECONDS_BETWEEN_WARNINGS = 10 };

_Thread_local struct bad_place last_bad_place = {-1, -1};

/* `unsaid` gets the number of warnings that were held back since the last one. */
static bool may_warn(uint64_t *unsaid)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t said;
    static uint64_t held;
    static uint64_t last;
    uint64_t now = clock_ns();
    pthread_mutex_lock(&lock);
    bool may = said < WARNINGS_AT_ONCE || now > last + SECONDS_BETWEEN_WARNINGS * NS_PER_SECOND;
    *unsaid = held;
    held = may ? 0 : held + 1;
    if (may) {
        said++;
        last = now;
    }
    pthread_mutex_unlock(&lock);
    return may;
}

static void add_rank(struct message *message, struct identity identity)
{
    message_add(message, "rank %d", identity.rank);
    if (identity.world_rank != identity.rank)
        message_add(message, " = world rank %d", identity.world_rank);
}

static void add_holder(struct message *message, const struct check_context *context,
                       const struct event *event)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    message_add(message, "in the %s of ", event->buffer);
    add_rank(message, (struct identity){context->rank, context->world_rank});
    message_add(message, " (%s", host);
    const struct provenance *provenance = &event->provenance;
    const int device = provenance->is_from_gpu ? provenance->device : event->bad_values.device;
    if (device != BAD_VALUES_ON_HOST)
        message_add(message, ", GPU %d", device);
    message_add(message, ")");
}

static void send_with(struct message *message, uint64_t unsaid)
{
    if (unsaid > 0)
        message_add(message, "; warnings held back since the last: %" PRIu64, unsaid);
    message_send(message);
}

void event_report(const struct check_context *context, const struct event *event)
{
    const struct runtime *runtime = context->runtime;
    const struct bad_values *bad_values = &event->bad_values;
    uint64_t unsaid = 0;
    bool warns = event->is_warning || runtime->inputs.settings.check_action == CHECK_WARN;
    if (warns && !may_warn(&unsaid))
        return;

    struct message message;
    message_begin_call(&message, runtime->transport, context->group, context->collective,
                       context->number);
    message_add(&message, bad_values->first_is_nan ? "NaN " : "infinity ");
    if (event->buffer != NULL)
        add_holder(&message, context, event);
    else
        message_add(&message, "made by the fold (MPI_%s), from send buffers that hold none",
                    fold_op_name(event->op));
    message_add(&message, ": first at element %" PRId64 " of %" PRId64,
                event->origin + (int64_t)bad_values->finding.first, event->elements);
    if (event->block != EVENT_NO_BLOCK)
        message_add(&message, " in block %d", event->block - 1);
    message_add(&message, " (%s", runtime->transport->type_name(event->label));
    if (event->provenance.is_derived)
        message_add(&message, " in a derived datatype");
    message_add(&message, "), %" PRIu64 " in all", bad_values->finding.bad);
    if (event->last_holder != NULL) {
        message_add(&message, "; more ranks hold bad values, the last being ");
        add_rank(&message, *event->last_holder);
    }
    send_with(&message, unsaid);
    if (context->owes_backtrace != NULL)
        *context->owes_backtrace = true;
    else
        stack_say_own(context->world_rank);
}

void event_report_enqueued(const struct team *team, struct enqueued_finding finding)
{
    const struct transport *transport = team->runtime->transport;
    const bool in_kernel = finding.collective == COLLECTIVE_DEVICE_COMM_CREATE;
    uint64_t unsaid = 0;
    if (team->runtime->inputs.settings.check_action == CHECK_WARN && !may_warn(&unsaid))
        return;
    char name[TRANSPORT_NAME_BYTES];
    transport->group_name(team->group, name);
    struct message message;
    message_begin(&message);
    message_add(&message, "%s on %s: %s ",
                in_kernel ? "allfold::allreduce" : collective_kind_name(finding.collective), name,
                finding.is_infinite ? "infinity" : "NaN");
    if (finding.rank == ALLFOLD_FINDING_OF_THE_FOLD)
        message_add(&message, "made by the fold");
    else
        message_add(&message, "in the %s of rank %d", in_kernel ? "input" : "send buffer",
                    finding.rank);
    message_add(&message, ", at element %" PRIu64, finding.element);
    if (finding.label != FINDING_NO_LABEL)
        message_add(&message, " (%s)", transport->type_name(finding.label));
    send_with(&message, unsaid);
}
