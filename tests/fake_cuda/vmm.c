/* Virtual memory management. Behind a reservation lies a range of host addresses, into which each
 * piece maps its part of a heap. A descriptor is a small file that says where that part is. */
#include "tests/fake_cuda/vmm.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/context.h"
#include "tests/fake_cuda/link.h"
#include "tests/fake_cuda/space.h"
#include "tests/fake_cuda/stream.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

struct shared {
    int pid, fd;
    uint64_t block_index, block_serial;
    CUmemAllocationProp properties;
};

static struct physical *physicals;

static bool is_granular(size_t bytes)
{
    return bytes > 0 && bytes % BLOCK_UNIT == 0;
}

static bool is_on_host(const CUmemAllocationProp *properties)
{
    return properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
}

static struct block *reservation(CUdeviceptr address, size_t bytes)
{
    struct block *block = space_find_block(address, 1);
    bool fits = block && block->kind == MEMORY_VMM && !block->entry && is_granular(bytes) &&
                bytes <= block->address + block->bytes - address;
    return fits ? block : NULL;
}

/* Whether whole pieces fill the range. */
static bool is_mapped(CUdeviceptr address, size_t bytes)
{
    const CUdeviceptr end = address + bytes;
    if (!reservation(address, bytes))
        return false;
    for (const struct buffer *piece;
         address < end && (piece = space_find_start(MEMORY_VMM, address));)
        address += piece->bytes;
    return address == end;
}

