#include "tests/fake_cuda/context.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/capture.h"
#include "tests/fake_cuda/link.h"
#include "tests/fake_cuda/space.h"
#include "tests/fake_cuda/stream.h"

#include <stddef.h>

enum { DEEPEST_STACK = 16 };

static struct CUctx_st contexts[MOST_DEVICES];

static _Thread_local CUcontext stack[DEEPEST_STACK];
static _Thread_local int depth;

CUcontext context_of_device(CUdevice device)
{
    return device >= 0 && device < device_count() ? &contexts[device] : NULL;
}

CUcontext context_current(void)
{
    return depth > 0 ? stack[depth - 1] : NULL;
}

CUresult context_status(CUcontext context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    return context->id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static void find_devices(void)
{
    devices_find();
    links_find();
    for (int i = 0; i < device_count(); i++)
        contexts[i] = (struct CUctx_st){.ordinal = i, .card = device_card(i)};
}

CUresult cuInit(unsigned int Flags)
{
    ENTER(NEEDS_NOTHING);
    if (Flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (device_count() == 0)
        find_devices();
    return device_count() > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    ENTER(NEEDS_NOTHING);
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

#define ENTER_DEVICE(device)                       \
    ENTER(NEEDS_INIT);                             \
    CUcontext context = context_of_device(device); \
    if (!context)                                  \
    return CUDA_ERROR_INVALID_DEVICE

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active)
{
    ENTER_DEVICE(dev);
    *flags = 0;
    *active = context->id != 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    static uint64_t last_id;
    ENTER_DEVICE(dev);
    if (!context->id)
        context->id = ++last_id;
    context->retained++;
    *pctx = context;
    return CUDA_SUCCESS;
}

static void destroy(CUcontext context)
{
    work_finish(context);
    for (CUstream stream = stream_list(); stream; stream = stream->next)
        if (stream->object.context == context)
            capture_leave(stream);
    space_remove_context(context);
    context->id = 0;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    ENTER_DEVICE(dev);
    if (context->retained == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--context->retained == 0)
        destroy(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    ENTER_DEVICE(dev);
    destroy(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    ENTER(NEEDS_INIT);
    *pctx = context_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    ENTER(NEEDS_INIT);
    if (depth > 0)
        depth--;
    if (ctx)
        stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    ENTER(NEEDS_INIT);
    if (!ctx)
        return CUDA_ERROR_INVALID_VALUE;
    if (depth == DEEPEST_STACK)
        die("%d contexts were pushed and not popped", depth);
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    ENTER(NEEDS_INIT);
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (pctx)
        *pctx = context_current();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    ENTER(NEEDS_INIT);
    CUcontext context = ctx ? ctx : context_current();
    CUresult status = context_status(context);
    if (status == CUDA_SUCCESS)
        *ctxId = context->id;
    return status;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(NEEDS_CONTEXT);
    *device = context_current()->ordinal;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    ENTER(NEEDS_CONTEXT);
    CUresult status = capture_check_context(context_current());
    if (status == CUDA_SUCCESS)
        work_finish(context_current());
    return status;
}
