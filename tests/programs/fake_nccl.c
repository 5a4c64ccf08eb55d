/* A libnccl.so.2 on the stand-in driver. A call copies to the host, meets the other ranks in a host
 * function, and copies back, so it can be captured. It folds from the last rank to the first.
 *
 * FAKE_NCCL names a fault: it `refuses` to start, which leaves its peers waiting as NCCL does; has
 * `no-windows`; `skips` a call on windows; `stalls` in every call; or reports a `lost` peer. */
#include "tests/support/reference.h"

#include <cuda.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CUDA_FAILED = 1, SYSTEM_ERROR, INVALID_USAGE = 5, REMOTE_ERROR };
enum { SYMMETRIC = 1, SKIPPED_CALL = 7, MOST_RANKS = 16, BOX_BYTES = 1 << 20 };
enum kind { ALLREDUCE, REDUCE_SCATTER, ALLGATHER, BROADCAST };

/* Both halves count, as NCCL's do. */
struct unique_id {
    char path[120];
    char check[8];
};

struct shared {
    atomic_long arrivals;
    char boxes[MOST_RANKS][BOX_BYTES];
};

struct comm {
    struct shared *shared;
    int rank, ranks;
    long barriers;
    char *pinned; /* for one call at a time; smaller ones before it are never freed */
    size_t room;
};

struct call {
    struct comm *comm;
    enum kind kind;
    enum fold_type type;
    enum fold_op op;
    int root;
    size_t count, supplied; /* elements of a block, and bytes from each rank */
    char *inputs, *result;
};

const char *ncclGetErrorString(int result);
int ncclGetUniqueId(struct unique_id *id);
int ncclCommInitRank(struct comm **comm, int ranks, struct unique_id id, int rank);
int ncclCommGetAsyncError(struct comm *comm, int *result);
int ncclCommDestroy(struct comm *comm);
int ncclCommAbort(struct comm *comm);
int ncclMemAlloc(void **data, size_t bytes);
int ncclMemFree(void *data);
int ncclCommWindowRegister(struct comm *comm, void *data, size_t bytes, void **window, int flags);
int ncclCommWindowDeregister(struct comm *comm, void *window);
int ncclAllReduce(const void *send, void *receive, size_t count, int type, int op,
                  struct comm *comm, CUstream stream);
int ncclReduceScatter(const void *send, void *receive, size_t count, int type, int op,
                      struct comm *comm, CUstream stream);
int ncclAllGather(const void *send, void *receive, size_t count, int type, struct comm *comm,
                  CUstream stream);
int ncclBroadcast(const void *send, void *receive, size_t count, int type, int root,
                  struct comm *comm, CUstream stream);

/* For tests: the communicators that this process holds. */
int fake_nccl_held(void);

static void *last_window;
static atomic_int held;

int fake_nccl_held(void)
{
    return held;
}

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
    if (result == REMOTE_ERROR)
        return "remote process exited";
    return result == INVALID_USAGE ? "invalid usage" : "unhandled error";
}

int ncclGetUniqueId(struct unique_id *id)
{
    const int file = memfd_create("fake-nccl", MFD_CLOEXEC);
    *id = (struct unique_id){.check = "checked"};
    snprintf(id->path, sizeof id->path, "/proc/%d/fd/%d", getpid(), file);
    return file >= 0 && ftruncate(file, sizeof(struct shared)) == 0 ? 0 : SYSTEM_ERROR;
}

static void barrier(struct comm *comm)
{
    comm->shared->arrivals++;
    for (comm->barriers++; comm->shared->arrivals < comm->barriers * comm->ranks;)
        usleep(50);
}

