#include "src/shm/relay.h"

#include "src/shm/partial.h"
#include "src/shm/run_ahead.h"

/* The blocks that a rank hears of at one level. */
struct level {
    int number; /* 0: the blocks are ranks, which post slots */
    int width;  /* in ranks */
    int first, end;
};

static struct level level_of(const struct team *team, int number)
{
    const int shift = number * __builtin_ctz(ORDER_GROUP); /* a small call would feel divisions */
    const int width = 1 << shift;
    const int blocks = ((team->size - 1) >> shift) + 1;
    if (number == team->relay_levels)
        return (struct level){number, width, 0, blocks};
    const struct range group = order_block(team->rank >> shift, ORDER_GROUP, blocks);
    return (struct level){number, width, (int)group.first, (int)(group.first + group.count)};
}

/* A block's rank at this rank's own position, so that each has about as many readers. */
static int peer_in(const struct team *team, const struct level *level, int block)
{
    const int first = block * level->width;
    const int position = team->rank & (level->width - 1);
    const int rest = team->size - first;
    return first + (position >= rest && rest > 0 ? position % rest : position);
}

static bool has_posted(const struct team *team, int rank, int level, uint64_t ahead)
{
    const uint64_t round = team->round + ahead;
    const _Atomic uint32_t *step = level == 0 ? &team->members[rank].slots[round % 2]->step
                                              : &relay_of(team, rank, level, round)->step;
    return atomic_load_explicit(step, memory_order_acquire) == (uint32_t)(team->step + ahead);
}

static bool has_no_slot(const struct team *team, int rank)
{
    return !has_posted(team, rank, 0, 0);
}

bool relays_await_only_this_rank(const struct team *team)
{
    for (int number = 0; number <= team->relay_levels; number++) {
        const struct level level = level_of(team, number);
        for (int block = level.first; block < level.end; block++) {
            const int peer = peer_in(team, &level, block);
            if (peer != team->rank && !has_posted(team, peer, number, 1))
                return false;
        }
    }
    return true;
}

/* It looks at every peer, so that the cache misses overlap. */
static bool all_have_posted(const struct team *team, const struct level *level)
{
    bool all = true;
    for (int block = level->first; block < level->end; block++)
        all &= has_posted(team, peer_in(team, level, block), level->number, 0);
    return all;
}

/* A peer that has been through this round may be further ahead, but it has posted before. */
static bool a_peer_holds_no_round(const struct team *team, const struct level *level)
{
    for (int block = level->first; block < level->end; block++) {
        const int peer = peer_in(team, level, block);
        if (!has_posted(team, peer, level->number, 0) &&
            run_ahead_has_reached(team, peer, team->step) &&
            !has_posted(team, peer, level->number, 0))
            return true;
    }
    return false;
}

/* A peer between the start of a task and the wait for it gets a moment to come back. One that has
 * stopped must be passed by well before those who did not need it blame this rank. */
static bool a_relay_is_overdue(const struct team *team, const struct level *level,
                               const struct wait *wait)
{
    enum { TASK_PATIENCE_POLLS = 2 };
    if (deadline_timeout() != 0 && wait->stopwatch.elapsed > deadline_timeout() / 4)
        return true;
    if (fiber_current == NULL || wait->polls < WAIT_SPINS + TASK_PATIENCE_POLLS)
        return false;
    for (int block = level->first; block < level->end; block++) {
        const int peer = peer_in(team, level, block);
        if (!has_posted(team, peer, level->number, 0) && !has_no_slot(team, peer) &&
            !tasks_are_attended(team->runtime, team->members[peer].node_rank))
            return true;
    }
    return false;
}

/* Returns once the level's peers have posted, or `slots_seen` has reached the team's size. */
static enum status await_level(struct team *team, const struct level *level, struct wait *wait,
                               int *slots_seen)
{
    while (!all_have_posted(team, level)) {
        if (run_ahead_looks_closer(wait) && a_peer_holds_no_round(team, level))
            return run_ahead_dissent(team, team_slot(team, team->rank)->record);
        const bool in_time = wait_continue(wait);
        if (level->number > 0 && wait->polls > WAIT_SPINS &&
            (!in_time || a_relay_is_overdue(team, level, wait)))
            while (*slots_seen < team->size && !has_no_slot(team, *slots_seen))
                ++*slots_seen;
        if (*slots_seen == team->size)
            break;
        if (!in_time)
            return team_give_up(team, has_no_slot);
    }
    return STATUS_OK;
}

static void add_record(struct team *team, const struct record *record, unsigned all, bool agree)
{
    team->everyone.any |= record->flags;
    team->everyone.all &= all;
    team->everyone.agree &= agree && records_agree(record, &team_slot(team, team->rank)->record);
}

static void add_slots(struct team *team, int first, int end)
{
    for (int rank = first; rank < end; rank++)
        add_record(team, &team_slot(team, rank)->record, team_slot(team, rank)->record.flags, true);
}

