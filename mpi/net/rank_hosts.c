#include "mpi/net/rank_hosts.h"

#include "mpi/pmpi.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct resident *residents;
static int job_size;

/* A PID means nothing on another host or in another PID namespace. There it leads to no process
 * with the same start, or to this one: ranks that start together get the same PID in theirs. */
static void keep_visible_processes(const struct resident *self)
{
    for (int rank = 0; rank < job_size; rank++) {
        struct resident *resident = &residents[rank];
        resident->host[sizeof(resident->host) - 1] = '\0';
        if (strcmp(resident->host, self->host) != 0 || resident->process.pid == self->process.pid ||
            process_fate(&resident->process) == FATE_DEAD)
            resident->process.pid = 0;
    }
}

int residents_gather(MPI_Comm job)
{
    struct resident self = {.process = process_self()};
    (void)gethostname(self.host, sizeof(self.host) - 1);
    pmpi.Comm_size(job, &job_size);
    residents = calloc((size_t)job_size, sizeof(self));
    if (residents == NULL)
        return MPI_ERR_NO_MEM;
    int error =
        pmpi.Allgather(&self, sizeof(self), MPI_BYTE, residents, sizeof(self), MPI_BYTE, job);
    if (error == MPI_SUCCESS)
        keep_visible_processes(&self);
    return error;
}

void residents_forget(void)
{
    free(residents);
    residents = NULL;
}

int residents_job_rank(MPI_Comm comm, int rank)
{
    if (comm == MPI_COMM_WORLD)
        return rank;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Group job = MPI_GROUP_NULL;
    int job_rank = MPI_UNDEFINED;
    pmpi.Comm_group(comm, &group);
    pmpi.Comm_group(MPI_COMM_WORLD, &job);
    pmpi.Group_translate_ranks(group, 1, &rank, job, &job_rank);
    pmpi.Group_free(&job);
    pmpi.Group_free(&group);
    return job_rank;
}

const struct resident *residents_find(int job_rank)
{
    return residents != NULL && job_rank >= 0 && job_rank < job_size ? &residents[job_rank] : NULL;
}
