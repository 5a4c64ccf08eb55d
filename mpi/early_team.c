#include "mpi/early_team.h"

#include "mpi/addresses.h"
#include "mpi/lifecycle.h"
#include "mpi/net/collectives.h"
#include "src/shm/wait.h"

static struct team_location *locations_of(struct communicator *communicator)
{
    return (struct team_location *)(communicator->addresses + communicator->group.size);
}

static bool has_arrived(MPI_Request *request)
{
    int done = 0;
    return pmpi.Test(request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done;
}

/* Those in EARLY_UNDER_WAY, for MPI_Finalize: the program need not free them. */
static LIST_HEAD(, communicator) locating;
static pthread_mutex_t locating_lock = PTHREAD_MUTEX_INITIALIZER;

void early_team_accept(struct communicator *communicator)
{
    pthread_mutex_lock(&locating_lock);
    LIST_REMOVE(communicator, among_locating);
    pthread_mutex_unlock(&locating_lock);
    communicator->early = EARLY_OVER;
    if (team_accept(communicator->early_team, locations_of(communicator)) != STATUS_OK)
        communicator->early_team = NULL;
}

bool early_team_is_gathering(struct communicator *communicator)
{
    return (communicator->contact == ADDRESSES_UNDER_WAY &&
            !has_arrived(&communicator->gathering)) ||
           (communicator->early == EARLY_UNDER_WAY && !has_arrived(&communicator->locating));
}

/* False if they are still under way after that time, or at the deadline. */
static bool await_gathers(struct communicator *communicator, uint64_t patience_ns)
{
    for (struct wait wait = wait_begin(&lifecycle.runtime); early_team_is_gathering(communicator);)
        if (!wait_continue(&wait) || wait.stopwatch.elapsed > patience_ns)
            return false;
    return true;
}

/* The gathers of a first nonblocking call should not outlive their communicator. Open MPI would
 * use it after its end; MPICH would put off the program's attribute callbacks, and a disconnect
 * for ever. MPI lets a free wait for all ranks, but few do, so it is brief where it can be. */
bool early_team_end_gathers(struct communicator *communicator, bool disconnects)
{
    enum { PATIENCE_NS = 500000000 };
    const bool is_locating = communicator->early == EARLY_UNDER_WAY;
#ifdef ABI_OPEN_MPI
    const bool insists = disconnects || is_locating;
#else
    const bool insists = disconnects;
#endif
    return !(insists || is_locating) ||
           await_gathers(communicator, insists ? UINT64_MAX : PATIENCE_NS);
}

static void promote(struct communicator *communicator)
{
    communicator->team = communicator->early_team;
    communicator->early_team = NULL;
    communicator->team->call_id = communicator->call_id;
    communicator->group.call_id = &communicator->team->call_id;
}

static enum status propose(struct communicator *communicator)
{
    struct team_location *locations = locations_of(communicator);
    if (communicator->contact == ADDRESSES_UNKNOWN && addresses_send(communicator) != STATUS_OK)
        return STATUS_MPI_FAILED;
    communicator->early_team = team_propose(&lifecycle.runtime, &communicator->group,
                                            &locations[communicator->group.rank]);
    if (pmpi.Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, locations, sizeof(*locations), MPI_BYTE,
                        communicator->comm, &communicator->locating) != MPI_SUCCESS) {
        communicator->early_team = NULL; /* its mailbox may be known to some */
        return STATUS_MPI_FAILED;
    }
    communicator->early = EARLY_UNDER_WAY;
    pthread_mutex_lock(&locating_lock);
    LIST_INSERT_HEAD(&locating, communicator, among_locating);
    pthread_mutex_unlock(&locating_lock);
    return STATUS_OK;
}

enum status early_team_approach(struct communicator *communicator)
{
    const uint64_t call = ++communicator->early_calls;
    const bool is_new = communicator->early == EARLY_UNDER_WAY;
    if (communicator->early == EARLY_NONE)
        return propose(communicator);
    if (early_team_is_gathering(communicator))
        return STATUS_OK;
    if (communicator->contact == ADDRESSES_UNDER_WAY)
        addresses_settle(communicator, true);
    if (is_new)
        early_team_accept(communicator);
    const struct team *team = communicator->early_team;
    if (team != NULL && (team->unshared != REASON_NONE ||
                         mailbox_switch(team->members[0].mailbox, team->size, call, is_new)))
        promote(communicator);
    return STATUS_OK;
}

enum status early_team_finish(struct communicator *communicator)
{
    if (communicator->early == EARLY_UNDER_WAY) {
        const enum status status =
            group_await(&communicator->group, MPI_SUCCESS, &communicator->locating);
        if (status != STATUS_OK)
            return status;
        early_team_accept(communicator);
    }
    if (communicator->early_team != NULL)
        promote(communicator);
    return STATUS_OK;
}

void early_team_release(struct communicator *communicator)
{
    /* Peers may have accepted theirs, whose mailboxes are free only once all have left. */
    if (communicator->early == EARLY_UNDER_WAY)
        early_team_accept(communicator);
    if (communicator->early_team != NULL)
        team_release(communicator->early_team);
}

struct communicator *early_team_any_under_way(void)
{
    return LIST_FIRST(&locating);
}
