#include "src/shm/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(SEGMENT_DOORBELL + SEGMENT_DOORBELL_BYTES + 4 * KIB <= SEGMENT_BYTES,
               "a staggered segment fits");
_Static_assert(sizeof(struct arena_header) <= ARENA_HEADER_BYTES, "the header fits");
_Static_assert(sizeof(struct gpu_map) <= ARENA_GPU_MAP_BYTES, "the GPU map fits");

static size_t bytes_for(int ranks)
{
    const size_t relays = ranks > ORDER_GROUP ? (size_t)ranks * MAILBOXES_PER_RANK : 0;
    return arena_segments_end(ranks) + relays * ARENA_RELAYS_BYTES + arena_channels_bytes(ranks);
}

/* Past this limit the kernel would answer with SIGXFSZ. */
static bool within_file_limit(size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= bytes;
}

static int allocate(int fd, size_t offset, size_t bytes)
{
    int error = EINTR;
    while (error == EINTR)
        error = posix_fallocate(fd, (off_t)offset, (off_t)bytes);
    return error;
}

static int map(int fd, size_t bytes, struct arena *arena)
{
    char *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (base == MAP_FAILED)
        return errno;
    /* A core dump would otherwise fill every hole. */
    (void)madvise(base, bytes, MADV_DONTDUMP);
    *arena = (struct arena){base, bytes, fd};
    return 0;
}

int arena_create(int ranks, struct arena *arena, struct arena_locator *locator)
{
    size_t bytes = bytes_for(ranks);
    if (!within_file_limit(bytes))
        return EFBIG;
    int fd = memfd_create("allfold", MFD_CLOEXEC);
    if (fd < 0)
        return errno;
    struct stat file = {0};
    int error = 0;
    if (fchmod(fd, S_IRUSR | S_IWUSR) != 0 || ftruncate(fd, (off_t)bytes) != 0 ||
        fstat(fd, &file) != 0)
        error = errno;
    if (error == 0)
        error = allocate(fd, 0, ARENA_HEADER_BYTES);
    if (error == 0)
        error = map(fd, bytes, arena);
    if (error != 0) {
        close(fd);
        return error;
    }
    *locator = (struct arena_locator){getpid(), fd, file.st_dev, file.st_ino};
    return 0;
}

static bool is_arena(const struct stat *file, const struct arena_locator *locator, int ranks)
{
    return file->st_dev == locator->device && file->st_ino == locator->inode &&
           (size_t)file->st_size == bytes_for(ranks);
}

int arena_adopt(int fd, const struct arena_locator *locator, int ranks, struct arena *arena)
{
    struct stat file;
    int error = fstat(fd, &file) != 0 ? errno : 0;
    if (error == 0)
        error = is_arena(&file, locator, ranks) ? map(fd, bytes_for(ranks), arena) : ESRCH;
    if (error != 0)
        close(fd);
    return error;
}

int arena_attach(const struct arena_locator *locator, int ranks, struct arena *arena)
{
    char path[64];
    (void)snprintf(path, sizeof(path), "/proc/%d/fd/%d", locator->pid, locator->fd);
    /* In another PID namespace the path leads to a stranger's file, which must not be opened. */
    struct stat file;
    if (stat(path, &file) != 0)
        return errno;
    if (!is_arena(&file, locator, ranks))
        return ESRCH;
    /* The owner may die meanwhile, and its number go to another process. */
    int fd = open(path, O_RDWR | O_CLOEXEC);
    return fd < 0 ? errno : arena_adopt(fd, locator, ranks, arena);
}

void arena_detach(struct arena *arena)
{
    if (arena->base == NULL)
        return;
    munmap(arena->base, arena->bytes);
    close(arena->fd);
    arena->base = NULL;
}

bool arena_allocate(const struct arena *arena, const void *start, size_t bytes)
{
    return allocate(arena->fd, (size_t)((const char *)start - arena->base), bytes) == 0;
}

void *arena_map_again(const struct arena *arena, const void *start, size_t bytes)
{
    void *view = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, arena->fd,
                      (const char *)start - arena->base);
    return view != MAP_FAILED ? view : NULL;
}

uint64_t arena_allocated(const struct arena *arena)
{
    struct stat file;
    return arena->base != NULL && fstat(arena->fd, &file) == 0 ? (uint64_t)file.st_blocks * 512 : 0;
}
