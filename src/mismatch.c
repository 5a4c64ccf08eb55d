#include "src/mismatch.h"

#include "src/meeting.h"

#include <inttypes.h>

enum argument {
    ARGUMENT_COLLECTIVE,
    ARGUMENT_COUNT,
    ARGUMENT_SIGNATURE,
    ARGUMENT_TYPE,
    ARGUMENT_OP,
    ARGUMENTS
};

static uint64_t passed(const struct team *team, int rank, enum argument argument)
{
    const struct record *record = &meeting_slot(team, rank)->record;
    if (argument == ARGUMENT_COLLECTIVE)
        return record_delivery(record);
    if (argument == ARGUMENT_SIGNATURE)
        return record_signature(record);
    /* The program passes the count of one block. */
    if (argument == ARGUMENT_COUNT && record_delivery(record) == DELIVER_EQUAL_BLOCKS)
        return record_count(record) / size_max(record_signature(record), 1);
    if (argument == ARGUMENT_COUNT)
        return record_count(record);
    if (argument == ARGUMENT_TYPE)
        return record->label;
    return team->runtime->transport->op_passed(record->label, record->op);
}

/* Two names of one type are no mismatch, unless one operator means different folds on them. */
static bool types_differ(const struct team *team)
{
    const struct record *first = &meeting_slot(team, 0)->record;
    for (int rank = 1; rank < team->size; rank++) {
        const struct record *record = &meeting_slot(team, rank)->record;
        bool same_op = passed(team, rank, ARGUMENT_OP) == passed(team, 0, ARGUMENT_OP);
        if (record->type != first->type || (same_op && record->op != first->op))
            return true;
    }
    return false;
}

/* The first rank after `first` that passed something else, or the team's size. */
static int end_of_run(const struct team *team, int first, enum argument argument)
{
    int rank = first + 1;
    while (rank < team->size && passed(team, rank, argument) == passed(team, first, argument))
        rank++;
    return rank;
}

static void add_value(const struct team *team, int rank, enum argument argument,
                      struct message *message)
{
    const struct record *record = &meeting_slot(team, rank)->record;
    bool listed = record_delivery(record) == DELIVER_LISTED_BLOCKS;
    uint64_t value = passed(team, rank, argument);
    if (argument == ARGUMENT_COLLECTIVE)
        message_add(message, "%s", delivery_name(record_delivery(record)));
    else if (argument == ARGUMENT_SIGNATURE && listed)
        message_add(message, "a list with digest %05x", (unsigned)record_signature(record));
    else if (argument == ARGUMENT_COUNT || argument == ARGUMENT_SIGNATURE)
        message_add(message, "%" PRIu64 "%s", value, listed ? " in all" : "");
    else if (argument == ARGUMENT_TYPE)
        message_add(message, "%s", team->runtime->transport->type_name(record->label));
    else if (record->op == CALL_AVERAGE || record->op == CALL_WEIGHTED_SUM)
        message_add(message, record->op == CALL_AVERAGE ? "ALLFOLD_AVG" : "a weight");
    else
        message_add(message, "MPI_%s",
                    value < FOLD_OP_COUNT ? fold_op_name((enum fold_op)value) : "?");
}

static void say_who_passed_what(const struct team *team, enum argument argument)
{
    static const char *const names[] = {"collective", "count", "root", "datatype", "operator"};
    bool listed = passed(team, 0, ARGUMENT_COLLECTIVE) == DELIVER_LISTED_BLOCKS;
    const char *verb = argument == ARGUMENT_COLLECTIVE ? "called" : "passed";
    struct message message;
    team_begin_message(team, &message);
    message_add(&message, "mismatch of %s:",
                argument == ARGUMENT_SIGNATURE && listed ? "recvcounts" : names[argument]);
    for (int first = 0, end = 0; first < team->size; first = end) {
        int name = team_name_of(team, first);
        end = end_of_run(team, first, argument);
        while (team_name_of(team, end - 1) - name != end - 1 - first)
            end--;
        message_add(&message, first == 0 ? " " : ", ");
        if (end == first + 1)
            message_add(&message, "rank %d %s ", name, verb);
        else
            message_add(&message, "ranks %d-%d %s ", name, team_name_of(team, end - 1), verb);
        add_value(team, first, argument, &message);
    }
    message_send(&message);
}

static void say_what_differs(const struct team *team)
{
    for (enum argument argument = 0; argument < ARGUMENTS; argument++) {
        if (argument == ARGUMENT_TYPE ? !types_differ(team)
                                      : end_of_run(team, 0, argument) == team->size)
            continue;
        say_who_passed_what(team, argument);
        if (argument == ARGUMENT_COLLECTIVE)
            return; /* the other arguments do not compare */
    }
}

enum status mismatch_report(struct team *team)
{
    bool some_left = false;
    for (int rank = 0; rank < team->size; rank++)
        some_left |= record_has_left(&meeting_slot(team, rank)->record);
    if (team->rank == 0 || some_left)
        say_what_differs(team);
    /* No further round can be held, so each rank that fails speaks for itself. */
    if (some_left)
        return STATUS_MISMATCH;
    /* A fatal error handler must not end the job before the message is out. */
    enum status status = meeting_round(team);
    return status == STATUS_OK ? STATUS_MISMATCH : status;
}
