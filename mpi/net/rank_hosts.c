#include "mpi/net/rank_hosts.h"

#include "mpi/pmpi.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct rank_host *rank_hosts;
static int job_size;

/* A PID means nothing on another host or in another PID namespace. There it leads to no process
 * with the same start, or to this one: ranks that start together get the same PID in theirs. */
static void keep_visible_processes(const struct rank_host *self)
{
    for (int rank = 0; rank < job_size; rank++) {
        struct rank_host *rank_host = &rank_hosts[rank];
        rank_host->host[sizeof(rank_host->host) - 1] = '\0';
        if (strcmp(rank_host->host, self->host) != 0 ||
            rank_host->process.pid == self->process.pid ||
            process_fate(&rank_host->process) == FATE_DEAD)
            rank_host->process.pid = 0;
    }
}

int rank_hosts_gather(MPI_Comm job)
{
    struct rank_host self = {.node_rank = -1, .process = process_self()};
    (void)gethostname(self.host, sizeof(self.host) - 1);
    pmpi.Comm_rank(job, &self.job_rank);
    pmpi.Comm_size(job, &job_size);
    rank_hosts = calloc((size_t)job_size, sizeof(self));
    if (rank_hosts == NULL)
        return MPI_ERR_NO_MEM;
    int error =
        pmpi.Allgather(&self, sizeof(self), MPI_BYTE, rank_hosts, sizeof(self), MPI_BYTE, job);
    if (error == MPI_SUCCESS)
        keep_visible_processes(&self);
    return error;
}

void rank_hosts_forget(void)
{
    free(rank_hosts);
    rank_hosts = NULL;
}

int rank_hosts_job_rank(MPI_Comm comm, int rank)
{
    if (comm == MPI_COMM_WORLD)
        return rank;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Group job = MPI_GROUP_NULL;
    int job_rank = MPI_UNDEFINED;
    int size = 0;
    pmpi.Comm_size(comm, &size);
    (rank < size ? pmpi.Comm_group : pmpi.Comm_remote_group)(comm, &group);
    rank -= rank < size ? 0 : size;
    pmpi.Comm_group(MPI_COMM_WORLD, &job);
    pmpi.Group_translate_ranks(group, 1, &rank, job, &job_rank);
    pmpi.Group_free(&job);
    pmpi.Group_free(&group);
    return job_rank;
}

void rank_hosts_note_node(MPI_Group node)
{
    MPI_Group job = MPI_GROUP_NULL;
    int size = 0;
    pmpi.Comm_group(MPI_COMM_WORLD, &job);
    pmpi.Group_size(node, &size);
    for (int node_rank = 0; rank_hosts != NULL && node_rank < size; node_rank++) {
        int job_rank = 0;
        pmpi.Group_translate_ranks(node, 1, &node_rank, job, &job_rank);
        rank_hosts[job_rank].node_rank = (int16_t)node_rank;
    }
    pmpi.Group_free(&job);
}

const struct rank_host *rank_hosts_on_node(int node_rank)
{
    for (int rank = 0; rank_hosts != NULL && rank < job_size; rank++)
        if (rank_hosts[rank].node_rank == node_rank)
            return &rank_hosts[rank];
    return NULL;
}

const struct rank_host *rank_hosts_find(int job_rank)
{
    return rank_hosts != NULL && job_rank >= 0 && job_rank < job_size ? &rank_hosts[job_rank]
                                                                      : NULL;
}
