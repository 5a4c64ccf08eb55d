#include "src/cuda/driver.h"

#include "src/base/message.h"
#include "src/cuda/observer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

struct driver driver;
static const char *missing; /* the first function that the driver lacks */
static bool bound;

static bool bind_function(const char *name, void *field)
{
    void *function = observer->driver_symbol(name);
    memcpy(field, (const void *)&function, sizeof(function));
    return function != NULL;
}

static void require(const char *name, void *field)
{
    if (!bind_function(name, field) && missing == NULL)
        missing = name;
}

#define REQUIRE(name) require(DRIVER_NAME(name), (void *)&driver.name);

static void bind_all(void)
{
    DRIVER_FUNCTIONS(REQUIRE)
    require("cuStreamGetCaptureInfo_v2", (void *)&driver.stream_capture_info);
    (void)bind_function("cuCtxRecordEvent", (void *)&driver.cuCtxRecordEvent);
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
