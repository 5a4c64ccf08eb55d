/* A mismatch among one node's ranks, in a call across nodes. The other nodes can be told only if
 * all of its calls begin with a vote. Else this node is out of step with them for good. */
#include "src/route/nodes/node_stage.h"
#include "src/shm/meeting.h"

enum way { WAY_UNKNOWN, WAY_IN_RANK_ORDER, WAY_EMPTY, WAY_NODE_BY_NODE };

static enum way way_of(const struct multinode_team *multinode, const struct record *record)
{
    if (record->type >= FOLD_TYPE_COUNT)
        return WAY_UNKNOWN;
    if (record_count(record) == 0)
        return WAY_EMPTY;
    if (record->op == CALL_AVERAGE || record->op == CALL_WEIGHTED_SUM ||
        plan_nodes_order(&multinode->runtime->inputs.settings, &multinode->placement.layout,
                         (enum fold_type)record->type, (enum fold_op)record->op) != REASON_NONE)
        return WAY_IN_RANK_ORDER;
    return WAY_NODE_BY_NODE;
}

static bool all_go_one_way(const struct multinode_team *multinode)
{
    const struct team *team = multinode->team;
    for (int rank = 1; rank < team->size; rank++)
        if (way_of(multinode, &team_slot(team, rank)->record) !=
            way_of(multinode, &team_slot(team, 0)->record))
            return false;
    return way_of(multinode, &team_slot(team, 0)->record) != WAY_UNKNOWN;
}

enum status nodes_mismatch_meet(struct multinode_team *multinode, const struct call *call)
{
    struct everyone everyone;
    enum status status = meeting_join(multinode->team, call, 0, &everyone);
    multinode->out_of_step = status == STATUS_MISMATCH;
    if (status != STATUS_OK || everyone.agree || all_go_one_way(multinode))
        return status;
    multinode->out_of_step = true;
    return meeting_report_mismatch(multinode->team);
}

enum status nodes_mismatch_report(struct node_stage *stage)
{
    struct team *team = stage->team;
    bool alike = all_go_one_way(stage->multinode);
    for (int rank = 0; alike && rank < team->size; rank++) {
        const struct record *record = &team_slot(team, rank)->record;
        alike = multinode_plan(stage->multinode, (enum fold_type)record->type,
                               (enum fold_op)record->op, record_count(record))
                    .votes_first;
    }
    stage->trouble |= TROUBLE_MISMATCH;
    enum status status = meeting_report_mismatch(team);
    return status == STATUS_MISMATCH && alike ? STATUS_OK : status;
}

enum status nodes_mismatch_refuse(const struct multinode_team *multinode)
{
    struct message message;
    team_begin_message(multinode->team, &message);
    message_add(&message, "this node is out of step with the others since a mismatch");
    message_send(&message); /* on each rank: one that passed a count of 0 does not know */
    return STATUS_MISMATCH;
}
