#include "src/gpu/driver.h"

#include "src/message.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

struct driver driver;
static const char *missing; /* the first function that the driver lacks */
static bool bound;

static void bind_function(void *library, const char *name, void *field)
{
    void *function = dlsym(library, name);
    memcpy(field, (const void *)&function, sizeof(function));
    if (function == NULL && missing == NULL)
        missing = name;
}

#define BIND(name) bind_function(library, DRIVER_NAME(name), (void *)&driver.name);

static void bind_all(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL)
        return;
    DRIVER_FUNCTIONS(BIND)
    bound = missing == NULL;
}

bool driver_bind(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_all);
    return bound;
}

void driver_say_too_old(void)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set_explicit(&said, memory_order_relaxed))
        message_say("the CUDA driver lacks %s, so calls with GPU buffers go to the MPI; Allfold "
                    "needs that of CUDA 12 or later",
                    missing);
}

uint64_t driver_buffer_id(CUdeviceptr address)
{
    CUpointer_attribute name = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    unsigned long long id = 0;
    void *value = &id;
    driver.cuPointerGetAttributes(1, &name, &value, address);
    return id;
}

bool driver_succeeds(CUresult result, const char *action)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    driver.cuGetErrorName(result, &name);
    message_say("%s failed: %s", action, name != NULL ? name : "an unknown CUDA error");
    return false;
}
