/* Legacy IPC. As on the card, a handle names a place in a block and not a buffer id, and an
 * importer maps each block once and counts the opens of each buffer. */
#include "src/base/clock.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/context.h"
#include "tests/fake_cuda/fake_cuda.h"
#include "tests/fake_cuda/link.h"
#include "tests/fake_cuda/space.h"
#include "tests/fake_cuda/stream.h"

#include <string.h>
#include <unistd.h>

#define HANDLE_MAGIC UINT64_C(0x66616b6563756461)

struct handle {
    uint64_t magic;
    int pid, fd;
    uint64_t block_index, block_serial;
    uint64_t offset, bytes; /* within the block */
};
_Static_assert(sizeof(struct handle) <= sizeof(CUipcMemHandle), "a handle fits");

CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr)
{
    ENTER(NEEDS_CONTEXT);
    const struct buffer *buffer = space_find(dptr);
    if (!buffer || buffer->block->kind != MEMORY_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    const struct block *block = buffer->block;
    const struct heap *heap = heap_own();
    struct handle handle = {.magic = HANDLE_MAGIC,
                            .pid = heap->pid,
                            .fd = heap->fd,
                            .block_index = (uint64_t)(block->entry - heap->file->blocks),
                            .block_serial = block->entry->serial,
                            .offset = buffer->address - block->address,
                            .bytes = buffer->bytes};
    memset(pHandle, 0, sizeof *pHandle);
    memcpy(pHandle, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

static CUresult may_open(const struct heap *heap, const struct handle *handle, unsigned flags)
{
    const struct ledger_block *entry = &heap->file->blocks[handle->block_index];
    const struct ledger_buffer *buffer =
        &heap->file->buffers[(entry->offset + handle->offset) / BUFFER_UNIT];
    if (!atomic_load(&entry->owned) || entry->serial != handle->block_serial ||
        !atomic_load(&buffer->id) || buffer->bytes != handle->bytes)
        return CUDA_ERROR_INVALID_HANDLE;
    int card = context_current()->card;
    if (link_between(card, entry->card) == LINK_CONFINED)
        return CUDA_ERROR_INVALID_VALUE;
    bool reachable = entry->card == card || (link_between(card, entry->card) != LINK_NONE &&
                                             (flags & CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    return reachable ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
}

static struct block *import_block(struct heap *heap, struct ledger_block *entry)
{
    for (struct block *block = space_blocks(); block; block = block->next)
        if (block->entry == entry && block->context == context_current())
            return block;
    struct block *block = space_add_block(MEMORY_IMPORTED, NULL, entry->bytes);
    if (block) {
        block->memory = heap->file->memory + entry->offset;
        block->device = device_of_card(entry->card);
        block->heap = heap;
        block->entry = entry;
        heap->users++;
        atomic_fetch_add(&entry->holders, 1);
    }
    return block;
}

static CUresult import_buffer(struct heap *heap, const struct handle *handle, CUdeviceptr *opened)
{
    struct block *block = import_block(heap, &heap->file->blocks[handle->block_index]);
    if (!block)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUdeviceptr address = block->address + handle->offset;
    struct buffer *buffer = space_find_in_block(block, address, handle->bytes);
    if (!buffer)
        buffer = space_add_buffer(block, address, handle->bytes);
    if (buffer->address != address || buffer->bytes != handle->bytes)
        return CUDA_ERROR_ALREADY_MAPPED;
    buffer->references++;
    buffer->exported_id = atomic_load(&space_ledger_entry(block, address)->id);
    *opened = address;
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned int Flags)
{
    ENTER(NEEDS_CONTEXT);
    struct handle parts;
    memcpy(&parts, &handle, sizeof parts);
    if (parts.magic != HANDLE_MAGIC)
        return CUDA_ERROR_INVALID_VALUE;
    if (parts.pid == getpid())
        return CUDA_ERROR_INVALID_CONTEXT;
    struct heap *heap = heap_attach(parts.pid, parts.fd);
    if (!heap)
        return CUDA_ERROR_INVALID_HANDLE;
    CUresult status = may_open(heap, &parts, Flags);
    if (status == CUDA_SUCCESS)
        status = import_buffer(heap, &parts, pdptr);
    heap_detach(heap);
    return status;
}

static _Atomic uint64_t close_delay_ns;

void fake_cuda_delay_closes(uint64_t nanoseconds)
{
    close_delay_ns = nanoseconds;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr)
{
    if (close_delay_ns != 0)
        clock_sleep(close_delay_ns);
    ENTER(NEEDS_CONTEXT);
    struct buffer *buffer = space_find_start(MEMORY_IMPORTED, dptr);
    if (!buffer)
        return CUDA_ERROR_INVALID_VALUE;
    if (buffer->references == 1)
        work_finish(buffer->block->context); /* another thread may open it meanwhile */
    if (--buffer->references == 0)
        space_remove_buffer(buffer);
    return CUDA_SUCCESS;
}
