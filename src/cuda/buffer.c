/* Finds out where a buffer lies, and makes it ready for use. */
#include "src/base/fiber.h"
#include "src/cuda/gpu.h"
#include "src/cuda/pointer_kind.h"
#include "src/cuda/streams.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* VMM memory, which has no context, can lie on the host and be open to GPUs alone. */
static bool is_shut_to_host(const void *data)
{
    CUpointer_attribute name = CU_POINTER_ATTRIBUTE_HOST_POINTER;
    void *on_host = NULL;
    void *value = (void *)&on_host;
    driver.cuPointerGetAttributes(1, &name, &value, (uintptr_t)data);
    return on_host == NULL;
}

/* An old driver can still tell host memory from a GPU's. */
static enum memory locate(struct gpu *gpu, const void *data, struct gpu_buffer *buffer)
{
    bool usable = driver_bind();
    if (driver.cuPointerGetAttributes == NULL)
        return MEMORY_UNKNOWN;
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0;
    unsigned managed = 0;
    unsigned exportable = 0;
    CUcontext handle = NULL;
    *buffer = (struct gpu_buffer){.address = (uintptr_t)data, .export = GPU_NO_EXPORT};
    void *values[] = {&type,       &managed,    (void *)&handle, &buffer->device,
                      &buffer->id, &exportable, &buffer->base,   &buffer->bytes};
    CUresult result =
        driver.cuPointerGetAttributes(LENGTH_OF(names), names, values, buffer->address);
    /* These say that the process can have no GPU memory. */
    if (result == CUDA_ERROR_NOT_INITIALIZED || result == CUDA_ERROR_DEINITIALIZED ||
        result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY)
        return MEMORY_HOST;
    if (result != CUDA_SUCCESS)
        return MEMORY_UNKNOWN;
    bool shut_to_host = type == CU_MEMORYTYPE_HOST && handle == NULL && is_shut_to_host(data);
    if (type != CU_MEMORYTYPE_DEVICE && !managed && !shut_to_host)
        return MEMORY_HOST;
    if (!usable) {
        driver_say_too_old();
        return MEMORY_UNKNOWN;
    }
    if (shut_to_host)
        (void)driver.cuCtxGetDevice(&buffer->device);
    buffer->managed = managed;
    buffer->exportable = exportable && !managed && !shut_to_host;
    buffer->context = context_find(gpu, handle, buffer->device);
    if (buffer->context != NULL)
        return MEMORY_GPU;
    /* Not for MPI, which may take it for host memory. */
    message_say("a buffer on GPU %d has no CUDA context that can be used", buffer->device);
    return MEMORY_FAILED;
}

static const struct gpu_start *start_of_task(void)
{
    return fiber_current != NULL ? fiber_current->gpu_start : NULL;
}

enum memory gpu_buffer_locate(struct gpu *gpu, const void *data, struct gpu_buffer *buffer)
{
    buffer->context = NULL;
    buffer->stream_set = NULL;
    buffer->address = (uintptr_t)data;
    buffer->export = GPU_NO_EXPORT;
    if (drivers_are_absent() || pointer_is_on_host(data))
        return MEMORY_HOST;
    unsigned drivers = drivers_loaded();
    enum memory memory = MEMORY_HOST;
    /* Memory without a context of its own goes by the current one. */
    const struct gpu_context *current = start_of_task() != NULL ? start_of_task()->current : NULL;
    if (current != NULL)
        context_enter(current);
    if (drivers & LOADED_CUDA)
        memory = locate(gpu, data, buffer);
    if (current != NULL)
        context_leave();
    return memory == MEMORY_HOST && (drivers & LOADED_OTHER) ? MEMORY_UNKNOWN : memory;
}

/* A wait of no time reads one word, and needs no descriptor. */
static bool host_can_read(const void *data)
{
    const uintptr_t word = (uintptr_t)data - (uintptr_t)data % sizeof(uint32_t);
    return syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){0}, NULL, 0) == 0 ||
           errno != EFAULT;
}

/* Until the graph runs, such a buffer is only a range of addresses, which the driver need not know.
 */
enum memory gpu_buffer_locate_captured(struct gpu *gpu, const void *data, struct gpu_buffer *buffer)
{
    const enum memory memory = gpu_buffer_locate(gpu, data, buffer);
    if (memory == MEMORY_GPU || memory == MEMORY_FAILED || host_can_read(data))
        return memory;
    *buffer = (struct gpu_buffer){
        .context = context_current(gpu), .export = GPU_NO_EXPORT, .address = (uintptr_t)data};
    if (buffer->context == NULL)
        return memory;
    buffer->device = buffer->context->device;
    return MEMORY_GPU;
}

static bool await_in_own_context(struct gpu_buffer *buffer)
{
    buffer->stream_set = stream_set_take(buffer->context);
    if (buffer->stream_set == NULL)
        return false;
    context_enter(buffer->context);
    CUresult result = streams_await_default(buffer);
    context_leave();
    if (result != CUDA_SUCCESS)
        gpu_buffer_close(buffer);
    return driver_succeeds(result, "waiting for the default CUDA stream");
}

/* The program can fill a buffer from another GPU than the one that it was allocated on. */
static bool await_in_current_context(const struct gpu_context *own)
{
    CUcontext handle = NULL;
    CUdevice device = 0;
    if (driver.cuCtxGetCurrent(&handle) != CUDA_SUCCESS || handle == NULL ||
        handle == own->handle || driver.cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return true;
    struct gpu_buffer there = {.context = context_find(own->gpu, handle, device)};
    bool waited = there.context == NULL || await_in_own_context(&there);
    gpu_buffer_close(&there);
    return waited;
}

bool gpu_buffer_prepare(struct gpu_buffer *buffer)
{
    if (start_of_task() != NULL && start_of_task()->is_marked)
        return (buffer->stream_set = stream_set_take(buffer->context)) != NULL;
    return await_in_current_context(buffer->context) && await_in_own_context(buffer);
}

enum memory gpu_buffer_open(struct gpu *gpu, const void *data, struct gpu_buffer *buffer)
{
    enum memory memory = gpu_buffer_locate(gpu, data, buffer);
    return memory == MEMORY_GPU && !gpu_buffer_prepare(buffer) ? MEMORY_FAILED : memory;
}

void gpu_buffer_enter(const struct gpu_buffer *buffer)
{
    context_enter(buffer->context);
}

void gpu_buffer_leave(void)
{
    context_leave();
}

void gpu_buffer_close(struct gpu_buffer *buffer)
{
    if (buffer->stream_set != NULL)
        stream_set_put_back(buffer->context, buffer->stream_set);
    buffer->stream_set = NULL;
}
