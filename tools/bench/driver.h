/* The CUDA driver, loaded at run time, so that one program runs with and without a GPU. */
#ifndef ALLFOLD_BENCH_DRIVER_H
#define ALLFOLD_BENCH_DRIVER_H

#include <cuda.h>

#define DRIVER_FUNCTIONS(X)          \
    X(cuInit)                        \
    X(cuGetErrorName)                \
    X(cuDeviceGet)                   \
    X(cuDevicePrimaryCtxRetain)      \
    X(cuCtxSetCurrent)               \
    X(cuModuleLoadData)              \
    X(cuModuleGetFunction)           \
    X(cuLaunchKernel)                \
    X(cuStreamCreate)                \
    X(cuStreamBeginCapture)          \
    X(cuStreamEndCapture)            \
    X(cuGraphInstantiateWithFlags)   \
    X(cuGraphLaunch)                 \
    X(cuGraphDestroy)                \
    X(cuGraphExecDestroy)            \
    X(cuStreamSynchronize)           \
    X(cuMemAlloc)                    \
    X(cuMemFree)                     \
    X(cuMemAllocAsync)               \
    X(cuMemFreeAsync)                \
    X(cuMemAllocManaged)             \
    X(cuMemGetAllocationGranularity) \
    X(cuMemAddressReserve)           \
    X(cuMemAddressFree)              \
    X(cuMemCreate)                   \
    X(cuMemRelease)                  \
    X(cuMemMap)                      \
    X(cuMemUnmap)                    \
    X(cuMemSetAccess)                \
    X(cuMemHostAlloc)                \
    X(cuMemFreeHost)                 \
    X(cuMemcpyHtoD)                  \
    X(cuMemcpyDtoH)                  \
    X(cuMemcpyDtoDAsync)

#define DRIVER_DECLARE(name) __typeof__(name) *(name);

extern struct cuda {
    DRIVER_FUNCTIONS(DRIVER_DECLARE)
} cuda;

/* Ends the job if the function fails, or the driver lacks it. */
#define CALL(name, ...) \
    (cuda.name ? driver_check(cuda.name(__VA_ARGS__), #name) : driver_lacks(#name))

/* `memory` is the value of --memory, for messages. */
void driver_load(const char *memory);
void driver_check(CUresult result, const char *call);
_Noreturn void driver_lacks(const char *call);

/* One of rewrite.h's, in the current context. */
CUfunction driver_kernel(const char *name);

#endif
