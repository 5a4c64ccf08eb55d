#include "tests/streams/way.h"

#include "tests/mpi/buffer.h"
#include "tests/mpi/harness.h"
#include "tests/support/gpu.h"

bool run_at_once(int ranks)
{
    start_gpu();
    return test_gpu_is_under_mps() || ranks == 1 || job.ranks <= job.devices;
}

const char *algorithm_for(int ranks, size_t block_bytes, bool mappable)
{
    if (job.algorithm[0] != '\0')
        return job.algorithm;
    const size_t neighbours = ranks > 1 ? (size_t)((job.ranks - 1) / job.devices) : 0;
    if (block_bytes <= 64 * KIB && block_bytes * neighbours <= 128 * KIB && run_at_once(ranks))
        return "push";
    return mappable ? "mapped" : "staged";
}

int enqueue(enum collective collective, const void *send, void *receive, MPI_Count count,
            allfold_type type, allfold_op op, int root, MPI_Comm comm, void *stream)
{
    if (collective == ALLREDUCE)
        return allfold_allreduce_enqueue(send, receive, count, type, op, comm, stream);
    if (collective == REDUCE_SCATTER)
        return allfold_reduce_scatter_enqueue(send, receive, count, type, op, comm, stream);
    if (collective == ALLGATHER)
        return allfold_allgather_enqueue(send, receive, count, type, comm, stream);
    return allfold_bcast_enqueue(receive, count, type, root, comm, stream);
}
