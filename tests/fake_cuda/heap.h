/* The bytes behind a process's device addresses, with a ledger of what is allocated: one sparse
 * memfd, which the processes that import from it map too. */
#ifndef ALLFOLD_FAKE_CUDA_HEAP_H
#define ALLFOLD_FAKE_CUDA_HEAP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HEAP_BYTES ((size_t)128 << 30)
#define CARD_BYTES ((size_t)80 << 30)
#define BLOCK_UNIT ((size_t)2 << 20)
#define BUFFER_UNIT ((size_t)512)

/* A block takes up the card's memory for as long as anybody holds it. */
struct ledger_block {
    atomic_int holders; /* the owner and the importers; at 0 the entry is free */
    atomic_bool owned;
    int card;
    uint64_t serial;
    size_t offset, bytes;
};

struct ledger_buffer {
    _Atomic uint64_t id; /* 0 once freed */
    size_t bytes;
};

/* Only the owner writes it, apart from `holders`. */
struct heap_file {
    char memory[HEAP_BYTES];
    struct ledger_buffer buffers[HEAP_BYTES / BUFFER_UNIT]; /* by offset; exportable ones only */
    struct ledger_block blocks[HEAP_BYTES / BLOCK_UNIT];
    size_t blocks_used;
};

struct heap {
    struct heap *next;
    int pid; /* its owner */
    int fd;  /* in this process; the owner's names it to others */
    int users;
    struct heap_file *file;
};

struct heap *heap_own(void);

/* Another process's; NULL if that has ended. */
struct heap *heap_attach(int pid, int owner_fd);
void heap_detach(struct heap *heap);

/* Blocks of our own heap. The first returns NULL when the card is full. */
struct ledger_block *heap_add_block(int card, size_t offset, size_t bytes);
void heap_remove_block(struct ledger_block *block);
size_t heap_used_bytes(int card);

/* Whether these bytes lie in a heap and were never touched, so that they read as zeros. */
bool heap_is_untouched(const void *memory, size_t bytes);

#endif
