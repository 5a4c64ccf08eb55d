/* A page of shared memory lies on the NUMA node of whoever allocates it, or else first touches it.
 * This is a program of its own, since it replaces posix_fallocate to see who allocates what. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/mpi/trial.h"

/* The arena's layout, in units of the smallest page. */
enum { PAGE = 4096, COMMON_PAGES = 4, SEGMENT_PAGES = 3584, MOST_RANKS = 8 };
enum { PAGES = COMMON_PAGES + (MOST_RANKS * SEGMENT_PAGES) };

static unsigned char allocated[PAGES];
static int arena = -1;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int posix_fallocate(int fd, off_t offset, off_t bytes)
{
    char path[64];
    char name[64] = "";
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (readlink(path, name, sizeof(name) - 1) > 0 && strstr(name, "memfd:allfold") != NULL) {
        arena = fd;
        for (off_t page = offset / PAGE; page * PAGE < offset + bytes && page < PAGES; page++)
            allocated[page] = 1;
    }
    return fallocate(fd, 0, offset, bytes) == 0 ? 0 : errno;
}

BEHAVIOUR(each_rank_allocates_its_own_shared_memory)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 2 * MIB);
    for (size_t bytes = 8; bytes <= 2 * MIB; bytes *= 4) {
        trial_shuffle(&trial, bytes);
        trial_run(&trial);
    }
    trial_close(&trial);

    struct stat file;
    if (job.ranks > MOST_RANKS || fstat(arena, &file) != 0)
        give_up("too many ranks, or no shared memory");
    if (file.st_blksize != PAGE)
        skip_job("shared memory has larger pages here");
    for (int page = COMMON_PAGES; page < PAGES; page++)
        expect(!allocated[page] || (page - COMMON_PAGES) / SEGMENT_PAGES == job.rank,
               "page %d is another rank's", page);

    PMPI_Allreduce(MPI_IN_PLACE, allocated, PAGES, MPI_UNSIGNED_CHAR, MPI_MAX, MPI_COMM_WORLD);
    long pages = 0;
    for (int page = 0; page < PAGES; page++)
        pages += allocated[page];
    fstat(arena, &file);
    long touched = (file.st_blocks * 512 / PAGE) - pages;
    expect(touched == 0, "%ld pages were touched that nobody had allocated", touched);
}
