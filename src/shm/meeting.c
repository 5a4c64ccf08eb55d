#include "src/shm/meeting.h"

#include "src/shm/arrival.h"
#include "src/shm/mismatch.h"
#include "src/shm/run_ahead.h"

#include <string.h>

enum { ROUNDS_PER_PROGRESS = 8 };

static bool has_posted(const struct team *team, int rank)
{
    return atomic_load_explicit(&team_slot(team, rank)->step, memory_order_acquire) ==
           (uint32_t)team->step;
}

static bool has_not_posted(const struct team *team, int rank)
{
    return !has_posted(team, rank);
}

static inline void post(struct team *team)
{
    struct slot *mine = meeting_next(team);
    team->round++;
    atomic_store_explicit(&mine->step, (uint32_t)++team->step, memory_order_release);
    /* A rank that always comes last never waits, and its own messages must move too. */
    if (team->round % ROUNDS_PER_PROGRESS == 0 && team->size > 1)
        team->runtime->transport->progress();
}

/* It looks at every rank, so that the cache misses overlap. */
static inline bool all_have_posted(const struct team *team)
{
    bool all = true;
    for (int rank = 0; rank < team->size; rank++)
        all &= has_posted(team, rank);
    return all;
}

/* A peer that has been through this round may be further ahead, but it has posted before. */
__attribute__((noinline)) static bool a_peer_holds_no_round(const struct team *team)
{
    for (int rank = 0; rank < team->size; rank++)
        if (run_ahead_has_reached(team, rank, team->step) && !has_posted(team, rank))
            return true;
    return false;
}

static inline enum status await_posts(struct team *team)
{
    if (relays_are_used(team))
        return relays_meet(team);
    struct wait wait = wait_begin_among(team->runtime, team->group);
    wait.deadline = team->deadline;
    while (!all_have_posted(team)) {
        if (run_ahead_looks_closer(&wait) && a_peer_holds_no_round(team))
            return run_ahead_dissent(team, team_slot(team, team->rank)->record);
        if (!wait_continue(&wait))
            return team_give_up(team, has_not_posted);
    }
    return STATUS_OK;
}

static bool comes_last(const struct team *team)
{
    if (relays_are_used(team))
        return relays_await_only_this_rank(team);
    uint64_t round = team->round + 1;
    bool last = true;
    for (int rank = 0; rank < team->size; rank++)
        last &= rank == team->rank ||
                atomic_load_explicit(&team->members[rank].slots[round % 2]->step,
                                     memory_order_relaxed) == (uint32_t)(team->step + 1);
    return last;
}

/* The first round of a timed call. It looks before it posts, so that at most one rank is last. */
__attribute__((noinline)) static enum status arrive(struct team *team)
{
    const bool last = comes_last(team);
    arrival_count(team->size > 1 && team->call_id.collective != COLLECTIVE_REDUCE, last);
    uint64_t since = last ? 0 : arrival_wait_begin();
    post(team);
    enum status status = await_posts(team);
    if (!last)
        arrival_wait_end(since);
    return status;
}

enum status meeting_round(struct team *team)
{
    if (team->unshared != REASON_NONE) {
        team->round++;
        return team->runtime->transport->allgather(team->group, team->outgoing, team->scratch,
                                                   CACHE_LINE);
    }
    if (arrival_is_pending)
        return arrive(team);
    post(team);
    return await_posts(team);
}

enum status meeting_join(struct team *team, const struct call *call, unsigned flags,
                         struct everyone *everyone)
{
    const struct record mine = record_of(call, flags);
    meeting_next(team)->record = mine;
    enum status status = meeting_round(team);
    if (status != STATUS_OK)
        return status;
    if (relays_are_used(team)) {
        *everyone = team->everyone;
        return STATUS_OK;
    }
    *everyone = (struct everyone){.any = flags, .all = flags, .agree = true};
    for (int rank = 0; rank < team->size; rank++) {
        const struct record *record = &team_slot(team, rank)->record;
        everyone->any |= record->flags;
        everyone->all &= record->flags;
        everyone->agree &= records_agree(record, &mine);
    }
    return STATUS_OK;
}

enum status meeting_vote(struct team *team, unsigned flags, unsigned *any)
{
    meeting_next(team)->record.flags = (uint8_t)flags;
    enum status status = meeting_round(team);
    *any = flags;
    if (status == STATUS_OK && relays_are_used(team)) {
        *any |= team->everyone.any;
        return STATUS_OK;
    }
    for (int rank = 0; status == STATUS_OK && rank < team->size; rank++)
        *any |= team_slot(team, rank)->record.flags;
    return status;
}

/* Not inlined into a loop: a task may be in another thread each time. */
__attribute__((noinline)) static enum status next_round(struct team *team)
{
    return meeting_round(team);
}

enum status meeting_allgather(struct team *team, const void *mine, void *all, size_t bytes)
{
    if (fiber_current == NULL)
        return team->runtime->transport->allgather(team->group, mine, all, bytes);
    enum status status = STATUS_OK;
    for (size_t at = 0; status == STATUS_OK && at < bytes; at += SLOT_PAYLOAD_BYTES) {
        const size_t length = size_min(bytes - at, SLOT_PAYLOAD_BYTES);
        memcpy(meeting_next(team)->payload, (const char *)mine + at, length);
        status = next_round(team);
        for (int rank = 0; status == STATUS_OK && rank < team->size; rank++)
            memcpy((char *)all + (size_t)rank * bytes + at, team_slot(team, rank)->payload, length);
    }
    return status;
}

enum status meeting_least(struct team *team, int64_t *values, int count)
{
    if (fiber_current == NULL)
        return team->runtime->transport->least(team->group, values, count);
    memcpy(meeting_next(team)->payload, values, (size_t)count * sizeof(*values));
    enum status status = meeting_round(team);
    for (int rank = 0; status == STATUS_OK && rank < team->size; rank++) {
        const int64_t *theirs = (const int64_t *)team_slot(team, rank)->payload;
        for (int i = 0; i < count; i++)
            values[i] = theirs[i] < values[i] ? theirs[i] : values[i];
    }
    return status;
}

enum status meeting_report_mismatch(struct team *team)
{
    if (team->rank == 0)
        mismatch_tell_of_round(team);
    /* A fatal error handler must not end the job before the message is out. */
    enum status status = meeting_round(team);
    return status == STATUS_OK ? STATUS_MISMATCH : status;
}
