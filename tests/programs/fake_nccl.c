/* A libnccl.so.2 for allfold-bench on the stand-in driver, which sums floats through the host.
 * FAKE_NCCL names a fault: `refuses` to start, has `no-windows`, or `skips` a call on windows. */
#include <cuda.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { SUM = 0, FLOAT32 = 7, SYMMETRIC = 1, INVALID_USAGE = 5, SKIPPED_CALL = 7 };

struct unique_id {
    char bytes[128];
};

const char *ncclGetErrorString(int result);
int ncclGetUniqueId(struct unique_id *id);
int ncclCommInitRank(void **comm, int ranks, struct unique_id id, int rank);
int ncclCommDestroy(void *comm);
int ncclMemAlloc(void **data, size_t bytes);
int ncclMemFree(void *data);
int ncclCommWindowRegister(void *comm, void *data, size_t bytes, void **window, int flags);
int ncclCommWindowDeregister(void *comm, void *window);
int ncclAllReduce(const void *send, void *receive, size_t count, int type, int op, void *comm,
                  CUstream stream);

static const struct unique_id ID = {"from rank 0"};
static char world;
static void *last_window;

static bool has_fault(const char *name)
{
    const char *fault = getenv("FAKE_NCCL");
    return fault && strcmp(fault, name) == 0;
}

static int require(bool condition)
{
    return condition ? 0 : INVALID_USAGE;
}

const char *ncclGetErrorString(int result)
{
    return result == INVALID_USAGE ? "invalid usage" : "unhandled cuda error";
}

int ncclGetUniqueId(struct unique_id *id)
{
    *id = ID;
    return 0;
}

int ncclCommInitRank(void **comm, int ranks, struct unique_id id, int rank)
{
    *comm = &world;
    return require(rank < ranks && strcmp(id.bytes, ID.bytes) == 0 && !has_fault("refuses"));
}

int ncclCommDestroy(void *comm)
{
    return require(comm == &world);
}

int ncclMemAlloc(void **data, size_t bytes)
{
    CUdeviceptr address = 0;
    CUresult result = cuMemAlloc(&address, bytes);
    *data = (void *)address;
    return result != CUDA_SUCCESS;
}

int ncclMemFree(void *data)
{
    return cuMemFree((CUdeviceptr)data) != CUDA_SUCCESS;
}

int ncclCommWindowRegister(void *comm, void *data, size_t bytes, void **window, int flags)
{
    *window = last_window = has_fault("no-windows") ? NULL : data;
    return require(comm == &world && bytes > 0 && flags == SYMMETRIC);
}

int ncclCommWindowDeregister(void *comm, void *window)
{
    return require(comm == &world && window);
}

int ncclAllReduce(const void *send, void *receive, size_t count, int type, int op, void *comm,
                  CUstream stream)
{
    static int window_calls;
    if (receive == last_window && has_fault("skips") && ++window_calls == SKIPPED_CALL)
        return 0;
    size_t bytes = count * sizeof(float);
    float *host = malloc(bytes);
    bool failed =
        !host || cuStreamSynchronize(stream) || cuMemcpyDtoH(host, (CUdeviceptr)send, bytes) ||
        PMPI_Allreduce(MPI_IN_PLACE, host, (int)count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD) ||
        cuMemcpyHtoD((CUdeviceptr)receive, host, bytes) || cuStreamSynchronize(NULL);
    free(host);
    return failed ? 1 : require(comm == &world && type == FLOAT32 && op == SUM);
}
