#include "src/check/event.h"

#include "src/base/clock.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

enum { FRAMES = 40, FRAMES_SHOWN = 16, WARNINGS_AT_ONCE = 5, SECONDS_BETWEEN_WARNINGS = 10 };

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

/* From the program's call of MPI on. A line has the world rank, since several may speak at once,
 * and the call's address as addr2line takes it. */
void event_say_backtrace(int world_rank)
{
    void *frames[FRAMES];
    int count = backtrace(frames, FRAMES);
    const struct link_map *own = NULL;
    /* A sanitizer's wrapper of backtrace adds a frame before this one. */
    for (int i = 1, shown = 0; i < count && shown < FRAMES_SHOWN; i++) {
        const char *call = (const char *)frames[i] - 1; /* a frame holds the return address */
        Dl_info info;
        const struct link_map *object = NULL;
        if (dladdr1(call, &info, (void **)&object, RTLD_DL_LINKMAP) == 0)
            continue;
        if (own == NULL)
            own = object;
        if (shown == 0 && (object == own || strstr(object->l_name, "/liballfold.so") != NULL))
            continue;
        message_say("    [%d] #%d %s 0x%" PRIxPTR "%s%s", world_rank, shown++, info.dli_fname,
                    (uintptr_t)call - object->l_addr, info.dli_sname != NULL ? " in " : "",
                    info.dli_sname != NULL ? info.dli_sname : "");
    }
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
    if (event->bad_values.device != BAD_VALUES_ON_HOST)
        message_add(message, ", GPU %d", event->bad_values.device);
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
    message_add(&message, ": first at element %" PRId64 " of %" PRId64 " (%s), %" PRIu64 " in all",
                event->origin + (int64_t)bad_values->finding.first, event->elements,
                runtime->transport->type_name(event->label), bad_values->finding.bad);
    if (event->last_holder != NULL) {
        message_add(&message, "; more ranks hold bad values, the last being ");
        add_rank(&message, *event->last_holder);
    }
    send_with(&message, unsaid);
    if (context->owes_backtrace != NULL)
        *context->owes_backtrace = true;
    else
        event_say_backtrace(context->world_rank);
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
