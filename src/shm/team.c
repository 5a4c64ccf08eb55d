#include "src/shm/team.h"

#include "src/shm/whereabouts.h"

#include <stdlib.h>

enum { NO_TEAM = NO_MAILBOX - 1 }; /* in place of a mailbox: the rank is out of memory */

static void team_free(struct team *team)
{
    free(team->scratch);
    free(team->outgoing);
    free(team->destinations);
    free(team->sources);
    free(team);
}

static struct team *team_allocate(struct runtime *runtime, const struct group *group)
{
    int size = group->size;
    struct team *team = calloc(1, sizeof(*team) + (size_t)size * sizeof(struct member));
    if (team == NULL)
        return NULL;
    *team = (struct team){
        .runtime = runtime, .group = group, .rank = group->rank, .size = size, .references = 1};
    team->sources = calloc((size_t)size + 1, sizeof(*team->sources));
    team->destinations = calloc((size_t)size + 1, sizeof(*team->destinations));
    team->outgoing = calloc(1, sizeof(struct slot));
    /* With room behind the last line, so that each can be seen as a whole slot. */
    team->scratch = calloc(1, (size_t)size * TEAM_SCRATCH_PER_RANK + sizeof(struct slot));
    if (team->sources == NULL || team->destinations == NULL || team->outgoing == NULL ||
        team->scratch == NULL) {
        team_free(team);
        return NULL;
    }
    return team;
}

static bool all_have_teams(const struct group *group, const struct team_location *locations)
{
    for (int rank = 0; rank < group->size; rank++)
        if (locations[rank].mailbox == NO_TEAM)
            return false;
    return true;
}

static bool all_have_mailboxes(const struct team *team, const struct team_location *locations)
{
    for (int rank = 0; rank < team->size; rank++)
        if (locations[rank].mailbox < 0 || locations[rank].mailbox >= MAILBOXES_PER_RANK ||
            locations[rank].node_rank < 0 || locations[rank].node_rank >= team->runtime->node_size)
            return false;
    return true;
}

static void attach_mailboxes(struct team *team, const struct team_location *locations)
{
    const struct arena *arena = &team->runtime->arena;
    for (int rank = 0; rank < team->size; rank++) {
        int node_rank = locations[rank].node_rank;
        struct mailbox *mailbox = mailbox_at(arena, node_rank, locations[rank].mailbox);
        team->members[rank] = (struct member){node_rank,
                                              mailbox,
                                              {&mailbox->slots[0], &mailbox->slots[1]},
                                              arena_segment(arena, node_rank) + SEGMENT_STAGING,
                                              NULL,
                                              NULL};
        if (team->size > ORDER_GROUP)
            team->members[rank].relays =
                arena_relays(arena, team->runtime->node_size, node_rank, locations[rank].mailbox);
    }
    team->relay_levels = (int)size_min((size_t)order_levels(team->size) - 1, RELAY_LEVELS);
    mailbox_tie(&team->runtime->mailboxes, locations[team->rank].mailbox, team->members[0].mailbox);
    free(team->outgoing);
    team->outgoing = NULL;
}

static void attach_without_mailboxes(struct team *team)
{
    const struct runtime *runtime = team->runtime;
    team->unshared = plan_unshared(&runtime->inputs.settings, runtime->arena.base != NULL);
    for (int rank = 0; rank < team->size; rank++) {
        struct slot *line = (struct slot *)(team->scratch + (size_t)rank * CACHE_LINE);
        team->members[rank] = (struct member){.slots = {line, line}};
    }
}

/* With blank relays, if so many ranks need them and can be on this node. */
static int take_mailbox(struct runtime *runtime, int members)
{
    const int index =
        mailbox_take(&runtime->mailboxes, &runtime->arena, runtime->node_rank, members);
    if (index == NO_MAILBOX || members <= ORDER_GROUP || members > runtime->node_size)
        return index;
    struct relay *relays =
        arena_relays(&runtime->arena, runtime->node_size, runtime->node_rank, index);
    if (!arena_allocate(&runtime->arena, relays, ARENA_RELAYS_BYTES)) {
        mailbox_put_back(&runtime->mailboxes, index);
        return NO_MAILBOX;
    }
    for (int i = 0; i < 2 * RELAY_LEVELS; i++)
        atomic_store_explicit(&relays[i].step, 0, memory_order_relaxed);
    return index;
}

struct team *team_propose(struct runtime *runtime, const struct group *group,
                          struct team_location *mine)
{
    struct team *made = team_allocate(runtime, group);
    *mine = (struct team_location){runtime->node_rank, made != NULL ? NO_MAILBOX : NO_TEAM};
    if (made != NULL && runtime->arena.base != NULL &&
        runtime->inputs.settings.route != ROUTE_EXCHANGE)
        mine->mailbox = take_mailbox(runtime, group->size);
    return made;
}

