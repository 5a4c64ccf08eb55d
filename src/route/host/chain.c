/* Each chunk travels down a group's ranks in a ring of places, and every rank folds its input onto
 * it; then those that want the result copy it out. A rank writes each line to shared memory once,
 * not twice as when sliced, and waits for its neighbour only. The mailboxes count the chunks that
 * each rank has folded and copied, over all calls.
 *
 * Up to 8 groups do so side by side. Their last ranks form a second chain, which folds the groups'
 * partial results onto the first one's.
 *
 * In a scan, which has one group, a rank takes its result as the chunk passes, and so is done. */
#include "src/route/host/algorithms.h"

#include "src/shm/wait.h"

struct chain {
    struct host_run *run;
    uint64_t before; /* chunks of earlier calls */
    size_t folded;
    size_t copied;
    /* How far this rank may go, as last seen. */
    size_t may_fold;
    size_t may_copy;
};

static struct range group_of(const struct team *team, int rank)
{
    return order_block(rank, ORDER_GROUP, team->size);
}

/* Whether a rank folds its group's partial result onto those of the earlier groups. */
static bool joins_groups(const struct team *team, int rank)
{
    return rank >= ORDER_GROUP && (rank % ORDER_GROUP == ORDER_GROUP - 1 || rank == team->size - 1);
}

/* Two in every rank's staging area. */
static size_t places_of(struct range group)
{
    return 2 * group.count;
}

/* The first group's get the result. */
static char *place(const struct chain *chain, int member, size_t chunk)
{
    const struct range group = group_of(chain->run->team, member);
    const size_t index = chunk % places_of(group);
    return run_half(chain->run, (int)(group.first + index / 2), index);
}

static uint64_t folded_by(const struct team *team, int rank)
{
    return atomic_load_explicit(&team->members[rank].mailbox->folded, memory_order_acquire);
}

static uint64_t copied_by(const struct team *team, int rank)
{
    return atomic_load_explicit(&team->members[rank].mailbox->copied, memory_order_acquire);
}

/* The chunks whose places in a group's ring are free again. */
static uint64_t used_up(const struct team *team, struct range group)
{
    if (group.first > 0)
        return folded_by(team, (int)(group.first + group.count) - 1);
    uint64_t copied = folded_by(team, team->size - 1);
    for (int rank = 0; rank < team->size - 1; rank++)
        copied = size_min(copied, copied_by(team, rank));
    return copied;
}

/* A group's first rank needs a free place; the others, their neighbours' folds. */
static uint64_t fold_limit(const struct team *team, int rank)
{
    const struct range group = group_of(team, rank);
    const uint64_t limit = rank > (int)group.first ? folded_by(team, rank - 1)
                                                   : used_up(team, group) + places_of(group);
    return joins_groups(team, rank) ? size_min(limit, folded_by(team, (int)group.first - 1))
                                    : limit;
}

static void fold_onto_earlier_groups(const struct chain *chain, struct range chunk, char *partial,
                                     void *output)
{
    const struct host_run *run = chain->run;
    const struct team *team = run->team;
    const void *own = run_input(run, chunk);
    char *earlier = place(chain, 0, chain->folded);
    team->destinations[0] = earlier;
    /* These commute bit for bit, which saves a store. */
    if (team->rank % ORDER_GROUP > 0 && run->call->user == NULL &&
        fold_traits(run->call->type)->family != FOLD_FAMILY_PAIR) {
        team->sources[0] = partial;
        team->sources[1] = own;
        team->sources[2] = earlier;
        run_fold(run, 3, chunk.count, 1, output);
        return;
    }
    if (team->rank % ORDER_GROUP > 0) {
        run_fold_into(run, chunk.count, 2, (const void *[]){partial, own}, partial);
        own = partial;
    }
    team->sources[0] = earlier;
    team->sources[1] = own;
    run_fold(run, 2, chunk.count, 1, output);
}

static bool try_fold(struct chain *chain)
{
    struct host_run *run = chain->run;
    const struct team *team = run->team;
    struct range chunk = run_chunk(run, run->plan.stride, chain->folded);
    if (chunk.count == 0)
        return false;
    if (chain->folded == chain->may_fold)
        chain->may_fold = fold_limit(team, team->rank) - chain->before;
    if (chain->folded == chain->may_fold)
        return false;

    char *partial = place(chain, team->rank, chain->folded);
    bool last = team->rank == team->size - 1;
    if (call_is_prefix(run->call)) {
        prefix_pass_on(run, chunk, partial);
        atomic_store_explicit(&team_mailbox(team)->copied, chain->before + chain->folded + 1,
                              memory_order_release);
    } else if (joins_groups(team, team->rank)) {
        fold_onto_earlier_groups(chain, chunk, partial, last ? run_output(run, chunk) : NULL);
    } else if (team->rank % ORDER_GROUP == 0) {
        run_copy_in(run, chunk, partial);
    } else {
        team->sources[0] = team->destinations[0] = partial;
        team->sources[1] = run_input(run, chunk);
        run_fold(run, 2, chunk.count, 1, last ? run_output(run, chunk) : NULL);
    }
    chain->copied += last || call_is_prefix(run->call);
    atomic_store_explicit(&team_mailbox(team)->folded, chain->before + ++chain->folded,
                          memory_order_release);
    run_prescan(run, chunk);
    return true;
}

static bool try_copy(struct chain *chain)
{
    const struct host_run *run = chain->run;
    const struct team *team = run->team;
    if (chain->copied == chain->folded)
        return false;
    if (chain->copied == chain->may_copy)
        chain->may_copy = folded_by(team, team->size - 1) - chain->before;
    if (chain->copied == chain->may_copy)
        return false;

    run_copy_out(run, run_chunk(run, run->plan.stride, chain->copied),
                 place(chain, 0, chain->copied));
    atomic_store_explicit(&team_mailbox(team)->copied, chain->before + ++chain->copied,
                          memory_order_release);
    return true;
}

/* Whether a rank has a step that it could take. Those that have none only wait for it. */
static bool holds_up(const struct team *team, int rank)
{
    const int last = team->size - 1;
    return (rank < last && copied_by(team, rank) < folded_by(team, last)) ||
           folded_by(team, rank) < size_min(team->chained_chunks, fold_limit(team, rank));
}

enum status chain_execute(struct host_run *run)
{
    struct team *team = run->team;
    size_t chunks = size_divide_up(run->call->count, run->plan.stride);
    struct chain chain = {.run = run, .before = team->chained_chunks};
    team->chained_chunks += chunks;
    const struct wait fresh = wait_begin_among(team->runtime, team->group);
    for (struct wait wait = fresh; chain.copied < chunks;) {
        if (try_fold(&chain) || try_copy(&chain))
            wait = fresh;
        else if (!wait_continue(&wait))
            return team_give_up(team, holds_up);
    }
    return STATUS_OK;
}
