/* The addresses that the driver knows: blocks, and the buffers within them. Device addresses lie in
 * a range that the host can neither read nor write; their bytes are in a heap. */
#ifndef ALLFOLD_FAKE_CUDA_SPACE_H
#define ALLFOLD_FAKE_CUDA_SPACE_H

#include "tests/fake_cuda/heap.h"

#include <cuda.h>

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_POOL,
    MEMORY_VMM,
    MEMORY_IMPORTED,
    /* The host can touch the rest. */
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED
};

struct block {
    struct block *next; /* by address */
    enum memory_kind kind;
    CUdeviceptr address;
    size_t bytes;
    char *memory;
    CUcontext context; /* with which it dies; none for pool and VMM memory */
    CUdevice device;
    bool lies_on_host;          /* VMM memory; the host has no access all the same */
    struct heap *heap;          /* if imported */
    struct ledger_block *entry; /* in our ledger, or in the exporter's */
    struct buffer *buffers;
};

/* What a handle of cuMemCreate's names. It lasts while it has handles or mappings. */
struct physical {
    struct physical *next;
    int handles, mappings;
    CUmemAllocationProp properties;
    struct ledger_block *entry;
    struct block *block; /* if it is ours: holds the bytes, at addresses that nobody is told */
    struct heap *heap;   /* if imported */
};

struct buffer {
    struct buffer *next; /* by address */
    struct block *block;
    CUdeviceptr address;
    size_t bytes;
    uint64_t id;
    /* If imported: opens less closes, and the exporter's id for it at the last open. */
    int references;
    uint64_t exported_id;
    /* A piece of VMM memory. */
    struct physical *physical;
    unsigned access; /* a bit for each device */
};

static inline size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static inline char *host_pointer(CUdeviceptr address)
{
    return (char *)address;
}

/* The first block. */
struct block *space_blocks(void);

/* A block of the current context, with nothing behind it yet: at `memory` for the kinds that the
 * host can touch, else at the lowest free device address. NULL if there is none. */
struct block *space_add_block(enum memory_kind kind, void *memory, size_t bytes);

/* Puts our heap behind a block of device addresses. False if the card is full. */
bool space_back_block(struct block *block, CUdevice device);

void space_remove_block(struct block *block);

struct buffer *space_add_buffer(struct block *block, CUdeviceptr address, size_t bytes);

/* The block goes with its last buffer, unless it is a VMM reservation. */
void space_remove_buffer(struct buffer *buffer);

void space_remove_context(CUcontext context);

/* The first that overlaps these bytes, or NULL. */
struct block *space_find_block(CUdeviceptr address, size_t bytes);
struct buffer *space_find_in_block(const struct block *block, CUdeviceptr address, size_t bytes);

/* The buffer that holds this address; the buffer of this kind that starts at it. */
struct buffer *space_find(CUdeviceptr address);
struct buffer *space_find_start(enum memory_kind kind, CUdeviceptr address);

/* Pieces of another process's VMM memory count as imported too. */
uint64_t space_count(enum memory_kind kind);

/* Where the ledger has, or would have, a buffer at this device address. */
struct ledger_buffer *space_ledger_entry(const struct block *block, CUdeviceptr address);

/* Whether this is ordinary host memory, of which the driver knows nothing. */
bool space_is_pageable(CUdeviceptr address);

/* The bytes behind a range, which must lie within one live buffer; else `user` is blamed. */
char *space_resolve(CUdeviceptr address, size_t bytes, const char *user);

#endif