int ncclCommInitRank(struct comm **comm, int ranks, struct unique_id id, int rank)
{
    CUcontext context = NULL;
    cuCtxGetCurrent(&context);
    if (rank >= ranks || ranks > MOST_RANKS || strcmp(id.check, "checked") != 0 || !context ||
        has_fault("refuses"))
        return INVALID_USAGE;
    const int file = open(id.path, O_RDWR | O_CLOEXEC);
    void *shared = mmap(NULL, sizeof(struct shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (shared == MAP_FAILED || !(*comm = malloc(sizeof **comm)))
        return SYSTEM_ERROR;
    **comm = (struct comm){.shared = shared, .rank = rank, .ranks = ranks};
    barrier(*comm);
    held++;
    return 0;
}

int ncclCommGetAsyncError(struct comm *comm, int *result)
{
    *result = has_fault("lost") ? REMOTE_ERROR : 0;
    return require(comm);
}

int ncclCommAbort(struct comm *comm)
{
    munmap(comm->shared, sizeof(struct shared));
    free(comm);
    held--;
    return 0;
}

int ncclCommDestroy(struct comm *comm)
{
    return cuCtxSynchronize() == CUDA_SUCCESS ? ncclCommAbort(comm) : CUDA_FAILED;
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

int ncclCommWindowRegister(struct comm *comm, void *data, size_t bytes, void **window, int flags)
{
    *window = last_window = has_fault("no-windows") ? NULL : data;
    return require(comm && bytes > 0 && flags == SYMMETRIC);
}

int ncclCommWindowDeregister(struct comm *comm, void *window)
{
    return require(comm && window);
}

static void gather_inputs(const struct call *call)
{
    struct comm *comm = call->comm;
    for (size_t at = 0; at < call->supplied; at += BOX_BYTES) {
        const size_t bytes = call->supplied - at < BOX_BYTES ? call->supplied - at : BOX_BYTES;
        memcpy(comm->shared->boxes[comm->rank], call->inputs + comm->rank * call->supplied + at,
               bytes);
        barrier(comm);
        for (int rank = 0; rank < comm->ranks; rank++)
            memcpy(call->inputs + rank * call->supplied + at, comm->shared->boxes[rank], bytes);
        barrier(comm);
    }
}

static void compute(void *argument)
{
    const struct call *call = argument;
    const int ranks = call->comm->ranks;
    const size_t block = call->count * fold_traits(call->type)->size;
    while (has_fault("stalls"))
        pause();
    gather_inputs(call);
    const void *sources[MOST_RANKS];
    for (int rank = 0; rank < ranks; rank++)
        sources[ranks - 1 - rank] = call->inputs + rank * call->supplied +
                                    (call->kind == REDUCE_SCATTER ? call->comm->rank * block : 0);
    if (call->kind == ALLGATHER)
        memcpy(call->result, call->inputs, ranks * block);
    else if (call->kind == BROADCAST)
        memcpy(call->result, call->inputs + call->root * block, block);
    else
        reference_fold(call->type, call->op, call->count, ranks, sources, call->result);
}

/* Buffers are apart, or in place as NCCL has it. */
static bool buffers_suit(const struct call *call, uintptr_t send, uintptr_t receive,
                         size_t received)
{
    const size_t size = fold_traits(call->type)->size;
    const size_t own = call->comm->rank * call->count * size;
    return (send | receive) % size == 0 &&
           (send + call->supplied <= receive || receive + received <= send ||
            send + (call->kind == REDUCE_SCATTER ? own : 0) ==
                receive + (call->kind == ALLGATHER ? own : 0));
}

static bool make_room(struct comm *comm, size_t bytes)
{
    if (bytes <= comm->room)
        return true;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cuThreadExchangeStreamCaptureMode(&mode);
    const bool works = cuMemHostAlloc((void **)&comm->pinned, 2 * bytes, 0) == CUDA_SUCCESS;
    cuThreadExchangeStreamCaptureMode(&mode);
    comm->room = works ? 2 * bytes : 0;
    return works;
}

/* It refuses what Allfold must not ask for: narrow floats, averages, and comparisons of floats. A
 * captured call's memory is never freed. */
static int enqueue(struct call wanted, int type, int op, const void *send, void *receive,
                   CUstream stream)
{
    static const enum fold_type types[] = {FOLD_I8,  FOLD_U8,  FOLD_I32, FOLD_U32, FOLD_I64,
                                           FOLD_U64, FOLD_F16, FOLD_F32, FOLD_F64};
    static const enum fold_op ops[] = {FOLD_SUM, FOLD_PROD, FOLD_MAX, FOLD_MIN};
    if (type > 8 || type == 6 || op > (type > 6 ? 1 : 3))
        return INVALID_USAGE;
    wanted.type = types[type];
    wanted.op = ops[op];
    const size_t ranks = (size_t)wanted.comm->ranks;
    const size_t block = wanted.count * fold_traits(wanted.type)->size;
    const size_t received = block * (wanted.kind == ALLGATHER ? ranks : 1);
    wanted.supplied = block * (wanted.kind == REDUCE_SCATTER ? ranks : 1);
    if (!buffers_suit(&wanted, (uintptr_t)send, (uintptr_t)receive, received))
        return INVALID_USAGE;
    struct call *call =
        make_room(wanted.comm, ranks * wanted.supplied + received) ? malloc(sizeof *call) : NULL;
    if (!call)
        return SYSTEM_ERROR;
    *call = wanted;
    call->inputs = call->comm->pinned;
    call->result = call->inputs + ranks * call->supplied;
    char *own = call->inputs + call->comm->rank * call->supplied;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    /* NOLINTBEGIN(clang-analyzer-unix.Malloc): the stream owns it. */
    return cuStreamIsCapturing(stream, &capture) ||
           cuMemcpyAsync((CUdeviceptr)own, (CUdeviceptr)send, call->supplied, stream) ||
           cuLaunchHostFunc(stream, compute, call) ||
           cuMemcpyAsync((CUdeviceptr)receive, (CUdeviceptr)call->result, received, stream) ||
           (capture == CU_STREAM_CAPTURE_STATUS_NONE && cuLaunchHostFunc(stream, free, call));
    /* NOLINTEND(clang-analyzer-unix.Malloc) */
}

int ncclAllReduce(const void *send, void *receive, size_t count, int type, int op,
                  struct comm *comm, CUstream stream)
{
    static int window_calls;
    if (receive == last_window && has_fault("skips") && ++window_calls == SKIPPED_CALL)
        return 0;
    return enqueue((struct call){comm, ALLREDUCE, .count = count}, type, op, send, receive, stream);
}

int ncclReduceScatter(const void *send, void *receive, size_t count, int type, int op,
                      struct comm *comm, CUstream stream)
{
    return enqueue((struct call){comm, REDUCE_SCATTER, .count = count}, type, op, send, receive,
                   stream);
}

int ncclAllGather(const void *send, void *receive, size_t count, int type, struct comm *comm,
                  CUstream stream)
{
    return enqueue((struct call){comm, ALLGATHER, .count = count}, type, 0, send, receive, stream);
}

int ncclBroadcast(const void *send, void *receive, size_t count, int type, int root,
                  struct comm *comm, CUstream stream)
{
    return enqueue((struct call){comm, BROADCAST, .root = root, .count = count}, type, 0, send,
                   receive, stream);
}
