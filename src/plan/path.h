/* What became of a call: a route, and the algorithm within it or the reason for it. */
#ifndef ALLFOLD_PLAN_PATH_H
#define ALLFOLD_PLAN_PATH_H

#include "src/config/settings.h"

/* X(name, route, detail). Where ranks have different reasons, the later one is reported. */
#define PATHS(X)                                                                          \
    X(HOST_LOCAL, HOST, "local")                                                          \
    X(HOST_COPY, HOST, "copy")                                                            \
    X(HOST_BOARD, HOST, "board")                                                          \
    X(HOST_WHOLE, HOST, "whole")                                                          \
    X(HOST_SLICED, HOST, "sliced")                                                        \
    X(HOST_CHAIN, HOST, "chain")                                                          \
    X(NODES_DOUBLING, NODES, "doubling")                                                  \
    X(NODES_HALVING, NODES, "halving")                                                    \
    X(NODES_DOUBLING_VIA_HOST, NODES, "doubling; GPU buffers go through the host")        \
    X(NODES_HALVING_VIA_HOST, NODES, "halving; GPU buffers go through the host")          \
    X(NODES_DOUBLING_ON_GPUS, NODES, "doubling; a node folds and spreads on its GPUs")    \
    X(NODES_HALVING_ON_GPUS, NODES, "halving; a node folds and spreads on its GPUs")      \
    X(EXCHANGE_REPRODUCIBLE, EXCHANGE, "ALLFOLD_REPRODUCIBLE asks for rank order")        \
    X(EXCHANGE_NARROW, EXCHANGE, "narrow floats round once across nodes too")             \
    X(EXCHANGE_SCALED, EXCHANGE, "weights apply in rank order across nodes too")          \
    X(EXCHANGE_NOT_FOR_MPI, EXCHANGE, "it would go to MPI, which lacks this fold")        \
    X(EXCHANGE_ASKED, EXCHANGE, "ALLFOLD_ROUTE asks for it")                              \
    X(EXCHANGE_NO_STAGING, EXCHANGE, "a rank's staging area is busy or cannot grow")      \
    X(EXCHANGE_NO_BOARD, EXCHANGE, "no shared memory is left for this communicator")      \
    X(EXCHANGE_NO_ARENA, EXCHANGE, "the ranks have no shared memory")                     \
    X(GPU_LOCAL, GPU_DIRECT, "local")                                                     \
    X(GPU_MAPPED, GPU_DIRECT, "mapped")                                                   \
    X(GPU_SLICED, GPU_DIRECT, "mapped, one slice per GPU")                                \
    X(GPU_SLICED_IN_PART, GPU_DIRECT, "mapped; a full GPU's slice through the host")      \
    X(GPU_MAPPED_ONCE, GPU_DIRECT, "mapped for one call: over ALLFOLD_GPU_CACHE")         \
    X(GPU_MAPPED_UNSEEN, GPU_DIRECT, "mapped for one call: frees are not seen")           \
    X(WORKSPACE_OVER_CACHE, GPU_WORKSPACE, "allocations do not fit in ALLFOLD_GPU_CACHE") \
    X(WORKSPACE_UNSEEN, GPU_WORKSPACE, "Allfold does not see the program's frees")        \
    X(WORKSPACE_NO_HANDLE, GPU_WORKSPACE, "pool, VMM or managed memory: no IPC handle")   \
    X(WORKSPACE_ASKED, GPU_WORKSPACE, "ALLFOLD_ROUTE asks for it")                        \
    X(VIA_HOST_SMALL_REDUCE, GPU_VIA_HOST, "so small that only the root need wait")       \
    X(VIA_HOST_UNEARNED, GPU_VIA_HOST, "buffers not yet used enough to map them")         \
    X(VIA_HOST_OVER_CACHE, GPU_VIA_HOST, "allocations do not fit in ALLFOLD_GPU_CACHE")   \
    X(VIA_HOST_UNSEEN, GPU_VIA_HOST, "Allfold does not see the program's frees")          \
    X(VIA_HOST_NO_HANDLE, GPU_VIA_HOST, "no IPC handle, and not worth a GPU workspace")   \
    X(VIA_HOST_NOT_IDLE, GPU_VIA_HOST, "set-up would wait for the program's kernels")     \
    X(VIA_HOST_GPU_FULL, GPU_VIA_HOST, "the program's kernels fill a GPU")                \
    X(VIA_HOST_BUSY, GPU_VIA_HOST, "another thread has a rank's GPU workspace")           \
    X(VIA_HOST_NO_WORKSPACE, GPU_VIA_HOST, "a rank could not allocate a GPU workspace")   \
    X(VIA_HOST_COPY_FAILED, GPU_VIA_HOST, "a rank could not copy to its GPU workspace")   \
    X(VIA_HOST_OVERRUN, GPU_VIA_HOST, "a buffer ends beyond its allocation")              \
    X(VIA_HOST_MIXED, GPU_VIA_HOST, "host and GPU buffers, or two contexts, in one call") \
    X(VIA_HOST_NO_KERNEL, GPU_VIA_HOST, "no kernel serves this type and number of ranks") \
    X(VIA_HOST_PROOF_FAILED, GPU_VIA_HOST, "a rank could not test a link between GPUs")   \
    X(VIA_HOST_EXPORT_FAILED, GPU_VIA_HOST, "a rank could not export an IPC handle")      \
    X(VIA_HOST_OPEN_FAILED, GPU_VIA_HOST, "a rank could not open a peer's IPC handle")    \
    X(VIA_HOST_LOAD_NO_ROOM, GPU_VIA_HOST, "a rank had no room for a kernel")             \
    X(VIA_HOST_LOAD_FAILED, GPU_VIA_HOST, "a rank could not load the kernel module")      \
    X(VIA_HOST_NOT_PINNED, GPU_VIA_HOST, "a rank could not pin memory for the checks")    \
    X(VIA_HOST_NO_STREAM, GPU_VIA_HOST, "a rank could not create a CUDA stream")          \
    X(VIA_HOST_OLD_DRIVER, GPU_VIA_HOST, "the driver is older than CUDA 12.5")            \
    X(VIA_HOST_BAD_OFFER, GPU_VIA_HOST, "a rank's offer in shared memory is damaged")     \
    X(VIA_HOST_SLOW_LINK, GPU_VIA_HOST, "a link between GPUs is slower than the host")    \
    X(VIA_HOST_FAR_LINK, GPU_VIA_HOST, "no known NVLink or PCI switch joins two GPUs")    \
    X(VIA_HOST_MANY_PEERS, GPU_VIA_HOST, "a GPU would need too many peers")               \
    X(VIA_HOST_OPEN_REFUSED, GPU_VIA_HOST, "a rank may not use a peer's GPU")             \
    X(VIA_HOST_NO_PEER_ACCESS, GPU_VIA_HOST, "two GPUs have no peer access")              \
    X(VIA_HOST_GARBAGE, GPU_VIA_HOST, "a link between GPUs corrupted a test pattern")     \
    X(VIA_HOST_NO_BOARD, GPU_VIA_HOST, "this communicator has no shared memory")          \
    X(VIA_HOST_IN_ORDER, GPU_VIA_HOST, "the fold across nodes is in rank order")          \
    X(VIA_HOST_ASKED, GPU_VIA_HOST, "ALLFOLD_ROUTE asks for it")                          \
    MPI_PATHS(X)

