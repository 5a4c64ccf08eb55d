#include "src/shm/mismatch.h"

#include <inttypes.h>

enum argument {
    ARGUMENT_COLLECTIVE,
    ARGUMENT_COUNT,
    ARGUMENT_SIGNATURE,
    ARGUMENT_CAPTURE,
    ARGUMENT_TYPE,
    ARGUMENT_OP,
    ARGUMENTS
};

/* The ranks' calls in one step. */
struct calls {
    const struct team *team;
    const struct record *empty; /* stands in for a missing entry; NULL in a round */
};

static const struct record *record_at(const struct calls *calls, int rank)
{
    if (calls->empty == NULL)
        return &team_slot(calls->team, rank)->record;
    const struct entry *entry = calls->team->members[rank].entry;
    return entry != NULL ? &entry->record : calls->empty;
}

static bool has_equal_blocks(const struct record *record)
{
    return record_collective(record) == COLLECTIVE_REDUCE_SCATTER_BLOCK ||
           record_collective(record) == COLLECTIVE_ALLGATHER;
}

static bool has_listed_blocks(const struct record *record)
{
    return record_collective(record) == COLLECTIVE_REDUCE_SCATTER ||
           record_collective(record) == COLLECTIVE_ALLGATHERV;
}

static uint64_t passed(const struct calls *calls, int rank, enum argument argument)
{
    const struct record *record = record_at(calls, rank);
    if (argument == ARGUMENT_COLLECTIVE)
        return record_called(record);
    const bool on_stream = record_collective(record) < COLLECTIVE_KINDS &&
                           collective_manner(record_collective(record)) == MANNER_STREAM;
    if (argument == ARGUMENT_SIGNATURE)
        return record_signature(record) >> on_stream;
    if (argument == ARGUMENT_CAPTURE)
        return record_signature(record) & on_stream;
    /* The program passes the count of one block. */
    if (argument == ARGUMENT_COUNT && has_equal_blocks(record))
        return record_count(record) / size_max(record_signature(record), 1);
    if (argument == ARGUMENT_COUNT)
        return record_count(record);
    if (argument == ARGUMENT_TYPE)
        return record->label;
    return calls->team->runtime->transport->op_passed(record->label, record->op);
}

/* Two names of one type are no mismatch, unless one operator means different folds on them. */
static bool types_differ(const struct calls *calls)
{
    const struct record *first = record_at(calls, 0);
    for (int rank = 1; rank < calls->team->size; rank++) {
        const struct record *record = record_at(calls, rank);
        bool same_op = passed(calls, rank, ARGUMENT_OP) == passed(calls, 0, ARGUMENT_OP);
        if (record->type != first->type || (same_op && record->op != first->op))
            return true;
    }
    return false;
}

/* The first rank after `first` that passed something else, or the team's size. */
static int end_of_run(const struct calls *calls, int first, enum argument argument)
{
    int rank = first + 1;
    while (rank < calls->team->size &&
           passed(calls, rank, argument) == passed(calls, first, argument))
        rank++;
    return rank;
}

static void add_value(const struct calls *calls, int rank, enum argument argument,
                      struct message *message)
{
    const struct record *record = record_at(calls, rank);
    bool listed = has_listed_blocks(record);
    bool in_bytes = record->op == CALL_USERS_OP || collective_is_move(record_collective(record));
    uint64_t value = passed(calls, rank, argument);
    if (argument == ARGUMENT_COLLECTIVE)
        message_add(message, "%s", collective_kind_name(record_called(record)));
    else if (argument == ARGUMENT_SIGNATURE && listed)
        message_add(message, "a list with digest %05x", (unsigned)record_signature(record));
    else if (argument == ARGUMENT_COUNT || argument == ARGUMENT_SIGNATURE)
        message_add(message, "%" PRIu64 "%s%s", value,
                    argument == ARGUMENT_COUNT && in_bytes ? " bytes" : "",
                    listed ? " in all" : "");
    else if (argument == ARGUMENT_CAPTURE)
        message_add(message,
                    value ? "a stream that is being captured" : "a stream that is not captured");
    else if (argument == ARGUMENT_TYPE)
        message_add(message, "%s", calls->team->runtime->transport->type_name(record->label));
    else if (record->op == CALL_AVERAGE || record->op == CALL_WEIGHTED_SUM)
        message_add(message, record->op == CALL_AVERAGE ? "ALLFOLD_AVG" : "a weight");
    else if (record->op == CALL_USERS_OP)
        message_add(message, "a user-defined one");
    else
        message_add(message, "MPI_%s",
                    value < FOLD_OP_COUNT ? fold_op_name((enum fold_op)value) : "?");
}

static void say_who_passed_what(const struct calls *calls, enum argument argument)
{
    static const char *const names[] = {"collective", "count",    "root",
                                        "capture",    "datatype", "operator"};
    bool listed = has_listed_blocks(record_at(calls, 0));
    const char *verb = argument == ARGUMENT_COLLECTIVE ? "called" : "passed";
    struct message message;
    team_begin_message(calls->team, &message);
    message_add(&message, "mismatch of %s:",
                argument == ARGUMENT_SIGNATURE && listed ? "recvcounts" : names[argument]);
    for (int first = 0, end = 0; first < calls->team->size; first = end) {
        int name = team_name_of(calls->team, first);
        end = end_of_run(calls, first, argument);
        while (team_name_of(calls->team, end - 1) - name != end - 1 - first)
            end--;
        message_add(&message, first == 0 ? " " : ", ");
        if (end == first + 1)
            message_add(&message, "rank %d %s ", name, verb);
        else
            message_add(&message, "ranks %d-%d %s ", name, team_name_of(calls->team, end - 1),
                        verb);
        add_value(calls, first, argument, &message);
    }
    message_send(&message);
}

/* A record with a user's operator counts bytes and names no datatype, so it compares only with its
 * like. */
static bool are_comparable(const struct calls *calls)
{
    int users = 0;
    for (int rank = 0; rank < calls->team->size; rank++)
        users += record_at(calls, rank)->op == CALL_USERS_OP;
    return users == 0 || users == calls->team->size;
}

static void say_what_differs(const struct calls *calls)
{
    for (enum argument argument = 0; argument < ARGUMENTS; argument++) {
        if (argument != ARGUMENT_COLLECTIVE && argument != ARGUMENT_OP && !are_comparable(calls))
            continue;
        if (argument == ARGUMENT_TYPE ? !types_differ(calls)
                                      : end_of_run(calls, 0, argument) == calls->team->size)
            continue;
        say_who_passed_what(calls, argument);
        if (argument == ARGUMENT_COLLECTIVE)
            return; /* the other arguments do not compare */
    }
}

void mismatch_tell_of_round(const struct team *team)
{
    say_what_differs(&(struct calls){team, NULL});
}

void mismatch_tell_of_entries(const struct team *team)
{
    const struct record empty = {0};
    struct calls calls = {team, &empty};
    bool all = true;
    for (int rank = 0; rank < team->size; rank++) {
        const struct entry *entry = team->members[rank].entry;
        all &= entry != NULL;
        /* A rank that has received a broadcast leaves no entry either. */
        if (entry != NULL && record_collective(&entry->record) == COLLECTIVE_BCAST &&
            entry->record.flags & RECORD_LEAVES)
            calls.empty = &entry->record;
    }
    if (all || calls.empty != &empty)
        say_what_differs(&calls);
    else
        say_who_passed_what(&calls, ARGUMENT_COUNT); /* nothing else is known of that rank's call */
}
