/* A plug-in that is linked to the driver. */
#include <cuda.h>
#include <dlfcn.h>

CUresult linked_allocate(CUdeviceptr *base, size_t bytes);
CUresult linked_free(CUdeviceptr base);
void linked_look_up(void *handle, const char *symbol, void **found);

CUresult linked_allocate(CUdeviceptr *base, size_t bytes)
{
    return cuMemAlloc(base, bytes);
}

CUresult linked_free(CUdeviceptr base)
{
    return cuMemFree(base);
}

void linked_look_up(void *handle, const char *symbol, void **found)
{
    *found = dlsym(handle, symbol);
}
