/* Preloaded: says at exit how often the stand-in driver was asked for a context. */
#include "tests/fake_cuda/fake_cuda.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

__attribute__((destructor)) static void tell(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL)
        return;
    __typeof__(fake_cuda_calls) *calls =
        (uint64_t(*)(const char *))dlsym(library, "fake_cuda_calls");
    fprintf(stderr, "%" PRIu64 " calls about contexts\n", calls("*Ctx*"));
}
