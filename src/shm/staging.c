#include "src/shm/staging.h"

#include "src/shm/meeting.h"
#include "src/shm/wait.h"

static bool is_still_read(const struct staging *staging, int rank)
{
    const struct mailbox *mailbox = staging->user->members[rank].mailbox;
    return atomic_load_explicit(&mailbox->finished, memory_order_acquire) < staging->last_round;
}

/* The last user's peers are past their last round, and need nothing more from this rank. If one
 * has stopped, this rank does without the area well before the new call's peers would blame it. */
static bool await_readers(struct staging *staging)
{
    const struct team *user = staging->user;
    struct wait wait = wait_begin(user->runtime);
    wait.deadline = DEADLINE_EARLY;
    for (size_t i = 0; i < staging->readers.count; i++)
        while (is_still_read(staging, (int)(staging->readers.first + i))) {
            if (staging->overdue)
                return false;
            staging->overdue = !wait_continue(&wait);
        }
    return true;
}

static bool hand_over(struct staging *staging, struct team *team)
{
    if (staging->user == team && staging->by_rounds)
        return true;
    if (staging->user != NULL && !await_readers(staging))
        return false;
    team_retain(team);
    staging_forget(staging);
    staging->user = team;
    staging->readers.count = 0;
    staging->by_rounds = true;
    return true;
}

static bool grow(struct staging *staging, const struct team *team, size_t bytes)
{
    if (bytes <= staging->allocated)
        return true;
    if (bytes > STAGING_HALF_BYTES)
        return false;
    size_t wanted = size_min(size_max(size_round_up(bytes, 4 * KIB), 2 * staging->allocated),
                             STAGING_HALF_BYTES);
    const char *area = team_staging(team, team->rank);
    if (!arena_allocate(&team->runtime->arena, area, wanted) ||
        !arena_allocate(&team->runtime->arena, area + STAGING_HALF_BYTES, wanted))
        return false;
    staging->allocated = wanted;
    return true;
}

static struct staging *area_of(const struct team *team)
{
    return &team->runtime->staging[team->area];
}

static bool try_lock(struct staging *staging)
{
    return !atomic_exchange_explicit(&staging->taken, true, memory_order_acquire);
}

static bool make_ready(struct team *team, size_t bytes)
{
    if (hand_over(area_of(team), team) && grow(area_of(team), team, bytes))
        return true;
    staging_put_back(team);
    return false;
}

bool staging_take(struct team *team, size_t bytes)
{
    team->area = fiber_current != NULL ? STAGING_TASKS : STAGING_BLOCKING;
    return try_lock(area_of(team)) && make_ready(team, bytes);
}

/* A call that has timed out keeps the area for good. */
static bool await_lock(const struct team *team)
{
    struct wait wait = wait_begin(team->runtime);
    wait.deadline = DEADLINE_EARLY;
    while (!try_lock(area_of(team)))
        if (!wait_continue(&wait))
            return false;
    return true;
}

/* One rank after the other, in the node's order, so that no two teams wait for each other. */
enum status staging_take_in_turn(struct team *team, size_t bytes, bool *taken)
{
    int own_turn = 0;
    for (int rank = 0; rank < team->size; rank++)
        own_turn += team->members[rank].node_rank < team->runtime->node_rank;
    team->area = STAGING_IN_TURN;
    *taken = false;
    enum status status = STATUS_OK;
    for (int turn = 0; status == STATUS_OK && turn < team->size; turn++) {
        if (turn > 0)
            status = meeting_round(team);
        if (status == STATUS_OK && turn == own_turn)
            *taken = await_lock(team) && make_ready(team, bytes);
    }
    return status;
}

void staging_put_back(struct team *team)
{
    /* After a timeout a late peer may read it at any time, so it stays taken. */
    if (!team->poisoned)
        atomic_store_explicit(&area_of(team)->taken, false, memory_order_release);
}

static void finish(struct team *team, struct range readers, bool by_rounds)
{
    struct staging *staging = area_of(team);
    atomic_store_explicit(&team_mailbox(team)->finished, team->round, memory_order_release);
    staging->last_round = team->round;
    staging->readers = readers;
    staging->by_rounds = by_rounds;
    staging->overdue = false;
    staging_put_back(team);
}

void staging_finish(struct team *team, bool by_rounds)
{
    finish(team, (struct range){0, (size_t)team->size}, by_rounds);
}

void staging_finish_among(struct team *team, struct range readers)
{
    finish(team, readers, true);
}

void staging_forget(struct staging *staging)
{
    if (staging->user != NULL)
        team_release(staging->user);
    staging->user = NULL;
}
