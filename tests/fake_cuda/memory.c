/* Allocation of every kind but VMM. As on the card, a free first waits for all queued work. */
#include "tests/fake_cuda/memory.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/context.h"
#include "tests/fake_cuda/stream.h"

#include <sys/mman.h>

/* Up to this size, buffers share blocks. */
#define SMALL_BYTES (BLOCK_UNIT / 2)

static CUdeviceptr room_in(const struct block *block, size_t bytes)
{
    CUdeviceptr address = block->address;
    for (const struct buffer *buffer = block->buffers; buffer; buffer = buffer->next) {
        if (buffer->bytes > SMALL_BYTES)
            return 0;
        if (buffer->address < address + bytes)
            address = round_up(buffer->address + buffer->bytes, BUFFER_UNIT);
    }
    return address + bytes <= block->address + block->bytes ? address : 0;
}

static CUresult allocate_on_device(enum memory_kind kind, CUdevice device, size_t bytes,
                                   CUdeviceptr *address)
{
    if (bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (bytes > CARD_BYTES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (struct block *block = space_blocks(); block && bytes <= SMALL_BYTES; block = block->next) {
        CUdeviceptr room =
            block->kind == kind && block->device == device ? room_in(block, bytes) : 0;
        if (room) {
            *address = space_add_buffer(block, room, bytes)->address;
            return CUDA_SUCCESS;
        }
    }
    struct block *block = space_add_block(kind, NULL, round_up(bytes, BLOCK_UNIT));
    if (!block)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!space_back_block(block, device)) {
        space_remove_block(block);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *address = space_add_buffer(block, block->address, bytes)->address;
    return CUDA_SUCCESS;
}

static void add_host_buffer(enum memory_kind kind, void *memory, size_t bytes)
{
    space_add_buffer(space_add_block(kind, memory, bytes), (CUdeviceptr)memory, bytes);
}

CUresult memory_allocate_on_host(enum memory_kind kind, size_t bytes, void **memory)
{
    if (bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    add_host_buffer(kind, pages, bytes);
    *memory = pages;
    return CUDA_SUCCESS;
}

bool memory_release(enum memory_kind kind, CUdeviceptr address)
{
    struct buffer *buffer = space_find_start(kind, address);
    if (!buffer)
        return false;
    work_finish(context_of_device(buffer->block->device));
    space_remove_buffer(buffer);
    return true;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    ENTER(NEEDS_CONTEXT);
    return allocate_on_device(MEMORY_DEVICE, context_current()->ordinal, bytesize, dptr);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned int flags)
{
    ENTER(NEEDS_CONTEXT);
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    void *memory = NULL;
    CUresult status = memory_allocate_on_host(MEMORY_MANAGED, bytesize, &memory);
    *dptr = (CUdeviceptr)memory;
    return status;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    ENTER(NEEDS_CONTEXT);
    bool known = !dptr || memory_release(MEMORY_DEVICE, dptr) ||
                 memory_release(MEMORY_MANAGED, dptr) || memory_release(MEMORY_POOL, dptr);
    return known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void refuse_capture(struct lane lane)
{
    if (lane.stream->capture)
        die("the stand-in's graphs cannot allocate or free");
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    ENTER_STREAM(hStream);
    refuse_capture(lane);
    return allocate_on_device(MEMORY_POOL, lane.context->ordinal, bytesize, dptr);
}

struct queued_free {
    struct work work;
    CUdeviceptr address;
};

static bool run_free(struct work *work)
{
    const CUdeviceptr address = ((const struct queued_free *)work)->address;
    space_resolve(address, 1, "cuMemFreeAsync");
    space_remove_buffer(space_find(address));
    return true;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    ENTER_STREAM(hStream);
    refuse_capture(lane);
    struct buffer *buffer = space_find_start(MEMORY_POOL, dptr);
    if (!buffer)
        buffer = space_find_start(MEMORY_DEVICE, dptr);
    if (!buffer)
        return CUDA_ERROR_INVALID_VALUE;
    struct queued_free *queued = work_new_marker(sizeof *queued, run_free);
    queued->address = dptr;
    lane_add(lane, &queued->work);
    work_start(&queued->work);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    ENTER(NEEDS_CONTEXT);
    return memory_allocate_on_host(MEMORY_PINNED, bytesize, pp);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)Flags; /* with unified addresses, all pinned memory is portable and mapped */
    return memory_allocate_on_host(MEMORY_PINNED, bytesize, pp);
}

CUresult cuMemFreeHost(void *p)
{
    ENTER(NEEDS_CONTEXT);
    return !p || memory_release(MEMORY_PINNED, (CUdeviceptr)p) ? CUDA_SUCCESS
                                                               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned int Flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)Flags;
    const struct block *known = space_find_block((CUdeviceptr)p, bytesize);
    if (known && known->kind == MEMORY_REGISTERED)
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    if (known || !p || bytesize == 0)
        return CUDA_ERROR_INVALID_VALUE;
    add_host_buffer(MEMORY_REGISTERED, p, bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    ENTER(NEEDS_CONTEXT);
    return memory_release(MEMORY_REGISTERED, (CUdeviceptr)p)
               ? CUDA_SUCCESS
               : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned int Flags)
{
    ENTER(NEEDS_CONTEXT);
    const struct buffer *buffer = space_find((CUdeviceptr)p);
    if (Flags != 0 || !buffer || buffer->block->kind < MEMORY_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    *pdptr = (CUdeviceptr)p;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    ENTER(NEEDS_CONTEXT);
    *free = CARD_BYTES - heap_used_bytes(context_current()->card);
    *total = CARD_BYTES;
    return CUDA_SUCCESS;
}