enum status team_accept(struct team *proposed, const struct team_location *locations)
{
    if (proposed == NULL)
        return STATUS_NO_MEMORY;
    const int own = locations[proposed->rank].mailbox;
    bool attached = all_have_mailboxes(proposed, locations);
    if (!attached && own != NO_MAILBOX)
        mailbox_put_back(&proposed->runtime->mailboxes, own);
    if (!all_have_teams(proposed->group, locations)) {
        team_free(proposed);
        return STATUS_NO_MEMORY;
    }
    if (attached)
        attach_mailboxes(proposed, locations);
    else
        attach_without_mailboxes(proposed);
    return STATUS_OK;
}

enum status team_create(struct runtime *runtime, const struct group *group,
                        transport_allgather *allgather, struct team **team)
{
    struct team_location mine;
    struct team *made = team_propose(runtime, group, &mine);
    /* Not on the heap, so that a rank without memory can tell its peers. */
    struct team_location locations[group->size];
    enum status status = allgather(group, &mine, locations, sizeof(mine));
    if (made != NULL && status != STATUS_OK) {
        team_free(made);
        return status;
    }
    if ((status = team_accept(made, locations)) == STATUS_OK)
        *team = made;
    return status;
}

bool team_create_unshared(struct runtime *runtime, const struct group *group, struct team **team)
{
    *team = team_allocate(runtime, group);
    if (*team != NULL)
        attach_without_mailboxes(*team);
    return *team != NULL;
}

void team_retain(struct team *team)
{
    atomic_fetch_add_explicit(&team->references, 1, memory_order_relaxed);
}

void team_release(struct team *team)
{
    if (atomic_fetch_sub_explicit(&team->references, 1, memory_order_acq_rel) != 1)
        return;
    /* A communicator that the program never frees can outlive the arena. */
    if (team->unshared == REASON_NONE && team->runtime->arena.base != NULL)
        atomic_fetch_add_explicit(&team->members[0].mailbox->left, 1, memory_order_release);
    team_free(team);
}

void team_begin_message(const struct team *team, struct message *message)
{
    message_begin_call(message, team->runtime->transport, team->group,
                       collective_kind_name(team->call_id.collective), team->call_id.number);
}

static uint32_t poison_of(const struct team *team, int rank)
{
    return atomic_load_explicit(&team->members[rank].mailbox->poisoned, memory_order_relaxed);
}

static enum status poison(struct team *team, struct message *message, const struct missing *missing)
{
    team->poisoned = true;
    /* A late peer may yet complete the round, and then wants its staging area back. */
    atomic_store_explicit(&team_mailbox(team)->finished, team->round, memory_order_release);
    for (int rank = 0; rank < team->size; rank++)
        atomic_fetch_or_explicit(&team->members[rank].mailbox->poisoned,
                                 rank == team->rank ? POISONED_BY_OWNER : POISONED_BY_PEER,
                                 memory_order_relaxed);
    if (team->buffers_offered)
        message_add(message, "; aborting, since a peer may still write to its GPU buffers");
    message_send(message);
    whereabouts_tell(missing);
    if (team->buffers_offered)
        team->runtime->transport->abort();
    return STATUS_TIMEOUT;
}

enum status team_poison(struct team *team, struct message *message)
{
    return poison(team, message, &(struct missing){0});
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
    return team_poison(team, &message);
}

enum status team_give_up(struct team *team, bool (*is_missing)(const struct team *, int rank))
{
    const struct runtime *runtime = team->runtime;
    struct missing missing = {0};
    /* A rank that stopped for a while must not blame those who gave up on it. */
    for (int rank = 0; rank < team->size; rank++)
        if (rank != team->rank && is_missing(team, rank) &&
            !(poison_of(team, rank) & POISONED_BY_OWNER))
            missing_add(&missing, team_name_of(team, rank),
                        runtime->transport->rank_host(team->group, rank));
    if (missing.ranks == 0 && poison_of(team, team->rank) != 0)
        return come_too_late(team);
    struct message message;
    team_begin_message(team, &message);
    missing_tell(&missing, team_name_of(team, team->rank), &message);
    return poison(team, &message, &missing);
}

enum status team_health(struct team *team)
{
    if (team->poisoned)
        return STATUS_TIMEOUT;
    if (team->unshared != REASON_NONE || poison_of(team, team->rank) == 0)
        return STATUS_OK;
    return come_too_late(team);
}
