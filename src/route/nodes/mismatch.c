#include "src/route/nodes/mismatch.h"

#include "src/shm/meeting.h"

enum way { WAY_UNKNOWN, WAY_IN_RANK_ORDER, WAY_EMPTY, WAY_NODE_BY_NODE };

static enum way way_of(const struct span *span, const struct record *record)
{
    if (record->type >= FOLD_TYPE_COUNT)
        return WAY_UNKNOWN;
    if (record_count(record) == 0)
        return WAY_EMPTY;
    if (record->op == CALL_AVERAGE || record->op == CALL_WEIGHTED_SUM ||
        plan_nodes_order(&span->runtime->basis.settings, (enum fold_type)record->type,
                         (enum fold_op)record->op) != PATH_NONE)
        return WAY_IN_RANK_ORDER;
    return WAY_NODE_BY_NODE;
}

static bool all_go_one_way(const struct span *span)
{
    const struct team *team = span->team;
    for (int rank = 1; rank < team->size; rank++)
        if (way_of(span, &team_slot(team, rank)->record) !=
            way_of(span, &team_slot(team, 0)->record))
            return false;
    return way_of(span, &team_slot(team, 0)->record) != WAY_UNKNOWN;
}

enum status nodes_mismatch_meet(struct span *span, const struct call *call)
{
    struct everyone everyone;
    enum status status = meeting_join(span->team, call, 0, &everyone);
    span->out_of_step = status == STATUS_MISMATCH;
    if (status != STATUS_OK || everyone.agree || all_go_one_way(span))
        return status;
    span->out_of_step = true;
    return meeting_report_mismatch(span->team);
}

enum status nodes_mismatch_report(struct relay *relay)
{
    struct team *team = relay->team;
    bool alike = all_go_one_way(relay->span);
    for (int rank = 0; alike && rank < team->size; rank++) {
        const struct record *record = &team_slot(team, rank)->record;
        const struct nodes_plan theirs =
            span_plan(relay->span, (enum fold_type)record->type, record_count(record));
        alike = plan_nodes_begin_alike(&relay->plan, &theirs);
    }
    relay->trouble |= TROUBLE_MISMATCH;
    enum status status = meeting_report_mismatch(team);
    return status == STATUS_MISMATCH && alike ? STATUS_OK : status;
}

enum status nodes_mismatch_refuse(const struct span *span)
{
    struct message message;
    team_begin_message(span->team, &message);
    message_add(&message, "this node is out of step with the others since a mismatch");
    message_send(&message); /* on each rank: one that passed a count of 0 does not know */
    return STATUS_MISMATCH;
}