static char *shut_pages(char *at, size_t bytes)
{
    char *pages = mmap(at, bytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
    if (pages == MAP_FAILED)
        die("out of host addresses");
    return pages;
}

static CUmemGenericAllocationHandle add_physical(struct physical made)
{
    struct physical *physical = zeroed(sizeof *physical);
    *physical = made;
    physical->next = physicals;
    physical->handles = 1;
    physicals = physical;
    return (uintptr_t)physical;
}

static struct physical *physical_of(CUmemGenericAllocationHandle handle)
{
    for (struct physical *physical = physicals; physical; physical = physical->next)
        if ((uintptr_t)physical == handle && physical->handles > 0)
            return physical;
    die("%#llx is no handle of VMM memory, or has been released", handle);
}

static void remove_if_unused(struct physical *physical)
{
    if (physical->handles > 0 || physical->mappings > 0)
        return;
    if (physical->heap) {
        atomic_fetch_sub(&physical->entry->holders, 1);
        heap_detach(physical->heap);
    } else {
        space_remove_block(physical->block);
    }
    struct physical **link = &physicals;
    while (*link != physical)
        link = &(*link)->next;
    *link = physical->next;
    free(physical);
}

uint64_t vmm_count_imports(void)
{
    uint64_t count = 0;
    for (const struct physical *physical = physicals; physical; physical = physical->next)
        count += physical->heap != NULL;
    return count;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    ENTER(NEEDS_INIT);
    (void)prop, (void)option;
    *granularity = BLOCK_UNIT;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    (void)addr; /* a hint */
    if (!is_granular(size) || alignment > BLOCK_UNIT || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    struct block *block = space_add_block(MEMORY_VMM, NULL, size);
    if (!block)
        return CUDA_ERROR_OUT_OF_MEMORY;
    block->memory = shut_pages(NULL, size);
    *ptr = block->address;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    ENTER(NEEDS_INIT);
    struct block *block = reservation(ptr, size);
    if (!block || block->bytes != size || block->buffers)
        return CUDA_ERROR_INVALID_VALUE;
    munmap(block->memory, size);
    space_remove_block(block);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    if (!is_granular(size) || !context_of_device(prop->location.id) || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    struct block *block = space_add_block(MEMORY_VMM, NULL, size);
    if (!block)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!space_back_block(block, is_on_host(prop) ? 0 : prop->location.id)) {
        space_remove_block(block);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *handle =
        add_physical((struct physical){.properties = *prop, .entry = block->entry, .block = block});
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *addr)
{
    ENTER(NEEDS_INIT);
    const struct buffer *piece = space_find((CUdeviceptr)addr);
    if (!piece || !piece->physical)
        return CUDA_ERROR_INVALID_VALUE;
    piece->physical->handles++;
    *handle = (uintptr_t)piece->physical;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER(NEEDS_INIT);
    struct physical *physical = physical_of(handle);
    physical->handles--;
    remove_if_unused(physical);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *prop,
                                                CUmemGenericAllocationHandle handle)
{
    ENTER(NEEDS_INIT);
    *prop = physical_of(handle)->properties;
    return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType handleType,
                                      unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    const struct physical *physical = physical_of(handle);
    if (handleType != DESCRIPTOR || !(physical->properties.requestedHandleTypes & DESCRIPTOR) ||
        physical->heap || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    const struct heap *heap = heap_own();
    const struct shared shared = {heap->pid, heap->fd,
                                  (uint64_t)(physical->entry - heap->file->blocks),
                                  physical->entry->serial, physical->properties};
    int fd = memfd_create("fake_cuda_piece", MFD_CLOEXEC);
    if (fd < 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (write(fd, &shared, sizeof shared) != sizeof shared)
        die("cannot write a descriptor's file");
    *(int *)shareableHandle = fd;
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
                                        CUmemAllocationHandleType shHandleType)
{
    ENTER(NEEDS_INIT);
    struct shared shared;
    if (shHandleType != DESCRIPTOR ||
        pread((int)(intptr_t)osHandle, &shared, sizeof shared, 0) != sizeof shared)
        return CUDA_ERROR_INVALID_VALUE;
    struct heap *heap = heap_attach(shared.pid, shared.fd);
    if (!heap)
        return CUDA_ERROR_INVALID_VALUE;
    struct ledger_block *entry = &heap->file->blocks[shared.block_index];
    if (!atomic_load(&entry->owned) || entry->serial != shared.block_serial)
        die("a descriptor is imported after process %d has freed its memory", shared.pid);
    shared.properties.location.id = device_of_card(entry->card);
    if (shared.properties.location.id < 0) {
        heap_detach(heap);
        return CUDA_ERROR_INVALID_DEVICE;
    }
    atomic_fetch_add(&entry->holders, 1);
    *handle = add_physical(
        (struct physical){.properties = shared.properties, .entry = entry, .heap = heap});
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    struct block *block = reservation(ptr, size);
    struct physical *physical = physical_of(handle);
    if (!block || space_find_in_block(block, ptr, size) || size != physical->entry->bytes ||
        offset != 0 || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    const struct heap *heap = physical->heap ? physical->heap : heap_own();
    if (mmap(block->memory + (ptr - block->address), size, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED, heap->fd, (off_t)physical->entry->offset) == MAP_FAILED)
        die("cannot map a piece");
    block->lies_on_host = is_on_host(&physical->properties);
    block->device = device_of_card(physical->entry->card);
    space_add_buffer(block, ptr, size)->physical = physical;
    physical->mappings++;
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    ENTER(NEEDS_INIT);
    if (!is_mapped(ptr, size) || !desc || count == 0)
        return CUDA_ERROR_INVALID_VALUE;
    for (struct buffer *piece = space_find(ptr); piece && piece->address < ptr + size;
         piece = piece->next)
        for (size_t i = 0; i < count; i++) {
            const struct CUctx_st *context = context_of_device(desc[i].location.id);
            const enum link link =
                context ? link_between(context->card, piece->physical->entry->card) : LINK_NONE;
            if (link == LINK_NONE || link == LINK_CONFINED)
                return CUDA_ERROR_INVALID_DEVICE;
            piece->access |= 1U << desc[i].location.id;
        }
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    ENTER(NEEDS_INIT);
    if (!is_mapped(ptr, size))
        return CUDA_ERROR_INVALID_VALUE;
    const struct block *block = reservation(ptr, size);
    const struct buffer *first = space_find(ptr);
    for (CUdevice device = 0; first->physical->heap && device < device_count(); device++)
        if (first->access >> device & 1)
            work_finish(context_of_device(device));
    shut_pages(block->memory + (ptr - block->address), size);
    for (struct buffer *piece; (piece = space_find_in_block(block, ptr, size));) {
        struct physical *physical = piece->physical;
        space_remove_buffer(piece);
        physical->mappings--;
        remove_if_unused(physical);
    }
    return CUDA_SUCCESS;
}
