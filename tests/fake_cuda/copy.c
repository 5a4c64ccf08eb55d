/* Copies and memsets. Only copies to pageable memory, and the synchronous ones, are done on return.
 */
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/space.h"
#include "tests/fake_cuda/stream.h"

#include <string.h>

struct side {
    CUdeviceptr address;
    size_t pitch;
    CUmemorytype type; /* as the caller says */
};

struct copy {
    struct work work;
    struct side to, from;
    size_t width, height;
    char staged[]; /* a pageable source, as it was at the call */
};

static size_t span(const struct side *side, size_t width, size_t height)
{
    return (height - 1) * side->pitch + width;
}

static char *resolve(const struct side *side, size_t width, size_t height)
{
    const struct buffer *buffer = space_find(side->address);
    if (side->type == CU_MEMORYTYPE_HOST && buffer && buffer->block->kind < MEMORY_MANAGED)
        die("a copy takes the device address %#llx for host memory", side->address);
    if (side->type != CU_MEMORYTYPE_DEVICE && space_is_pageable(side->address))
        return host_pointer(side->address);
    return space_resolve(side->address, span(side, width, height), "a copy");
}

static bool run_copy(struct work *work)
{
    const struct copy *copy = (const struct copy *)work;
    char *to = resolve(&copy->to, copy->width, copy->height);
    const char *from = resolve(&copy->from, copy->width, copy->height);
    for (size_t row = 0; row < copy->height; row++)
        memmove(to + row * copy->to.pitch, from + row * copy->from.pitch, copy->width);
    return true;
}

static bool is_on_device(CUdeviceptr address)
{
    const struct buffer *buffer = space_find(address);
    return buffer && buffer->block->kind < MEMORY_MANAGED;
}

static bool is_managed(CUdeviceptr address)
{
    const struct buffer *buffer = space_find(address);
    return buffer && buffer->block->kind == MEMORY_MANAGED;
}

static CUresult add_copy(struct lane lane, struct side to, struct side from, size_t width,
                         size_t height, bool wait)
{
    if (width == 0 || height == 0)
        return CUDA_SUCCESS;
    resolve(&to, width, height);
    resolve(&from, width, height);
    bool recorded = lane.stream->capture != NULL;
    wait |= !recorded && space_is_pageable(to.address);
    size_t staged =
        !wait && !recorded && space_is_pageable(from.address) ? span(&from, width, height) : 0;
    struct copy *copy = work_new(sizeof *copy + staged, run_copy);
    *copy = (struct copy){copy->work, to, from, width, height};
    if (staged > 0)
        copy->from.address = (CUdeviceptr)memcpy(copy->staged, host_pointer(from.address), staged);
    copy->work.needs_multiprocessor = (is_on_device(to.address) && is_on_device(from.address)) ||
                                      is_managed(to.address) || is_managed(from.address);
    lane_add(lane, &copy->work);
    if (wait)
        lane_finish(lane);
    return CUDA_SUCCESS;
}

#define SIDE(type, address) ((struct side){(CUdeviceptr)(address), 0, CU_MEMORYTYPE_##type})

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    ENTER_STREAM(NULL);
    return add_copy(lane, SIDE(UNIFIED, dst), SIDE(UNIFIED, src), ByteCount, 1, true);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    ENTER_STREAM(NULL);
    return add_copy(lane, SIDE(DEVICE, dstDevice), SIDE(HOST, srcHost), ByteCount, 1, true);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    ENTER_STREAM(NULL);
    return add_copy(lane, SIDE(HOST, dstHost), SIDE(DEVICE, srcDevice), ByteCount, 1, true);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    ENTER_STREAM(hStream);
    return add_copy(lane, SIDE(UNIFIED, dst), SIDE(UNIFIED, src), ByteCount, 1, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    ENTER_STREAM(hStream);
    return add_copy(lane, SIDE(DEVICE, dstDevice), SIDE(DEVICE, srcDevice), ByteCount, 1, false);
}

static struct side side_2d(CUmemorytype type, const void *host, CUdeviceptr device, size_t x,
                           size_t y, size_t pitch)
{
    CUdeviceptr base = type == CU_MEMORYTYPE_HOST ? (CUdeviceptr)host : device;
    return (struct side){base + y * pitch + x, pitch, type};
}

static bool is_valid_2d(const struct side *side, const CUDA_MEMCPY2D *shape)
{
    bool linear = side->type == CU_MEMORYTYPE_HOST || side->type == CU_MEMORYTYPE_DEVICE ||
                  side->type == CU_MEMORYTYPE_UNIFIED;
    return linear && side->pitch >= shape->WidthInBytes && side->pitch <= INT32_MAX;
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    ENTER_STREAM(hStream);
    struct side to = side_2d(pCopy->dstMemoryType, pCopy->dstHost, pCopy->dstDevice,
                             pCopy->dstXInBytes, pCopy->dstY, pCopy->dstPitch);
    struct side from = side_2d(pCopy->srcMemoryType, pCopy->srcHost, pCopy->srcDevice,
                               pCopy->srcXInBytes, pCopy->srcY, pCopy->srcPitch);
    if (!is_valid_2d(&to, pCopy) || !is_valid_2d(&from, pCopy))
        return CUDA_ERROR_INVALID_VALUE;
    return add_copy(lane, to, from, pCopy->WidthInBytes, pCopy->Height, false);
}

struct fill {
    struct work work;
    CUdeviceptr address;
    size_t bytes;
    unsigned char value;
};

static bool run_fill(struct work *work)
{
    const struct fill *fill = (const struct fill *)work;
    memset(space_resolve(fill->address, fill->bytes, "a memset"), fill->value, fill->bytes);
    return true;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    ENTER_STREAM(hStream);
    if (N == 0)
        return CUDA_SUCCESS;
    space_resolve(dstDevice, N, "a memset");
    struct fill *fill = work_new(sizeof *fill, run_fill);
    *fill = (struct fill){fill->work, dstDevice, N, uc};
    fill->work.needs_multiprocessor = true;
    lane_add(lane, &fill->work);
    return CUDA_SUCCESS;
}
