#include "tests/fake_cuda/heap.h"
#include "tests/fake_cuda/call.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct heap *heaps;

static struct heap *map_heap(int pid, int fd)
{
    size_t bytes = sizeof(struct heap_file);
    void *file = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
    if (file == MAP_FAILED)
        die("cannot map the heap of process %d: %s", pid, strerror(errno));
    madvise(file, bytes, MADV_DONTDUMP);
    struct heap *heap = zeroed(sizeof *heap);
    *heap = (struct heap){heaps, pid, fd, 1, file};
    heaps = heap;
    return heap;
}

struct heap *heap_own(void)
{
    static struct heap *own;
    if (!own) {
        int fd = memfd_create("fake_cuda", MFD_CLOEXEC);
        if (fd < 0 || ftruncate(fd, sizeof(struct heap_file)) != 0)
            die("cannot make a heap: %s", strerror(errno));
        own = map_heap(getpid(), fd);
    }
    return own;
}

struct heap *heap_attach(int pid, int owner_fd)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, owner_fd);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    for (struct heap *heap = heaps; heap; heap = heap->next) {
        if (heap->pid == pid) {
            close(fd);
            heap->users++;
            return heap;
        }
    }
    return map_heap(pid, fd);
}

void heap_detach(struct heap *heap)
{
    if (--heap->users > 0)
        return;
    struct heap **link = &heaps;
    while (*link != heap)
        link = &(*link)->next;
    *link = heap->next;
    munmap(heap->file, sizeof *heap->file);
    close(heap->fd);
    free(heap);
}

size_t heap_used_bytes(int card)
{
    const struct heap_file *file = heap_own()->file;
    size_t bytes = 0;
    for (size_t i = 0; i < file->blocks_used; i++)
        if (atomic_load(&file->blocks[i].holders) > 0 && file->blocks[i].card == card)
            bytes += file->blocks[i].bytes;
    return bytes;
}

struct ledger_block *heap_add_block(int card, size_t offset, size_t bytes)
{
    static uint64_t last_serial;
    struct heap_file *file = heap_own()->file;
    size_t i = 0;
    while (i < file->blocks_used && atomic_load(&file->blocks[i].holders) > 0)
        i++;
    if (bytes > CARD_BYTES - heap_used_bytes(card) || i == HEAP_BYTES / BLOCK_UNIT)
        return NULL;
    if (i == file->blocks_used)
        file->blocks_used++;
    file->blocks[i] = (struct ledger_block){1, true, card, ++last_serial, offset, bytes};
    return &file->blocks[i];
}

/* Its pages can go even while it is imported: any use of such a mapping aborts. */
void heap_remove_block(struct ledger_block *block)
{
    atomic_store(&block->owned, false);
    if (fallocate(heap_own()->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)block->offset,
                  (off_t)block->bytes) != 0)
        die("cannot release a block: %s", strerror(errno));
    atomic_fetch_sub(&block->holders, 1);
}

bool heap_is_untouched(const void *memory, size_t bytes)
{
    for (const struct heap *heap = heaps; heap; heap = heap->next) {
        uintptr_t offset = (uintptr_t)memory - (uintptr_t)heap->file->memory;
        /* The ledger follows the memory, so there always is data further on. */
        if (offset < HEAP_BYTES)
            return lseek(heap->fd, (off_t)offset, SEEK_DATA) >= (off_t)(offset + bytes);
    }
    return false;
}
