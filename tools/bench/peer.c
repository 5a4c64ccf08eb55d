#include "tools/bench/peer.h"

#include "mpi/net/mpi_gpus.h"
#include "tools/bench/job.h"

#include <dlfcn.h>

static int is_cuda_aware;

static void *find_symbol(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

void peer_start(void)
{
    is_cuda_aware = mpi_says_cuda_aware(find_symbol);
    PMPI_Allreduce(MPI_IN_PLACE, &is_cuda_aware, 1, MPI_INT, MPI_LAND, job.comm);
}

bool peer_is_cuda_aware(void)
{
    return is_cuda_aware;
}

bool peer_is_staged(const struct options *options, enum mode mode, const struct arguments *call)
{
    if (mode_is_loop(mode) || collective_is_api(call->collective) || call->collective == BARRIER)
        return false;
    if (options->peer != PEER_AUTO)
        return options->peer == PEER_STAGED;
    return options->gpu && (mode_has_requests(mode) || !is_cuda_aware ||
                            !collective_takes_gpu_buffers(call->collective, call->in_place));
}
