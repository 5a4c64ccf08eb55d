#include "src/route/nodes/multinode_team.h"

#include "src/route/nodes/leader.h"
#include "src/shm/meeting.h"

#include <stdlib.h>

/* MPI promises this many tags. */
enum { TAGS = 32768, TAGS_PER_WORD = 64, NO_TAG = -1 };

static _Atomic uint64_t taken_tags[TAGS / TAGS_PER_WORD];

/* In turn, so that a tag rests for long: a faulty program can skip a call that others have sent
 * for. */
static int take_tag(void)
{
    static atomic_uint turn;
    for (int tries = 0; tries < TAGS; tries++) {
        unsigned tag = atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed) % TAGS;
        uint64_t mask = UINT64_C(1) << tag % TAGS_PER_WORD;
        _Atomic uint64_t *word = &taken_tags[tag / TAGS_PER_WORD];
        if (!(atomic_fetch_or_explicit(word, mask, memory_order_relaxed) & mask))
            return (int)tag;
    }
    return NO_TAG;
}

/* No call succeeds before its messages have arrived, so none can reach the tag's next holder. */
static void put_back_tag(int tag)
{
    if (tag != NO_TAG)
        atomic_fetch_and_explicit(&taken_tags[tag / TAGS_PER_WORD],
                                  ~(UINT64_C(1) << tag % TAGS_PER_WORD), memory_order_relaxed);
}

static void leave_node(struct multinode_team *multinode)
{
    if (multinode->team != NULL)
        team_release(multinode->team);
    multinode->team = NULL;
    placement_free(&multinode->placement);
}

/* `shares` is whether all nodes have shared memory. */
static enum status join_node(struct multinode_team *multinode, struct residence *all, bool *shares)
{
    const struct transport *transport = multinode->runtime->transport;
    const struct placement *placement = &multinode->placement;
    bool placed =
        placement_make(all, multinode->group->size, multinode->group->rank, &multinode->placement);
    enum status status = transport_all_allocated(transport, multinode->group, placed);
    if (status != STATUS_OK)
        return status;
    multinode->neighbours =
        (struct group){multinode->group->communicator, placement->rank, placement->size,
                       placement->members, multinode->group->call_id};
    status = team_create(multinode->runtime, &multinode->neighbours, &multinode->team);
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

static enum status settle(struct multinode_team *multinode, struct residence *all)
{
    for (int rank = 0; rank < multinode->group->size; rank++)
        if (all[rank].address.tag == NO_TAG)
            return STATUS_OK;
    bool shares = false;
    enum status status = join_node(multinode, all, &shares);
    if (status != STATUS_OK || shares)
        return status;
    leave_node(multinode);
    for (int rank = 0; rank < multinode->group->size; rank++)
        all[rank].node = all[rank].address.rank;
    return join_node(multinode, all, &shares);
}

enum status multinode_create(struct runtime *runtime, const struct group *group, int job_rank,
                             int node, struct multinode_team **multinode)
{
    struct multinode_team *made = calloc(1, sizeof(*made));
    struct residence *all = calloc((size_t)group->size, sizeof(*all));
    enum status status =
        transport_all_allocated(runtime->transport, group, made != NULL && all != NULL);
    if (status != STATUS_OK) {
        free(all);
        free(made);
        return status;
    }
    *made = (struct multinode_team){
        .runtime = runtime, .group = group, .tag = leader_reserve() ? take_tag() : NO_TAG};
    const struct residence mine = {node, {group->rank, job_rank, made->tag}};
    status = runtime->transport->allgather(group, &mine, all, sizeof(mine));
    if (status == STATUS_OK)
        status = settle(made, all);
    free(all);
    if (status == STATUS_OK)
        *multinode = made;
    else
        multinode_destroy(made);
    return status;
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

enum status multinode_compare(struct multinode_team *multinode, const struct call *call)
{
    const struct record record = record_of(call, 0);
    int64_t count = (int64_t)call->count;
    int64_t collective =
        (int64_t)record_signature(&record) * RECORD_COLLECTIVES + record_collective(&record);
    int64_t kind = collective << 16 | record.type << 8 | record.op;
    int64_t bounds[] = {count, -count, kind, -kind};
    enum status status =
        multinode->runtime->transport->least(multinode->group, bounds, LENGTH_OF(bounds));
    if (status != STATUS_OK || (bounds[0] == -bounds[1] && bounds[2] == -bounds[3]))
        return status;
    struct team *whole = multinode_whole(multinode);
    struct everyone everyone;
    status = whole != NULL ? meeting_join(whole, call, 0, &everyone) : STATUS_NO_MEMORY;
    return status == STATUS_OK ? meeting_report_mismatch(whole) : status;
}

void multinode_destroy(struct multinode_team *multinode)
{
    if (multinode->whole != NULL)
        team_release(multinode->whole);
    /* Other nodes may have sent what this one never received. */
    if (!multinode->out_of_step && (multinode->team == NULL || !multinode->team->poisoned))
        put_back_tag(multinode->tag);
    leave_node(multinode);
    free(multinode);
}