/* Each has a twin, for a call whose GPU buffers the MPI sees as copies on the host. */
#define MPI_PATHS(X)                                                                       \
    X(MPI_UNKNOWN_MEMORY, MPI, "a buffer may be GPU memory that this build cannot handle") \
    X(MPI_INVALID, MPI, "an argument is invalid")                                          \
    X(MPI_OTHER_OP, MPI, "the operator is user-defined, or not one for this datatype")     \
    X(MPI_OTHER_TYPE, MPI, "the datatype is derived, or not one that Allfold folds")       \
    X(MPI_INTERCOMMUNICATOR, MPI, "the communicator is an intercommunicator")              \
    X(MPI_SEVERAL_JOBS, MPI, "the communicator spans several jobs")                        \
    X(MPI_SESSION, MPI, "the communicator comes from an MPI session")                      \
    X(MPI_SEVERAL_NODES, MPI, "several nodes, and ALLFOLD_ACROSS_NODES is off")            \
    X(MPI_SHARES_ACROSS_NODES, MPI, "several nodes, and not every rank wants the result")  \
    X(MPI_NONBLOCKING, MPI, "the call is nonblocking")                                     \
    X(MPI_NOT_STARTED, MPI, "Allfold is not running: it starts in MPI_Init")               \
    X(MPI_FAULT_TOLERANCE, MPI, "the MPI runs with fault tolerance")                       \
    X(MPI_ASKED, MPI, "ALLFOLD_ROUTE asks for it")                                         \
    X(MPI_DISABLED, MPI, "ALLFOLD_DISABLE is set")

#define ROUTE_ENUMERATOR(name, text) ROUTE_##name,
enum route { ROUTE_AUTO, ROUTES(ROUTE_ENUMERATOR) };

#define ALGORITHM_ENUMERATOR(name, text) ALGORITHM_##name,
enum host_algorithm { ALGORITHM_AUTO, HOST_ALGORITHMS(ALGORITHM_ENUMERATOR) };

#define PATH_ENUMERATOR(name, route, detail) PATH_##name,
#define PATH_TWIN(name, route, detail) PATH_STAGED_##name,
enum path { PATH_NONE, PATHS(PATH_ENUMERATOR) MPI_PATHS(PATH_TWIN) PATH_COUNT };

#define PATH_ROUTE(name, route, detail) ROUTE_##route,

static inline enum route path_route(enum path path)
{
    static const unsigned char routes[] = {ROUTE_AUTO, PATHS(PATH_ROUTE) MPI_PATHS(PATH_ROUTE)};
    return (enum route)routes[path];
}

static inline enum path path_staged(enum path path)
{
    return (enum path)(path - PATH_MPI_UNKNOWN_MEMORY + PATH_STAGED_MPI_UNKNOWN_MEMORY);
}

/* Whether it lasts only as long as some kernels of the program's. */
static inline bool path_is_passing(enum path path)
{
    return path == PATH_VIA_HOST_NOT_IDLE || path == PATH_VIA_HOST_GPU_FULL;
}

static inline enum path path_later(enum path a, enum path b)
{
    return a > b ? a : b;
}

const char *path_route_name(enum path path);
const char *path_detail(enum path path);

#endif
