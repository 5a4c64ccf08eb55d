/* Preloaded into allfold-bench, over the stand-in driver: does its kernels by copies, but for
 * the fused one. */
#include "tools/bench/rewrite.h"

#include <cuda.h>
#include <string.h>

enum { REWRITE, STEP, STEP_FUSED, KERNEL_COUNT };
static const char *const names[KERNEL_COUNT] = {"bench_rewrite", "bench_step", "bench_step_fused"};

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    for (int i = 0; hmod && i < KERNEL_COUNT; i++) {
        *hfunc = (CUfunction)&names[i];
        if (strcmp(name, names[i]) == 0)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

/* Of the steps, which all run in one stream. */
static float *pinned;
static int rank;

static void CUDA_CB advance(void *count)
{
    for (uintptr_t i = 0; i < (uintptr_t)count; i++)
        pinned[i] = (float)(((int)pinned[i] + rank + 1) % STEP_MODULUS);
}

/* All in the stream, so that it can be captured. */
static CUresult step(const struct step_args *args, uint64_t threads, CUstream stream)
{
    static size_t capacity;
    const size_t bytes = args->count * sizeof(float);
    if (bytes > capacity) {
        if ((pinned && cuMemFreeHost(pinned)) || cuMemHostAlloc((void **)&pinned, bytes, 0))
            return CUDA_ERROR_OUT_OF_MEMORY;
        capacity = bytes;
    }
    rank = args->rank;
    int failed = threads < args->count ||
                 cuMemcpyAsync((CUdeviceptr)pinned, (CUdeviceptr)args->result, bytes, stream) ||
                 cuLaunchHostFunc(stream, advance, (void *)(uintptr_t)args->count) ||
                 cuMemcpyAsync((CUdeviceptr)args->input, (CUdeviceptr)pinned, bytes, stream);
    return failed ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    if (f == (CUfunction)&names[STEP])
        return step(kernelParams[0], (uint64_t)gridDimX * blockDimX, hStream);
    const struct rewrite_args *args = kernelParams[0];
    CUresult result = CUDA_SUCCESS;
    if (f != (CUfunction)&names[REWRITE] || extra || sharedMemBytes ||
        gridDimY * gridDimZ * blockDimY * blockDimZ != 1 ||
        (uint64_t)gridDimX * blockDimX < args->words || (args->data | args->table) % REWRITE_WORD)
        return CUDA_ERROR_INVALID_VALUE;
    for (uint64_t done = 0; done < args->words && result == CUDA_SUCCESS;) {
        uint64_t from = (args->shift + done) % args->period;
        uint64_t left = args->words - done;
        uint64_t words = left < args->period - from ? left : args->period - from;
        result =
            cuMemcpyDtoDAsync(args->data + done * REWRITE_WORD, args->table + from * REWRITE_WORD,
                              words * REWRITE_WORD, hStream);
        done += words;
    }
    return result;
}
