/* The CUDA driver as tests call it: `cuda.cuMemAlloc(...)`, from whichever libcuda.so.1 the loader
 * finds. Only in builds with CUDA.
 *
 * With TEST_PAST_HOOKS set, the calls pass Allfold by, as they do behind another wrapper of dlsym.
 */
#ifndef ALLFOLD_TESTS_GPU_DRIVER_H
#define ALLFOLD_TESTS_GPU_DRIVER_H

#include "src/cuda/driver.h"
#include "tests/support/gpu.h"

#include <cuda.h>
#include <stdbool.h>

/* The library's, and those that only a program needs. */
#define TEST_DRIVER_FUNCTIONS(X)     \
    DRIVER_FUNCTIONS(X)              \
    X(cuCtxSetCurrent)               \
    X(cuCtxSynchronize)              \
    X(cuDevicePrimaryCtxReset)       \
    X(cuEventSynchronize)            \
    X(cuGetProcAddress)              \
    X(cuGraphExecUpdate)             \
    X(cuInit)                        \
    X(cuLaunchHostFunc)              \
    X(cuMemAllocAsync)               \
    X(cuMemAllocHost)                \
    X(cuMemAllocManaged)             \
    X(cuMemCreate)                   \
    X(cuMemFreeAsync)                \
    X(cuMemGetAllocationGranularity) \
    X(cuMemcpy)                      \
    X(cuMemcpyDtoDAsync)             \
    X(cuStreamBeginCapture)          \
    X(cuStreamEndCapture)            \
    X(cuStreamSynchronize)           \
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
