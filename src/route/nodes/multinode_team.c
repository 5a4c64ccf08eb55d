#include "src/route/nodes/multinode_team.h"

#include "src/route/nodes/leader.h"
#include "src/shm/meeting.h"

#include <stdlib.h>
#include <string.h>

static void leave_node(struct multinode_team *multinode)
{
    if (multinode->team != NULL)
        team_release(multinode->team);
    multinode->team = NULL;
    placement_free(&multinode->placement);
}

/* `shares` is whether all nodes have shared memory. */
static enum status join_node(struct multinode_team *multinode, struct address *all, bool *shares)
{
    const struct transport *transport = multinode->runtime->transport;
    const struct placement *placement = &multinode->placement;
    bool placed =
        placement_make(all, multinode->group->size, multinode->group->rank,
                       multinode->runtime->inputs.settings.reproducible, &multinode->placement);
    enum status status = transport_all_allocated(transport, multinode->group, placed);
    if (status != STATUS_OK)
        return status;
    multinode->neighbours = *multinode->group;
    multinode->neighbours.rank = placement->rank;
    multinode->neighbours.size = placement->size;
    multinode->neighbours.members = placement->members;
    multinode->leaders = *multinode->group;
    multinode->leaders.rank = placement->node;
    multinode->leaders.size = placement->layout.nodes;
    multinode->leaders.members = placement->leader_peers;
    multinode->leaders.whole = multinode->group;
    status = team_create(multinode->runtime, &multinode->neighbours, transport->allgather,
                         &multinode->team);
    if (status != STATUS_OK && status != STATUS_NO_MEMORY)
        return status;

    enum { ALLOCATED, SHARES, BALLOT };
    const struct team *team = multinode->team;
    int64_t ballot[BALLOT] = {[ALLOCATED] = team != NULL,
                              [SHARES] = team != NULL &&
                                         (team->size == 1 || team->unshared == REASON_NONE)};
    status = transport->least(multinode->group, ballot, BALLOT);
    *shares = ballot[SHARES];
    return status == STATUS_OK && !ballot[ALLOCATED] ? STATUS_NO_MEMORY : status;
}

static enum status settle(struct multinode_team *multinode, struct address *all)
{
    memcpy(all, multinode->group->members, (size_t)multinode->group->size * sizeof(*all));
    bool shares = false;
    enum status status = join_node(multinode, all, &shares);
    if (status != STATUS_OK || shares)
        return status;
    leave_node(multinode);
    for (int rank = 0; rank < multinode->group->size; rank++)
        all[rank].node = all[rank].rank;
    return join_node(multinode, all, &shares);
}

enum status multinode_create(struct runtime *runtime, const struct group *group,
                             struct multinode_team **multinode)
{
    struct multinode_team *made = calloc(1, sizeof(*made));
    struct address *all = calloc((size_t)group->size, sizeof(*all));
    enum { ALLOCATED, CAN_LEAD, BALLOT };
    int64_t ballot[BALLOT] = {[ALLOCATED] = made != NULL && all != NULL,
                              [CAN_LEAD] = group->members != NULL && leader_reserve()};
    enum status status = runtime->transport->least(group, ballot, BALLOT);
    if (status != STATUS_OK || made == NULL || all == NULL || !ballot[ALLOCATED]) {
        free(all);
        free(made);
        return status != STATUS_OK ? status : STATUS_NO_MEMORY;
    }
    *made = (struct multinode_team){.runtime = runtime, .group = group};
    if (ballot[CAN_LEAD])
        status = settle(made, all);
    free(all);
    if (status == STATUS_OK)
        *multinode = made;
    else
        multinode_destroy(made);
    return status;
}