/* Returns whether each has a partial result. */
static bool add_relays(struct team *team, const struct level *level)
{
    bool have_partials = true;
    for (int block = level->first; block < level->end; block++) {
        const struct relay *relay =
            relay_of(team, peer_in(team, level, block), level->number, team->round);
        add_record(team, &relay->record, relay->all, relay->agree);
        have_partials &= relay->has_partial;
    }
    return have_partials;
}

/* Points the team's sources at some elements of the level's blocks, up to `end`. The fold alone
 * would meet their lines' misses one by one. */
static struct parts parts_of(const struct team *team, const struct call *call,
                             const struct level *level, int end, struct range range, void *result)
{
    const size_t size = level->number == 0 ? call_element_size(call) : call_partial_size(call);
    for (int block = level->first; block < end; block++) {
        const int peer = peer_in(team, level, block);
        const char *start =
            (level->number == 0 ? team_slot(team, peer)->payload
                                : relay_of(team, peer, level->number, team->round)->payload) +
            range.first * size;
        for (size_t at = CACHE_LINE - (uintptr_t)start % CACHE_LINE; at < range.count * size;
             at += CACHE_LINE)
            __builtin_prefetch(start + at);
        team->sources[block - level->first] = start;
    }
    return (struct parts){range.count, end - level->first, team->sources, result};
}

/* `call` is NULL if there is nothing to fold. */
static void post_relay(const struct team *team, const struct level *below, const struct call *call)
{
    struct relay *relay = relay_of(team, team->rank, below->number + 1, team->round);
    if (call != NULL) {
        const struct parts parts =
            parts_of(team, call, below, below->end, (struct range){0, call->count}, relay->payload);
        if (below->number == 0)
            partial_begin(call, below->first, &parts);
        else
            partial_join(call, &parts);
    }
    relay->record = team_slot(team, team->rank)->record;
    relay->record.flags = (uint8_t)team->everyone.any;
    relay->all = (uint8_t)team->everyone.all;
    relay->agree = team->everyone.agree;
    relay->has_partial = call != NULL;
    atomic_store_explicit(&relay->step, (uint32_t)team->step, memory_order_release);
}

enum status relays_meet(struct team *team)
{
    const struct call *call = team->carried;
    struct wait wait = wait_begin_among(team->runtime, team->group);
    const unsigned first_poll = wait.polls;
    int slots_seen = 0;
    wait.deadline = team->deadline;
    team->carried = NULL;
    team->everyone = (struct everyone){.all = UINT8_MAX, .agree = true};
    for (int number = 0; number <= team->relay_levels; number++) {
        const struct level level = level_of(team, number);
        wait.polls = first_poll; /* it spins anew, but the deadline is the round's */
        const enum status status =
            slots_seen < team->size ? await_level(team, &level, &wait, &slots_seen) : STATUS_OK;
        if (status != STATUS_OK)
            return status;
        bool folds = slots_seen < team->size;
        if (!folds)
            add_slots(team, 0, team->size);
        else if (number == 0)
            add_slots(team, level.first, level.end);
        else
            folds = add_relays(team, &level);
        if (!folds || !team->everyone.agree || (team->everyone.any & ~RECORD_IN_PLACE) != 0)
            call = NULL;
        if (number < team->relay_levels)
            post_relay(team, &level, call);
    }
    if (call != NULL)
        team->partials_round = team->round;
    return STATUS_OK;
}

/* At each level, the earlier blocks go in front of the prefix within this rank's own. */
static void finish_prefix(const struct team *team, const struct call *call, struct range wanted)
{
    alignas(CACHE_LINE) char prefix[RELAY_PAYLOAD_BYTES];
    bool has_prefix = false;
    for (int number = 0; number <= team->relay_levels; number++) {
        const struct level level = level_of(team, number);
        const int end =
            number == 0 ? call_sources(call, team->rank, team->size) : team->rank / level.width;
        if (end == level.first)
            continue;
        struct parts parts = parts_of(team, call, &level, end, wanted, prefix);
        if (has_prefix)
            team->sources[parts.sources++] = prefix;
        if (number == 0)
            partial_begin(call, level.first, &parts);
        else
            partial_join(call, &parts);
        has_prefix = true;
    }
    partial_finish(call, &(struct parts){wanted.count, 1, (const void *[]){prefix}, call->receive});
}

void relays_finish_fold(const struct team *team, const struct call *call)
{
    const struct range wanted = call_wanted(call);
    if (wanted.count == 0)
        return;
    if (call_is_prefix(call)) {
        finish_prefix(team, call, wanted);
        return;
    }
    const struct level top = level_of(team, team->relay_levels);
    const struct parts parts = parts_of(team, call, &top, top.end, wanted, call->receive);
    partial_finish(call, &parts);
}
