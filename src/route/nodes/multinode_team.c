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

static void leave_node(struct span *span)
{
    if (span->team != NULL)
        team_release(span->team);
    span->team = NULL;
    placement_free(&span->placement);
}

/* `shares` is whether all nodes have shared memory. */
static enum status join_node(struct span *span, struct residence *all, bool *shares)
{
    const struct transport *transport = span->runtime->transport;
    const struct placement *placement = &span->placement;
    bool placed = placement_make(all, span->group->size, span->group->rank, &span->placement);
    enum status status = transport_all_allocated(transport, span->group, placed);
    if (status != STATUS_OK)
        return status;
    span->neighbours = (struct group){span->group->communicator, placement->rank, placement->size,
                                      placement->members, span->group->title};
    status = team_create(span->runtime, &span->neighbours, &span->team);
    if (status != STATUS_OK && status != STATUS_NO_MEMORY)
        return status;

    enum { ALLOCATED, SHARES, BALLOT };
    const struct team *team = span->team;
    int64_t ballot[BALLOT] = {[ALLOCATED] = team != NULL,
                              [SHARES] =
                                  team != NULL && (team->size == 1 || team->unshared == PATH_NONE)};
    status = transport->least(span->group, ballot, BALLOT);
    *shares = ballot[SHARES];
    return status == STATUS_OK && !ballot[ALLOCATED] ? STATUS_NO_MEMORY : status;
}

static enum status settle(struct span *span, struct residence *all)
{
    for (int rank = 0; rank < span->group->size; rank++)
        if (all[rank].address.tag == NO_TAG)
            return STATUS_OK;
    bool shares = false;
    enum status status = join_node(span, all, &shares);
    if (status != STATUS_OK || shares)
        return status;
    leave_node(span);
    for (int rank = 0; rank < span->group->size; rank++)
        all[rank].node = all[rank].address.rank;
    return join_node(span, all, &shares);
}

enum status span_create(struct runtime *runtime, const struct group *group, int job_rank, int node,
                        struct span **span)
{
    struct span *made = calloc(1, sizeof(*made));
    struct residence *all = calloc((size_t)group->size, sizeof(*all));
    enum status status =
        transport_all_allocated(runtime->transport, group, made != NULL && all != NULL);
    if (status != STATUS_OK) {
        free(all);
        free(made);
        return status;
    }
    *made = (struct span){
        .runtime = runtime, .group = group, .tag = lane_reserve() ? take_tag() : NO_TAG};
    const struct residence mine = {node, {group->rank, job_rank, made->tag}};
    status = runtime->transport->allgather(group, &mine, all, sizeof(mine));
    if (status == STATUS_OK)
        status = settle(made, all);
    free(all);
    if (status == STATUS_OK)
        *span = made;
    else
        span_destroy(made);
    return status;
}

static struct team *make_whole(struct span *span)
{
    struct team *whole = NULL;
    bool made = team_create_unshared(span->runtime, span->group, &whole);
    if (transport_all_allocated(span->runtime->transport, span->group, made) == STATUS_OK)
        return whole;
    if (made)
        team_release(whole);
    return NULL;
}

struct team *span_whole(struct span *span)
{
    if (span->whole == NULL)
        span->whole = make_whole(span);
    if (span->whole != NULL) {
        span->whole->calls = span->calls;
        span->whole->title = span->title;
    }
    return span->whole;
}

enum status span_compare(struct span *span, const struct call *call)
{
    const struct record record = record_of(call, 0);
    int64_t count = (int64_t)call->count;
    int64_t collective = (int64_t)record_signature(&record) * DELIVERIES + record_delivery(&record);
    int64_t kind = collective << 16 | record.type << 8 | record.op;
    int64_t bounds[] = {count, -count, kind, -kind};
    enum status status = span->runtime->transport->least(span->group, bounds, LENGTH_OF(bounds));
    if (status != STATUS_OK || (bounds[0] == -bounds[1] && bounds[2] == -bounds[3]))
        return status;
    struct team *whole = span_whole(span);
    struct everyone everyone;
    status = whole != NULL ? meeting_join(whole, call, 0, &everyone) : STATUS_NO_MEMORY;
    return status == STATUS_OK ? meeting_report_mismatch(whole) : status;
}

void span_destroy(struct span *span)
{
    if (span->whole != NULL)
        team_release(span->whole);
    /* Other nodes may have sent what this one never received. */
    if (!span->out_of_step && (span->team == NULL || !span->team->poisoned))
        put_back_tag(span->tag);
    leave_node(span);
    free(span);
}