enum status multinode_split(struct multinode_team *multinode)
{
    if (multinode->split != SPLIT_UNTRIED || multinode->team == NULL)
        return STATUS_OK;
    const enum status status = multinode->runtime->transport->split(
        multinode->group, multinode->placement.leader, multinode->placement.node, &multinode->part);
    multinode->split = status == STATUS_OK ? SPLIT_MADE : SPLIT_REFUSED;
    return status == STATUS_BLOCKED ? STATUS_OK : status;
}

static struct team *make_whole(struct multinode_team *multinode)
{
    struct team *whole = NULL;
    bool made = team_create_unshared(multinode->runtime, multinode->group, &whole);
    if (transport_all_allocated(multinode->runtime->transport, multinode->group, made) == STATUS_OK)
        return whole;
    if (made)
        team_release(whole);
    return NULL;
}

struct team *multinode_whole(struct multinode_team *multinode)
{
    if (multinode->whole == NULL)
        multinode->whole = make_whole(multinode);
    if (multinode->whole != NULL) {
        multinode->whole->calls = multinode->calls;
        multinode->whole->call_id = multinode->call_id;
    }
    return multinode->whole;
}

enum status multinode_vote(const struct multinode_team *multinode, const struct group *voters,
                           const struct call *call, unsigned *votes)
{
    const struct record record = record_of(call, 0);
    int64_t count = (int64_t)call->count;
    int64_t collective =
        (int64_t)record_signature(&record) * RECORD_COLLECTIVES + record_collective(&record);
    int64_t kind = collective << 16 | record.type << 8 | record.op;
    enum { BOUNDS = 4, VOTES = 3 };
    int64_t ballot[BOUNDS + VOTES] = {count, -count, kind, -kind};
    for (int vote = 0; vote < VOTES; vote++)
        ballot[BOUNDS + vote] = !(*votes >> vote & 1);
    const enum status status = multinode->runtime->transport->least(voters, ballot, BOUNDS + VOTES);
    *votes = ballot[0] == -ballot[1] && ballot[2] == -ballot[3] ? 0 : VOTE_DIFFERS;
    for (int vote = 0; vote < VOTES; vote++)
        *votes |= (unsigned)!ballot[BOUNDS + vote] << vote;
    return status;
}

enum status multinode_compare_and_vote(struct multinode_team *multinode, const struct call *call,
                                       unsigned *votes)
{
    enum status status = multinode_vote(multinode, multinode->group, call, votes);
    if (status != STATUS_OK || !(*votes & VOTE_DIFFERS))
        return status;
    struct team *whole = multinode_whole(multinode);
    struct everyone everyone;
    status = whole != NULL ? meeting_join(whole, call, 0, &everyone) : STATUS_NO_MEMORY;
    return status == STATUS_OK ? meeting_report_mismatch(whole) : status;
}

void multinode_require(const struct multinode_team *multinode, enum status status)
{
    static const char *const causes[STATUS_COUNT] = {
        [STATUS_MISMATCH] =
            "got a message of the wrong size from another node: a mismatch of count or datatype",
        [STATUS_NO_MEMORY] = "is out of memory",
        [STATUS_GPU_FAILED] = "could not reduce between the GPUs of the nodes",
        [STATUS_MPI_FAILED] = "got an error from the MPI between the nodes"};
    if (status == STATUS_OK)
        return;
    const struct transport *transport = multinode->runtime->transport;
    static const char reason[] = "other nodes cannot be told";
    if (status == STATUS_TIMEOUT) {
        transport->hold_roll_call(multinode->group, reason);
    } else {
        struct message message;
        message_begin_call(&message, transport, multinode->group,
                           collective_kind_name(multinode->call_id.collective),
                           multinode->call_id.number);
        message_add(&message, "rank %d %s", multinode->group->rank, causes[status]);
        message_add(&message, "; aborting, since %s", reason);
        message_send(&message);
    }
    transport->abort();
    abort();
}

void multinode_destroy(struct multinode_team *multinode)
{
    if (multinode->whole != NULL)
        team_release(multinode->whole);
    leave_node(multinode);
    free(multinode);
}
