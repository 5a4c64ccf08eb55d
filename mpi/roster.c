#include "mpi/roster.h"

#include "mpi/lifecycle.h"
#include "mpi/net/rank_hosts.h"
#include "mpi/net/roll_call.h"
#include "src/shm/whereabouts.h"

#include <stdlib.h>

static MPI_Group node_group = MPI_GROUP_NULL;

void rosters_start(MPI_Comm node)
{
    pmpi.Comm_group(node, &node_group);
    rank_hosts_note_node(node_group);
}

bool rosters_stop(void)
{
    if (node_group == MPI_GROUP_NULL)
        return false;
    pmpi.Group_free(&node_group);
    return true;
}

/* Each of the node's ranks in one of the communicator's groups. */
static void translate(MPI_Comm comm, int (*group_of)(MPI_Comm, MPI_Group *), int *ranks)
{
    const int count = lifecycle.runtime.node_size;
    int node_ranks[count];
    for (int i = 0; i < count; i++)
        node_ranks[i] = i;
    MPI_Group group = MPI_GROUP_NULL;
    group_of(comm, &group);
    pmpi.Group_translate_ranks(node_group, count, node_ranks, group, ranks);
    pmpi.Group_free(&group);
}

static uint64_t key_of(int node_rank)
{
    uint64_t key = ((uint64_t)node_rank + 1) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return key ^ key >> 32;
}

static int by_rank(const void *one, const void *other)
{
    return ((const struct neighbour *)one)->rank - ((const struct neighbour *)other)->rank;
}

/* Returns how many members are on this node. Without memory they stay unlisted. */
static int find_neighbours(const struct communicator *communicator, struct roster *roster)
{
    const int node_size = lifecycle.runtime.node_size;
    int local[node_size];
    int remote[node_size];
    translate(communicator->comm, pmpi.Comm_group, local);
    if (communicator->remote_size > 0)
        translate(communicator->comm, pmpi.Comm_remote_group, remote);
    const int ranks = communicator->group.size + communicator->remote_size;
    roster->neighbours =
        calloc(size_min((size_t)ranks, (size_t)node_size), sizeof(struct neighbour));
    int found = 0;
    for (int i = 0; i < node_size; i++) {
        const bool is_remote = communicator->remote_size > 0 && remote[i] != MPI_UNDEFINED;
        if (!is_remote && local[i] == MPI_UNDEFINED)
            continue;
        found++;
        roster->members += key_of(i);
        if (roster->neighbours != NULL && i != lifecycle.runtime.node_rank)
            roster->neighbours[roster->count++] =
                (struct neighbour){is_remote ? remote[i] : local[i], i, is_remote};
    }
    if (roster->neighbours != NULL)
        qsort(roster->neighbours, (size_t)roster->count, sizeof(struct neighbour), by_rank);
    return found;
}

/* MPI forbids comparing a session's group with the job's. */
void roster_make(struct communicator *communicator)
{
    struct roster *roster = &communicator->roster;
    const bool can_see = call_log_is_shared() && communicator->members != MEMBERS_OF_A_SESSION;
    const int seen = can_see ? find_neighbours(communicator, roster) : 0;
    roster->members |= 1;
    roster->calls = can_see ? call_log_counter(roster->members) : NULL;
    roster->is_whole = seen == communicator->group.size + communicator->remote_size;
    /* Another job may have no timeout, or no Allfold. */
    roster->holds_roll_calls = !roster->is_whole && !communicator_spans_jobs(communicator);
}

static void list(const struct roster *roster, const struct logged_call *call,
                 enum standing standing, bool is_remote, struct missing *missing)
{
    missing->are_remote = is_remote;
    for (int i = 0; i < roster->count; i++) {
        const struct neighbour *neighbour = &roster->neighbours[i];
        if (neighbour->is_remote == is_remote &&
            call_log_standing(neighbour->node_rank, call) == standing)
            missing_add(missing, neighbour->rank, rank_hosts_on_node(neighbour->node_rank));
    }
}

/* Numbers of an intercommunicator's two groups do not mix. */
void roster_tell_missing(const struct communicator *communicator, const struct logged_call *call)
{
    const struct roster *roster = &communicator->roster;
    struct missing missing = {0};
    enum standing standing = STANDING_ABSENT;
    for (int turn = 0; turn < 2 * STANDING_INSIDE && missing.ranks == 0; turn++) {
        standing = (enum standing)(turn / 2);
        /* A rank that has come and gone is a poorer guess than one that cannot be seen. */
        if (standing == STANDING_ABSENT || roster->is_whole)
            list(roster, call, standing, turn % 2 != 0, &missing);
    }
    char name[TRANSPORT_NAME_BYTES];
    transport_word_name(call->name, call->ranks, name);
    struct message message;
    message_begin_named(&message, collective_kind_name(call->id.collective), call->id.number, name);
    missing_tell(&missing, communicator->group.rank, &message);
    if (missing.ranks > 0 && standing == STANDING_ELSEWHERE)
        message_add(&message, "; each is elsewhere, but may have made this call");
    if (missing.ranks == 0 && roster->is_whole)
        message_add(&message, "; all ranks are in a call like this one");
    else if (missing.ranks == 0)
        message_add(&message, "; it sees none but those that share its memory");
    message_add(&message, "; aborting, since %s", ROLL_CALL_INSIDE_MPI);
    message_send(&message);
    whereabouts_tell(&missing);
}

void roster_locate_absent(const struct roster *roster, const struct logged_call *call)
{
    struct missing missing = {0};
    list(roster, call, STANDING_ABSENT, false, &missing);
    list(roster, call, STANDING_ABSENT, true, &missing);
    whereabouts_tell(&missing);
}
