/* The CUDA driver as tests call it: `cuda.cuMemAlloc(...)`, from whichever libcuda.so.1 the loader
 * finds. Only in builds with CUDA.
 *
 * With TEST_PAST_HOOKS set, the calls pass Allfold by, as they do behind another wrapper of dlsym.
 */
#ifndef ALLFOLD_TESTS_GPU_DRIVER_H
#define ALLFOLD_TESTS_GPU_DRIVER_H

#include "tests/support/gpu.h"

#include <cuda.h>
#include <stdbool.h>

#define TEST_DRIVER_FUNCTIONS(X)              \
    X(cuCtxGetCurrent)                        \
    X(cuCtxGetDevice)                         \
    X(cuCtxGetId)                             \
    X(cuCtxPopCurrent)                        \
    X(cuCtxPushCurrent)                       \
    X(cuCtxSetCurrent)                        \
    X(cuCtxSynchronize)                       \
    X(cuDeviceGet)                            \
    X(cuDeviceGetAttribute)                   \
    X(cuDeviceGetUuid)                        \
    X(cuDevicePrimaryCtxGetState)             \
    X(cuDevicePrimaryCtxReset)                \
    X(cuDevicePrimaryCtxRetain)               \
    X(cuGetErrorName)                         \
    X(cuGetProcAddress)                       \
    X(cuInit)                                 \
    X(cuEventCreate)                          \
    X(cuEventDestroy)                         \
    X(cuEventQuery)                           \
    X(cuEventRecord)                          \
    X(cuEventSynchronize)                     \
    X(cuFuncGetAttribute)                     \
    X(cuGraphDestroy)                         \
    X(cuGraphExecDestroy)                     \
    X(cuGraphInstantiateWithFlags)            \
    X(cuGraphLaunch)                          \
    X(cuGraphRetainUserObject)                \
    X(cuIpcCloseMemHandle)                    \
    X(cuIpcGetMemHandle)                      \
    X(cuIpcOpenMemHandle)                     \
    X(cuLaunchHostFunc)                       \
    X(cuLaunchKernel)                         \
    X(cuMemAddressFree)                       \
    X(cuMemAddressReserve)                    \
    X(cuMemAlloc)                             \
    X(cuMemAllocAsync)                        \
    X(cuMemAllocHost)                         \
    X(cuMemAllocManaged)                      \
    X(cuMemCreate)                            \
    X(cuMemExportToShareableHandle)           \
    X(cuMemFree)                              \
    X(cuMemFreeAsync)                         \
    X(cuMemFreeHost)                          \
    X(cuMemGetAllocationGranularity)          \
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
    X(cuMemcpy)                               \
    X(cuMemcpy2DAsync)                        \
    X(cuMemcpyDtoDAsync)                      \
    X(cuMemsetD8Async)                        \
    X(cuModuleGetFunction)                    \
    X(cuModuleLoadData)                       \
    X(cuModuleUnload)                         \
    X(cuPointerGetAttributes)                 \
    X(cuStreamBatchMemOp)                     \
    X(cuStreamBeginCapture)                   \
    X(cuStreamCreate)                         \
    X(cuStreamDestroy)                        \
    X(cuStreamEndCapture)                     \
    X(cuStreamGetCtx)                         \
    X(cuStreamGetId)                          \
    X(cuStreamQuery)                          \
    X(cuStreamSynchronize)                    \
    X(cuStreamWaitEvent)                      \
    X(cuStreamWaitValue32)                    \
    X(cuStreamWriteValue32)                   \
    X(cuThreadExchangeStreamCaptureMode)      \
    X(cuUserObjectCreate)                     \
    X(cuUserObjectRelease)

#define TEST_DRIVER_MEMBER(name) __typeof__(name) *name;
struct test_driver {
    TEST_DRIVER_FUNCTIONS(TEST_DRIVER_MEMBER)
};

extern struct test_driver cuda;

/* Fills `cuda` without initialising the driver. False if there is no driver. */
bool test_driver_load(void);

/* Makes a piece of a VMM kind of memory at reserved addresses, for the current GPU. */
void test_vmm_map(enum test_memory kind, CUdeviceptr address, size_t bytes);

/* These end the process with a message unless `cuda.call` returns what is expected. */
#define CUDA_EXPECT(expected, call) \
    test_driver_expect(expected, cuda.call, #call, __FILE__, __LINE__)
#define CUDA(call) CUDA_EXPECT(CUDA_SUCCESS, call)

void test_driver_expect(CUresult expected, CUresult actual, const char *call, const char *file,
                        int line);

#endif
