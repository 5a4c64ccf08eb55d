/* The way in which the CUDA runtime finds functions. It gives those that Allfold wraps. */
#include "tests/fake_cuda/call.h"

#include <string.h>

#define ROW(name)             \
    {                         \
#name, (void *)(name) \
    }

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    static const struct {
        const char *name;
        void *function;
    } rows[] = {ROW(cuGetProcAddress), ROW(cuMemAlloc),     ROW(cuMemFree),
                ROW(cuMemFreeAsync),   ROW(cuLaunchKernel), ROW(cuDevicePrimaryCtxReset),
                ROW(cuMemCreate),      ROW(cuMemMap),       ROW(cuMemUnmap)};
    (void)cudaVersion, (void)flags;
    ENTER(NEEDS_NOTHING);
    *pfn = NULL;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (strcmp(symbol, rows[i].name) == 0)
            *pfn = rows[i].function;
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
