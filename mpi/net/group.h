/* The runtime's groups, over MPI. A group's `communicator` points to an MPI_Comm. */
#ifndef ALLFOLD_MPI_NET_GROUP_H
#define ALLFOLD_MPI_NET_GROUP_H

#include "mpi/net/rank_hosts.h"

/* All ranks of a communicator, whose handle must stay where it is. */
static inline struct group group_of_comm(MPI_Comm *comm)
{
    struct group group = {.communicator = (void *)comm};
    pmpi.Comm_rank(*comm, &group.rank);
    pmpi.Comm_size(*comm, &group.size);
    return group;
}

static inline MPI_Comm group_comm(const struct group *group)
{
    return *(const MPI_Comm *)group->communicator;
}

/* In MPI_COMM_WORLD; MPI_UNDEFINED for a rank of another job. */
static inline int group_job_rank(const struct group *group, int rank)
{
    return group->members != NULL ? group->members[rank].job_rank
                                  : rank_hosts_job_rank(group_comm(group), rank);
}

#endif
