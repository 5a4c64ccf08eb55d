/* The message about a bad value. */
#ifndef ALLFOLD_CHECK_EVENT_H
#define ALLFOLD_CHECK_EVENT_H

#include "src/cuda/gpu.h"
#include "src/plan/finding.h"

struct identity {
    int rank;
    int world_rank;
};

/* What the scanned values stand for, if they are not the program's elements as they lie. */
struct provenance {
    bool is_derived; /* the values in a derived datatype, as that lists them */
    bool is_from_gpu;
    int device; /* from which they were then copied */
};

/* Of the bad value that has failed a call, as all ranks learn it. */
struct bad_place {
    int rank; /* -1 if the fold has made it */
    int64_t element;
};

/* Of this thread's last such call. */
extern _Thread_local struct bad_place last_bad_place;

/* The call that is being checked. */
struct check_context {
    const struct runtime *runtime;
    const struct group *group;
    struct bad_place *bad_place; /* the thread's, or a task's own until its completion */
    /* These are a task's, and else 0. */
    struct team *team;    /* in which it votes */
    bool *owes_backtrace; /* its stack has none of the program's calls, so the completion tells */
    bool is_in_place;

    struct provenance provenance;
    int rank;
    int world_rank;
    int ranks; /* of both groups, on an intercommunicator */
    const char *collective;
    uint64_t number; /* among the calls of this collective on this communicator, from 1 */
};

/* The bad values in a buffer. */
struct bad_values {
    struct finding finding;
    bool first_is_nan; /* else it is infinite */
    int device;        /* BAD_VALUES_ON_HOST, or the GPU's ordinal */
};

enum { BAD_VALUES_ON_HOST = -1, EVENT_NO_BLOCK = 0 };

struct event {
    struct bad_values bad_values;
    int64_t origin;   /* the element of the program's buffer that `bad_values` counts from */
    int64_t elements; /* in that buffer */
    uint8_t label;    /* its datatype */
    struct provenance provenance;
    int block;          /* from 1, if each has its own datatype: the elements are then its own */
    const char *buffer; /* such as "send buffer"; NULL if the fold makes the value */
    enum fold_op op;    /* of that fold */
    const struct identity *last_holder; /* NULL unless other ranks are known to hold some too */
    bool is_warning;                    /* the call succeeds, whatever ALLFOLD_CHECK_ACTION says */
};

/* Says it, with the caller's backtrace. Warnings are rate-limited. */
void event_report(const struct check_context *context, const struct event *event);

/* The same for an earlier call on the GPU, to which no backtrace leads. */
void event_report_enqueued(const struct team *team, struct enqueued_finding finding);

#endif
