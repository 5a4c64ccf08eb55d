/* Each chunk travels down the ranks in a ring of places, and every rank folds its input onto it;
 * then those that want the result copy it out. A rank writes each line to shared memory once, not
 * twice as when sliced, and waits for its neighbour only. The mailboxes count the chunks that each
 * rank has folded and copied, over all calls.
 *
 * In a scan a rank takes its result as the chunk passes, and so is done with it. */
#include "src/route/host/algorithms.h"

#include "src/shm/wait.h"

struct chain {
    struct host_run *run;
    uint64_t before; /* chunks of earlier calls */
    size_t places;   /* two in every rank's staging area */
    size_t folded;
    size_t copied;
    /* How far this rank may go, as last seen. */
    size_t may_fold;
    size_t may_copy;
};

static size_t places_of(const struct team *team)
{
    return 2 * (size_t)team->size;
}

static char *place(const struct chain *chain, size_t chunk)
{
    size_t index = chunk % chain->places;
    return run_half(chain->run, (int)(index / 2), index);
}

static size_t seen(const struct chain *chain, const _Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_acquire) - chain->before;
}

/* The first rank needs a place that all have copied out; the others, their neighbour's fold. */
static size_t fold_limit(const struct chain *chain)
{
    const struct team *team = chain->run->team;
    if (team->rank > 0)
        return seen(chain, &team->members[team->rank - 1].mailbox->folded);
    size_t copied = chain->copied;
    for (int rank = 1; rank < team->size - 1; rank++)
        copied = size_min(copied, seen(chain, &team->members[rank].mailbox->copied));
    if (call_is_prefix(chain->run->call))
        copied = size_min(copied, seen(chain, &team->members[team->size - 1].mailbox->folded));
    return copied + chain->places;
}

static bool try_fold(struct chain *chain)
{
    struct host_run *run = chain->run;
    const struct team *team = run->team;
    struct range chunk = run_chunk(run, run->plan.stride, chain->folded);
    if (chunk.count == 0)
        return false;
    if (chain->folded == chain->may_fold)
        chain->may_fold = fold_limit(chain);
    if (chain->folded == chain->may_fold)
        return false;

    char *partial = place(chain, chain->folded);
    bool last = team->rank == team->size - 1;
    if (call_is_prefix(run->call)) {
        prefix_pass_on(run, chunk, partial);
        atomic_store_explicit(&team_mailbox(team)->copied, chain->before + chain->folded + 1,
                              memory_order_release);
    } else if (team->rank == 0) {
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
        chain->may_copy = seen(chain, &team->members[team->size - 1].mailbox->folded);
    if (chain->copied == chain->may_copy)
        return false;

    run_copy_out(run, run_chunk(run, run->plan.stride, chain->copied), place(chain, chain->copied));
    atomic_store_explicit(&team_mailbox(team)->copied, chain->before + ++chain->copied,
                          memory_order_release);
    return true;
}

static uint64_t counted(const _Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

/* Whether a rank has a step that it could take. Those that have none only wait for it. */
static bool holds_up(const struct team *team, int rank)
{
    int last = team->size - 1;
    const struct mailbox *mailbox = team->members[rank].mailbox;
    if (rank < last && counted(&mailbox->copied) < counted(&team->members[last].mailbox->folded))
        return true;
    if (rank > 0)
        return counted(&mailbox->folded) < counted(&team->members[rank - 1].mailbox->folded);
    uint64_t limit = size_min(team->chained_chunks,
                              counted(&team->members[last].mailbox->folded) + places_of(team));
    for (int peer = 0; peer < last; peer++)
        limit = size_min(limit, counted(&team->members[peer].mailbox->copied) + places_of(team));
    return counted(&mailbox->folded) < limit;
}

enum status chain_execute(struct host_run *run)
{
    struct team *team = run->team;
    size_t chunks = size_divide_up(run->call->count, run->plan.stride);
    struct chain chain = {.run = run, .before = team->chained_chunks, .places = places_of(team)};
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
