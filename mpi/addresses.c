#include "mpi/addresses.h"

#include "src/base/tags.h"

static int node_name; /* its first rank in MPI_COMM_WORLD */

void addresses_start(MPI_Group node)
{
    MPI_Group job = MPI_GROUP_NULL;
    pmpi.Comm_group(MPI_COMM_WORLD, &job);
    pmpi.Group_translate_ranks(node, 1, &(int){0}, job, &node_name);
    pmpi.Group_free(&job);
}

struct address addresses_take_own(struct communicator *communicator)
{
    struct address mine = {.rank = communicator->group.rank, .node = node_name};
    pmpi.Comm_rank(MPI_COMM_WORLD, &mine.job_rank);
    if (communicator->group.size > 1) /* else no message travels */
        mine.tag = communicator->tag = tag_take();
    return mine;
}

void addresses_settle(struct communicator *communicator, bool reaches_all)
{
    for (int rank = 0; reaches_all && rank < communicator->group.size; rank++)
        reaches_all = communicator->addresses[rank].tag != NO_TAG;
    communicator->group.members = reaches_all ? communicator->addresses : NULL;
    communicator->contact = ADDRESSES_SETTLED;
}

enum status addresses_send(struct communicator *communicator)
{
    communicator->addresses[communicator->group.rank] = addresses_take_own(communicator);
    if (pmpi.Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, communicator->addresses, sizeof(struct address),
                        MPI_BYTE, communicator->comm, &communicator->gathering) != MPI_SUCCESS)
        return STATUS_MPI_FAILED;
    communicator->contact = ADDRESSES_UNDER_WAY;
    return STATUS_OK;
}
