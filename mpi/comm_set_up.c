#include "mpi/comm_set_up.h"

#include "mpi/addresses.h"
#include "mpi/early_team.h"
#include "mpi/lifecycle.h"
#include "mpi/net/collectives.h"

#include <string.h>

static MPI_Group node_group = MPI_GROUP_NULL;

enum status communicator_set_up_start(MPI_Comm node)
{
    if (pmpi.Comm_group(node, &node_group) != MPI_SUCCESS)
        return STATUS_MPI_FAILED;
    addresses_start(node_group);
    return STATUS_OK;
}

void communicator_set_up_stop(void)
{
    pmpi.Group_free(&node_group);
}

/* Open MPI searches a group for each member, but sees at once that a duplicate's is the job's. */
static bool lies_in_this_job(MPI_Comm comm, int (*group_of)(MPI_Comm, MPI_Group *))
{
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Group job = MPI_GROUP_NULL;
    MPI_Group others = MPI_GROUP_EMPTY;
    int likeness = MPI_UNEQUAL;
    int outsiders = 0;
    group_of(comm, &group);
    pmpi.Comm_group(MPI_COMM_WORLD, &job);
    pmpi.Group_compare(group, job, &likeness);
    if (likeness == MPI_UNEQUAL)
        pmpi.Group_difference(group, job, &others);
    pmpi.Group_size(others, &outsiders);
    if (others != MPI_GROUP_EMPTY)
        pmpi.Group_free(&others);
    pmpi.Group_free(&job);
    pmpi.Group_free(&group);
    return outsiders == 0;
}

bool communicator_spans_jobs(struct communicator *communicator)
{
    MPI_Comm comm = communicator->comm;
    if (communicator->members == MEMBERS_UNKNOWN)
        communicator->members = lies_in_this_job(comm, pmpi.Comm_group) &&
                                        (communicator->remote_size == 0 ||
                                         lies_in_this_job(comm, pmpi.Comm_remote_group))
                                    ? MEMBERS_OF_THIS_JOB
                                    : MEMBERS_OF_SEVERAL_JOBS;
    return communicator->members != MEMBERS_OF_THIS_JOB;
}

/* Needs no messages, and has the same answer on all ranks. */
static bool lies_on_this_node(MPI_Comm comm, int size)
{
    if (size > lifecycle.runtime.node_size)
        return false;
    MPI_Group group = MPI_GROUP_NULL;
    pmpi.Comm_group(comm, &group);
    int node_rank = 0;
    for (int rank = 0; rank < size && node_rank != MPI_UNDEFINED; rank++)
        pmpi.Group_translate_ranks(group, 1, &rank, node_group, &node_rank);
    pmpi.Group_free(&group);
    return node_rank != MPI_UNDEFINED;
}

bool communicator_can_have_addresses(struct communicator *communicator)
{
    return communicator->remote_size == 0 && !communicator_spans_jobs(communicator);
}

/* MPI has no name for a communicator on which its ranks agree, so nothing on own_comm could tell
 * two with the same members apart. That takes this one allgather on the program's. */
enum status communicator_connect(struct communicator *communicator)
{
    struct group *group = &communicator->group;
    if (communicator->contact == ADDRESSES_SETTLED)
        return STATUS_OK;
    enum status status = STATUS_OK;
    bool reaches_all = communicator_can_have_addresses(communicator);
    if (communicator->contact == ADDRESSES_UNDER_WAY) {
        status = group_await(group, MPI_SUCCESS, &communicator->gathering);
    } else if (reaches_all) {
        const struct address mine = addresses_take_own(communicator);
        status = group_allgather(group, &mine, communicator->addresses, sizeof(mine));
    } else if (deadline_timeout() != 0 && communicator_spans_jobs(communicator)) {
        group->untimed = true; /* another job may have no timeout */
    }
    if (status == STATUS_OK)
        addresses_settle(communicator, reaches_all);
    return status;
}

/* The allgather of a team's set-up, which takes the addresses along and so saves one. */
static enum status connect_and_gather(const struct group *group, const void *mine, void *all,
                                      size_t bytes)
{
    struct communicator *communicator = group->communicator;
    const size_t stride = sizeof(struct address) + bytes;
    const struct address address = addresses_take_own(communicator);
    char own[stride];
    char gathered[group->size][stride];
    memcpy(own, &address, sizeof(address));
    memcpy(own + sizeof(address), mine, bytes);
    enum status status = group_allgather(group, own, gathered, stride);
    if (status != STATUS_OK)
        return status;
    for (int rank = 0; rank < group->size; rank++) {
        memcpy(&communicator->addresses[rank], gathered[rank], sizeof(address));
        memcpy((char *)all + (size_t)rank * bytes, gathered[rank] + sizeof(address), bytes);
    }
    addresses_settle(communicator, true);
    return STATUS_OK;
}

