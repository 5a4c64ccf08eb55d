#include "tools/bench/driver.h"

#include "tools/bench/job.h"
#include "tools/bench/rewrite.h"

#include <dlfcn.h>

/* cuda.h renames functions by macro, so LOAD expands its argument before it quotes it. As in a
 * program that links the driver, a preloaded library comes first. */
#define QUOTE(name) #name
#define LOAD(name) cuda.name = (__typeof__(name) *)dlsym(RTLD_DEFAULT, QUOTE(name));

struct cuda cuda;
static const char *memory_option;

_Noreturn void driver_lacks(const char *call)
{
    job_fail("--memory %s: the CUDA driver lacks %s", memory_option, call);
}

void driver_check(CUresult result, const char *call)
{
    const char *name = NULL;
    if (result == CUDA_SUCCESS)
        return;
    if (cuda.cuGetErrorName)
        cuda.cuGetErrorName(result, &name);
    job_fail("--memory %s: %s failed: %s", memory_option, call, name ? name : "unknown error");
}

void driver_load(const char *memory)
{
    memory_option = memory;
    if (!dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL))
        job_fail("--memory %s: no CUDA driver: %s", memory, dlerror());
    DRIVER_FUNCTIONS(LOAD)
    CALL(cuInit, 0);
}

CUfunction driver_kernel(const char *name)
{
    static CUmodule module;
    CUfunction kernel = NULL;
    if (!module)
        CALL(cuModuleLoadData, &module, rewrite_image);
    CALL(cuModuleGetFunction, &kernel, module, name);
    return kernel;
}
