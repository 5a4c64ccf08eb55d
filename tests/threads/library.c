#include "tests/threads/library.h"

#include "config.h"
#include "mpi/front/interface.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void give_up(const char *problem)
{
    fprintf(stderr, "%s\n", problem);
    _Exit(EXIT_FAILURE);
}

static void *find(void *back_end, const char *name)
{
    void *symbol = dlsym(back_end, name);
    if (symbol == NULL)
        give_up(dlerror());
    return symbol;
}

static void passed_on(void)
{
    give_up("Allfold has left a call to the MPI");
}

static any_function *wrap(void *back_end, const char *name, any_function *next)
{
    struct wrapper *wrapper = find(back_end, name);
    wrapper->next = next;
    return wrapper->function;
}

#define WRAP(name, next) \
    (__typeof__(name) *)wrap(back_end, "wrapper_" #name, (any_function *)(next))

static bool sees_completions(void)
{
    return true;
}

struct library library_load(int rank)
{
    char path[32];
    snprintf(path, sizeof(path), "./rank%d.so", rank);
    void *back_end = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (back_end == NULL)
        give_up(dlerror());
    const struct front front = {.version = PACKAGE_VERSION,
                                .mpi = dlopen(NULL, RTLD_NOW),
                                .sees_completions = sees_completions,
                                .heap_start = (uintptr_t)sbrk(0)};
    const char *fault = ((attach_function *)find(back_end, "back_end_attach"))(&front);
    if (fault != NULL)
        give_up(fault);
    return (struct library){.init_thread = WRAP(MPI_Init_thread, PMPI_Init_thread),
                            .comm_free = WRAP(MPI_Comm_free, PMPI_Comm_free),
                            .allreduce = WRAP(MPI_Allreduce, passed_on),
                            .reduce = WRAP(MPI_Reduce, passed_on),
                            .reduce_scatter_block = WRAP(MPI_Reduce_scatter_block, passed_on),
                            .reduce_scatter = WRAP(MPI_Reduce_scatter, passed_on),
                            .scan = WRAP(MPI_Scan, passed_on),
                            .bcast = WRAP(MPI_Bcast, PMPI_Bcast),
                            .iscan = WRAP(MPI_Iscan, passed_on),
                            .iallreduce = WRAP(MPI_Iallreduce, passed_on),
                            .ireduce = WRAP(MPI_Ireduce, passed_on),
                            .ireduce_scatter_block = WRAP(MPI_Ireduce_scatter_block, passed_on),
                            .ireduce_scatter = WRAP(MPI_Ireduce_scatter, passed_on),
                            .allreduce_init = (__typeof__((struct library){0}.allreduce_init))wrap(
                                back_end, "wrapper_MPI_Allreduce_init", passed_on),
                            .start = WRAP(MPI_Start, passed_on),
                            .wait = WRAP(MPI_Wait, PMPI_Wait),
                            .request_free = WRAP(MPI_Request_free, passed_on),
                            .own_allreduce = WRAP(allfold_allreduce, NULL),
                            .last_detail = WRAP(allfold_last_detail, NULL)};
}

/* ThreadSanitizer knows memory by its address, so all ranks must use one mapping of their shared
 * file. The linker sends the back ends' calls here. */
static struct {
    pthread_mutex_t lock;
    ino_t inode;
    _Atomic(void *) address;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
__typeof__(mmap) __wrap_mmap;
__typeof__(munmap) __wrap_munmap;

void *__wrap_mmap(void *hint, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    struct stat file;
    if ((flags & MAP_SHARED) == 0 || fstat(fd, &file) != 0)
        return mmap(hint, bytes, protection, flags, fd, offset);
    pthread_mutex_lock(&shared.lock);
    if (shared.address == NULL) {
        shared.inode = file.st_ino;
        shared.address = mmap(hint, bytes, protection, flags, fd, offset);
    }
    if (shared.inode != file.st_ino || offset != 0)
        give_up("the ranks share more than one mapping");
    pthread_mutex_unlock(&shared.lock);
    return shared.address;
}

int __wrap_munmap(void *address, size_t bytes)
{
    return address == shared.address ? 0 : munmap(address, bytes);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)