static enum reason refusal_of(struct communicator *communicator)
{
    if (communicator->remote_size > 0)
        return REASON_INTERCOMMUNICATOR;
    if (communicator->members == MEMBERS_OF_A_SESSION)
        return REASON_SESSION;
    communicator->is_on_this_node = lies_on_this_node(communicator->comm, communicator->group.size);
    if (communicator->is_on_this_node)
        communicator->members = MEMBERS_OF_THIS_JOB;
    else if (!lifecycle.settings.across_nodes)
        return REASON_SEVERAL_NODES;
    return communicator_spans_jobs(communicator) ? REASON_SEVERAL_JOBS : REASON_NONE;
}

static void locate(struct communicator *communicator)
{
    if (communicator->refusal != REASON_NONE || communicator->is_on_this_node ||
        communicator->spans_nodes)
        return;
    communicator->refusal = refusal_of(communicator);
    communicator->spans_nodes =
        communicator->refusal == REASON_NONE && !communicator->is_on_this_node;
}

enum status communicator_set_up(struct communicator *communicator, struct call_id call_id)
{
    communicator_drain(communicator);
    *communicator->group.call_id = call_id;
    if (communicator->team != NULL || communicator->multinode != NULL ||
        communicator->refusal != REASON_NONE)
        return STATUS_OK;
    locate(communicator);
    if (communicator->refusal != REASON_NONE)
        return STATUS_OK;
    const bool on_this_node = communicator->is_on_this_node;
    const bool at_once = on_this_node && communicator->contact == ADDRESSES_UNKNOWN;
    enum status status = at_once ? STATUS_OK : communicator_connect(communicator);
    if (status == STATUS_OK)
        status = early_team_finish(communicator);
    if (status != STATUS_OK || communicator->team != NULL)
        return status;
    if (!on_this_node)
        return multinode_create(&lifecycle.runtime, &communicator->group, &communicator->multinode);
    status = team_create(&lifecycle.runtime, &communicator->group,
                         at_once ? connect_and_gather : group_allgather, &communicator->team);
    if (status == STATUS_OK)
        communicator->group.call_id = &communicator->team->call_id;
    return status;
}

/* The checks compare the ranks' calls, which takes the set-up. */
static enum reason refusal_before_set_up(struct communicator *communicator, const struct call *call)
{
    locate(communicator);
    if (!communicator->spans_nodes || lifecycle.check != FOLD_CHECK_OFF)
        return communicator->refusal;
    if (call->enqueued != NULL)
        return REASON_NONE;
    const struct communicator *world = lifecycle.runtime.job->communicator;
    const struct nodes_layout *job =
        world->multinode != NULL ? &world->multinode->placement.layout : NULL;
    const int size = job != NULL && layout_ranks_are_alone(job) ? communicator->group.size : 0;
    return plan_nodes_refusal(&lifecycle.runtime.inputs,
                              &(struct nodes_layout){.ranks = size, .nodes = size}, call);
}

enum status communicator_set_up_for(struct communicator *communicator, struct call_id call_id,
                                    const struct call *call)
{
    *communicator->group.call_id = call_id;
    communicator->passed_on = refusal_before_set_up(communicator, call);
    return communicator->passed_on != REASON_NONE || communicator->multinode != NULL
               ? STATUS_OK
               : communicator_set_up(communicator, call_id);
}

enum reason communicator_refuses_team(struct communicator *communicator, enum reason across_nodes)
{
    locate(communicator);
    return communicator->spans_nodes ? across_nodes : communicator->refusal;
}

enum reason communicator_refuses_requests(struct communicator *communicator)
{
    if (communicator->group.name != NULL)
        return lifecycle.request_refusal;
    const enum reason refusal =
        communicator_refuses_team(communicator, REASON_REQUEST_ACROSS_NODES);
    if (refusal != REASON_NONE)
        return refusal;
    lifecycle.runtime.transport->group_name(&communicator->group, communicator->name);
    communicator->group.name = communicator->name;
    return lifecycle.request_refusal;
}

enum status communicator_admit(struct communicator *communicator, enum reason *refusal)
{
    enum status status = STATUS_OK;
    if (communicator->team == NULL)
        status = communicator->group.size > 1
                     ? early_team_approach(communicator)
                     : communicator_set_up(communicator, communicator->call_id);
    *refusal = communicator->team != NULL ? communicator->team->unshared : REASON_FIRST_CALLS;
    if (status != STATUS_OK || *refusal != REASON_NONE || communicator->queue != NULL)
        return status;
    communicator->queue = task_queue_create();
    return communicator->queue != NULL ? STATUS_OK : STATUS_NO_MEMORY;
}
