#include "src/shm/meeting.h"

#include "src/base/missing.h"
#include "src/report/call_timer.h"
#include "src/shm/run_ahead.h"

enum { ROUNDS_PER_PROGRESS = 8 };

static bool has_posted(const struct team *team, int rank)
{
    return atomic_load_explicit(&meeting_slot(team, rank)->step, memory_order_acquire) ==
           (uint32_t)team->step;
}

static bool has_not_posted(const struct team *team, int rank)
{
    return !has_posted(team, rank);
}

static uint32_t poison_of(const struct team *team, int rank)
{
    return atomic_load_explicit(&team->members[rank].board->poisoned, memory_order_relaxed);
}

static enum status poison(struct team *team, struct message *message)
{
    team->poisoned = true;
    /* A late peer may yet complete the round, and then wants its staging area back. */
    atomic_store_explicit(&team_board(team)->finished, team->round, memory_order_release);
    for (int rank = 0; rank < team->size; rank++)
        atomic_fetch_or_explicit(&team->members[rank].board->poisoned,
                                 rank == team->rank ? POISONED_BY_OWNER : POISONED_BY_PEER,
                                 memory_order_relaxed);
    if (team->buffers_offered)
        message_add(message, "; aborting, since a peer may still write to its GPU buffers");
    message_send(message);
    if (team->buffers_offered)
        team->runtime->transport->abort();
    return STATUS_TIMEOUT;
}

static enum status come_too_late(struct team *team)
{
    struct message message;
    team_begin_message(team, &message);
    int name = team_name_of(team, team->rank);
    if (team->ahead.first_left != 0) /* it was in time for the MPI_Reduce that has failed */
        message_add(&message, "rank %d cannot go on: a peer has timed out (ALLFOLD_TIMEOUT)", name);
    else
        message_add(&message, "rank %d comes too late: a peer has timed out (ALLFOLD_TIMEOUT)",
                    name);
    return poison(team, &message);
}

enum status meeting_give_up(struct team *team, bool (*is_missing)(const struct team *, int rank))
{
    const struct runtime *runtime = team->runtime;
    struct missing missing = {0};
    /* A rank that stopped for a while must not blame those who gave up on it. */
    for (int rank = 0; rank < team->size; rank++)
        if (rank != team->rank && is_missing(team, rank) &&
            !(poison_of(team, rank) & POISONED_BY_OWNER))
            missing_add(&missing, team_name_of(team, rank),
                        runtime->transport->resident(team->group, rank));
    if (missing.ranks == 0 && poison_of(team, team->rank) != 0)
        return come_too_late(team);
    struct message message;
    team_begin_message(team, &message);
    missing_tell(&missing, team_name_of(team, team->rank), runtime->basis.settings.timeout,
                 &message);
    return poison(team, &message);
}

enum status meeting_health(struct team *team)
{
    if (team->poisoned)
        return STATUS_TIMEOUT;
    if (team->unshared != PATH_NONE || poison_of(team, team->rank) == 0)
        return STATUS_OK;
    return come_too_late(team);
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

/* A peer that waits for another node knows better who is missing. It may have begun a timeout later
 * than this rank, and then holds a roll call. */
__attribute__((noinline)) static enum status outwait_lanes(struct team *team)
{
    uint64_t limit = team->runtime->basis.settings.timeout + TRANSPORT_ROLL_CALL_NS;
    for (struct wait wait = wait_begin_among(team->runtime, team->group); !all_have_posted(team);)
        if (!wait_continue(&wait) && wait.stopwatch.elapsed > limit)
            return meeting_give_up(team, has_not_posted);
    return STATUS_OK;
}

/* A peer that has been through this round may be further ahead, but it has posted before. */
__attribute__((noinline)) static bool a_peer_holds_no_round(const struct team *team)
{
    for (int rank = 0; rank < team->size; rank++)
        if (run_ahead_has_reached(team, rank) && !has_posted(team, rank))
            return true;
    return false;
}

static inline enum status await_posts(struct team *team)
{
    for (struct wait wait = wait_begin_among(team->runtime, team->group); !all_have_posted(team);) {
        if (run_ahead_looks_closer(&wait) && a_peer_holds_no_round(team))
            return run_ahead_dissent(team, meeting_slot(team, team->rank)->record);
        if (!wait_continue(&wait))
            return team->patient ? outwait_lanes(team) : meeting_give_up(team, has_not_posted);
    }
    return STATUS_OK;
}

__attribute__((noinline)) static enum status await_late_ranks(struct team *team, uint64_t since)
{
    enum status status = await_posts(team);
    watch_wait_end(since);
    return status;
}

/* The first round of a watched call. It looks before it posts, so that at most one rank is last. */
__attribute__((noinline)) static enum status arrive(struct team *team)
{
    uint64_t round = team->round + 1;
    bool last = true;
    for (int rank = 0; rank < team->size; rank++)
        last &= rank == team->rank ||
                atomic_load_explicit(&team->members[rank].slots[round % 2]->step,
                                     memory_order_relaxed) == (uint32_t)(team->step + 1);
    watch_arrive(team->size > 1 && team->title.delivery != DELIVER_TO_ROOT, last);
    uint64_t since = last ? 0 : watch_wait_begin();
    post(team);
    return last ? await_posts(team) : await_late_ranks(team, since);
}

enum status meeting_round(struct team *team)
{
    if (team->unshared != PATH_NONE) {
        team->round++;
        return team->runtime->transport->allgather(team->group, team->outgoing, team->scratch,
                                                   CACHE_LINE);
    }
    if (watch_is_arriving())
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
    *everyone = (struct everyone){.any = flags, .all = flags, .agree = true};
    for (int rank = 0; rank < team->size; rank++) {
        const struct record *record = &meeting_slot(team, rank)->record;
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
    for (int rank = 0; status == STATUS_OK && rank < team->size; rank++)
        *any |= meeting_slot(team, rank)->record.flags;
    return status;
}
