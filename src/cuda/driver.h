/* The CUDA driver, as the program has loaded it. */
#ifndef ALLFOLD_CUDA_DRIVER_H
#define ALLFOLD_CUDA_DRIVER_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* cuda.h turns some of these names into those of their current versions. */
#define DRIVER_FUNCTIONS(X)                   \
    X(cuCtxGetCurrent)                        \
    X(cuCtxGetDevice)                         \
    X(cuCtxGetId)                             \
    X(cuCtxPopCurrent)                        \
    X(cuCtxPushCurrent)                       \
    X(cuDeviceCanAccessPeer)                  \
    X(cuDeviceGet)                            \
    X(cuDeviceGetAttribute)                   \
    X(cuDeviceGetCount)                       \
    X(cuDeviceGetP2PAttribute)                \
    X(cuDeviceGetUuid)                        \
    X(cuDevicePrimaryCtxGetState)             \
    X(cuDevicePrimaryCtxRelease)              \
    X(cuDevicePrimaryCtxRetain)               \
    X(cuEventCreate)                          \
    X(cuEventDestroy)                         \
    X(cuEventQuery)                           \
    X(cuEventRecord)                          \
    X(cuFuncGetAttribute)                     \
    X(cuGetErrorName)                         \
    X(cuGraphAddKernelNode)                   \
    X(cuGraphCreate)                          \
    X(cuGraphDestroy)                         \
    X(cuGraphExecDestroy)                     \
    X(cuGraphExecKernelNodeSetParams)         \
    X(cuGraphInstantiateWithFlags)            \
    X(cuGraphLaunch)                          \
    X(cuGraphRetainUserObject)                \
    X(cuIpcCloseMemHandle)                    \
    X(cuIpcGetMemHandle)                      \
    X(cuIpcOpenMemHandle)                     \
    X(cuLaunchKernel)                         \
    X(cuLaunchKernelEx)                       \
    X(cuMemAddressFree)                       \
    X(cuMemAddressReserve)                    \
    X(cuMemAlloc)                             \
    X(cuMemExportToShareableHandle)           \
    X(cuMemFree)                              \
    X(cuMemFreeHost)                          \
    X(cuMemGetAllocationPropertiesFromHandle) \
    X(cuMemGetInfo)                           \
    X(cuMemHostAlloc)                         \
    X(cuMemHostGetDevicePointer)              \
    X(cuMemHostRegister)                      \
    X(cuMemHostUnregister)                    \
    X(cuMemImportFromShareableHandle)         \
    X(cuMemMap)                               \
    X(cuMemRelease)                           \
    X(cuMemRetainAllocationHandle)            \
    X(cuMemSetAccess)                         \
    X(cuMemUnmap)                             \
    X(cuMemcpy2DAsync)                        \
    X(cuMemcpyAsync)                          \
    X(cuMemsetD8Async)                        \
    X(cuModuleGetFunction)                    \
    X(cuModuleGetGlobal)                      \
    X(cuModuleLoadData)                       \
    X(cuModuleUnload)                         \
    X(cuPointerGetAttributes)                 \
    X(cuStreamBatchMemOp)                     \
    X(cuStreamCreate)                         \
    X(cuStreamCreateWithPriority)             \
    X(cuStreamDestroy)                        \
    X(cuStreamGetCtx)                         \
    X(cuStreamGetId)                          \
    X(cuStreamIsCapturing)                    \
    X(cuStreamQuery)                          \
    X(cuStreamWaitEvent)                      \
    X(cuStreamWaitValue32)                    \
    X(cuStreamWriteValue32)                   \
    X(cuThreadExchangeStreamCaptureMode)      \
    X(cuUserObjectCreate)

#define DRIVER_QUOTED(name) #name
#define DRIVER_NAME(name) DRIVER_QUOTED(name)
#define DRIVER_FIELD(name) __typeof__(name) *(name);

struct driver {
    DRIVER_FUNCTIONS(DRIVER_FIELD)
    CUresult (*cuCtxRecordEvent)(CUcontext context, CUevent event); /* NULL before CUDA 12.5 */
    /* cuStreamGetCaptureInfo_v2, which all drivers have, but not all headers. */
    CUresult (*stream_capture_info)(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                    CUgraph *graph, const CUgraphNode **dependencies,
                                    size_t *count);
};

extern struct driver driver __attribute__((visibility("hidden")));

/* Fills the table, once the process has libcuda. False if that is older than CUDA 12: the table
 * then holds the functions that it has. */
bool driver_bind(void);

/* Once, names a function that such a driver lacks. */
void driver_say_too_old(void);

/* Of the allocation at an address; 0 if there is none. */
uint64_t driver_buffer_id(CUdeviceptr address);

/* True for success; else says that `action` has failed, and why. */
bool driver_succeeds(CUresult result, const char *action);

#endif
