#include "tests/fake_cuda/space.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/context.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static struct block *blocks;

static CUdeviceptr first_device_address(void)
{
    static CUdeviceptr first;
    if (!first) {
        void *range = mmap(NULL, HEAP_BYTES + BLOCK_UNIT, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (range == MAP_FAILED)
            die("cannot reserve device addresses: %s", strerror(errno));
        first = round_up((uintptr_t)range, BLOCK_UNIT);
    }
    return first;
}

static bool is_device_address(CUdeviceptr address)
{
    return address - first_device_address() < HEAP_BYTES;
}

static CUdeviceptr free_device_address(size_t bytes)
{
    CUdeviceptr address = first_device_address();
    for (const struct block *block = blocks; block; block = block->next)
        if (is_device_address(block->address) && block->address < address + bytes)
            address = block->address + block->bytes;
    return bytes <= HEAP_BYTES && is_device_address(address + bytes - 1) ? address : 0;
}

struct block *space_blocks(void)
{
    return blocks;
}

struct block *space_add_block(enum memory_kind kind, void *memory, size_t bytes)
{
    CUdeviceptr address = kind >= MEMORY_MANAGED ? (CUdeviceptr)memory : free_device_address(bytes);
    if (!address)
        return NULL;
    struct block **link = &blocks;
    while (*link && (*link)->address < address)
        link = &(*link)->next;
    struct block *block = zeroed(sizeof *block);
    *block = (struct block){
        .next = *link, .kind = kind, .address = address, .bytes = bytes, .memory = memory};
    if (kind != MEMORY_POOL && kind != MEMORY_VMM) {
        block->context = context_current();
        block->device = block->context->ordinal;
    }
    *link = block;
    return block;
}

bool space_back_block(struct block *block, CUdevice device)
{
    size_t offset = block->address - first_device_address();
    block->device = device;
    block->memory = heap_own()->file->memory + offset;
    block->entry = heap_add_block(context_of_device(device)->card, offset, block->bytes);
    return block->entry != NULL;
}

struct ledger_buffer *space_ledger_entry(const struct block *block, CUdeviceptr address)
{
    struct heap_file *file = (block->heap ? block->heap : heap_own())->file;
    return &file->buffers[(block->entry->offset + (address - block->address)) / BUFFER_UNIT];
}

struct buffer *space_add_buffer(struct block *block, CUdeviceptr address, size_t bytes)
{
    static uint64_t last_id;
    struct buffer **link = &block->buffers;
    while (*link && (*link)->address < address)
        link = &(*link)->next;
    struct buffer *buffer = zeroed(sizeof *buffer);
    *buffer = (struct buffer){
        .next = *link, .block = block, .address = address, .bytes = bytes, .id = ++last_id};
    *link = buffer;
    if (block->kind == MEMORY_DEVICE)
        *space_ledger_entry(block, address) = (struct ledger_buffer){buffer->id, bytes};
    return buffer;
}

static void unlink_buffer(struct block *block, struct buffer **link)
{
    struct buffer *buffer = *link;
    if (block->kind == MEMORY_DEVICE)
        atomic_store(&space_ledger_entry(block, buffer->address)->id, 0);
    *link = buffer->next;
    free(buffer);
}

void space_remove_block(struct block *block)
{
    while (block->buffers)
        unlink_buffer(block, &block->buffers);
    if (block->heap) {
        atomic_fetch_sub(&block->entry->holders, 1);
        heap_detach(block->heap);
    } else if (block->entry) {
        heap_remove_block(block->entry);
    } else if (block->kind == MEMORY_MANAGED || block->kind == MEMORY_PINNED) {
        munmap(block->memory, block->bytes);
    }
    struct block **link = &blocks;
    while (*link != block)
        link = &(*link)->next;
    *link = block->next;
    free(block);
}

void space_remove_buffer(struct buffer *buffer)
{
    struct block *block = buffer->block;
    struct buffer **link = &block->buffers;
    while (*link != buffer)
        link = &(*link)->next;
    unlink_buffer(block, link);
    if (!block->buffers && block->kind != MEMORY_VMM)
        space_remove_block(block);
}

void space_remove_context(CUcontext context)
{
    for (struct block *block = blocks, *next = NULL; block; block = next) {
        next = block->next;
        if (block->context == context)
            space_remove_block(block);
    }
}

struct block *space_find_block(CUdeviceptr address, size_t bytes)
{
    for (struct block *block = blocks; block; block = block->next)
        if (address < block->address + block->bytes)
            return block->address < address + bytes ? block : NULL;
    return NULL;
}

struct buffer *space_find_in_block(const struct block *block, CUdeviceptr address, size_t bytes)
{
    for (struct buffer *buffer = block->buffers; buffer; buffer = buffer->next)
        if (address < buffer->address + buffer->bytes)
            return buffer->address < address + bytes ? buffer : NULL;
    return NULL;
}

struct buffer *space_find(CUdeviceptr address)
{
    const struct block *block = space_find_block(address, 1);
    return block ? space_find_in_block(block, address, 1) : NULL;
}

struct buffer *space_find_start(enum memory_kind kind, CUdeviceptr address)
{
    struct buffer *buffer = space_find(address);
    return buffer && buffer->address == address && buffer->block->kind == kind ? buffer : NULL;
}

uint64_t space_count(enum memory_kind kind)
{
    uint64_t count = 0;
    for (const struct block *block = blocks; block; block = block->next)
        for (const struct buffer *buffer = block->buffers; buffer; buffer = buffer->next)
            count += block->kind == kind ||
                     (kind == MEMORY_IMPORTED && buffer->physical && buffer->physical->heap);
    return count;
}

bool space_is_pageable(CUdeviceptr address)
{
    return !is_device_address(address) && !space_find_block(address, 1);
}

/* The pieces of a VMM reservation join up; other buffers do not. */
static CUdeviceptr usable_end(const struct buffer *buffer)
{
    while (buffer->block->kind == MEMORY_VMM && buffer->next &&
           buffer->next->address == buffer->address + buffer->bytes)
        buffer = buffer->next;
    return buffer->address + buffer->bytes;
}

char *space_resolve(CUdeviceptr address, size_t bytes, const char *user)
{
    const struct buffer *buffer = space_find(address);
    if (!buffer)
        die("%s touches %#llx, which is in no live allocation or mapping", user, address);
    if (bytes > usable_end(buffer) - address)
        die("%s touches %zu bytes at %#llx, past the end of the %zu at %#llx", user, bytes, address,
            buffer->bytes, buffer->address);
    for (const struct buffer *piece = buffer;
         piece && piece->physical && piece->address < address + bytes; piece = piece->next)
        if (!piece->access || !atomic_load(&piece->physical->entry->owned))
            die("%s touches %#llx, a piece %s", user, piece->address,
                piece->access ? "that its exporter has freed" : "without access");
    const struct block *block = buffer->block;
    if (block->heap &&
        atomic_load(&space_ledger_entry(block, buffer->address)->id) != buffer->exported_id)
        die("%s touches %#llx, a mapping of memory that process %d has freed", user, address,
            block->heap->pid);
    return block->memory + (address - block->address);
}
