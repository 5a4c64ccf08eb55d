#include "mpi/front/back_end.h"

#include "config.h"
#include "mpi/front/chain.h"
#include "mpi/front/loader.h"
#include "mpi/front/rebind.h"
#include "src/base/message.h"
#include "src/base/objects.h"
#include "src/base/sizes.h"
#include "src/cuda/observer.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The soname tells an ABI's version, and the symbol whose it is: Open MPI 1.10 was libmpi.so.12
 * too. The back end for Open MPI needs that very soname, so the loader gives it the program's copy.
 */
static const struct abi {
    const char *name;
    const char *soname;
    const char *symbol;
} abis[] = {{"openmpi", "libmpi.so.40", "ompi_mpi_comm_world"},
            {"mpich", "libmpi*.so.12", "MPIR_Dup_fn"},
            {"standard", "libmpi_abi.so.1", "PMPI_Abi_get_version"}};

static bool sees_completions(void)
{
    bool sees = true;
    for (enum entry entry = 0; sees && !entry_is_own(entry); entry++)
        sees = !entry_takes_requests(entry) || entry_file_ahead(entry) == NULL;
    (void)dlerror(); /* the program must not find our misses there */
    return sees;
}

static struct front front = {.version = PACKAGE_VERSION,
                             .sees_completions = sees_completions,
#ifdef HAVE_CUDA
                             .observer = &own_observer
#endif
};

static _Atomic(const void *) first_mpi; /* releases `library` */
static struct dl_phdr_info library;     /* the back end; empty if there is none */

__attribute__((constructor)) static void note_heap(void)
{
    if (front.heap_start == 0)
        front.heap_start = (uintptr_t)sbrk(0);
}

static const struct abi *abi_of(const void *mpi)
{
    const struct dl_phdr_info object = chain_holder(mpi);
    for (const struct abi *abi = abis; abi < abis + LENGTH_OF(abis); abi++)
        if (fnmatch(abi->soname, object_soname(&object), 0) == 0 &&
            object_export(&object, abi->symbol) != NULL)
            return abi;
    return NULL;
}

/* Beside the front's file. The loader's folder still holds after a change of directory. */
static bool locate(const struct abi *abi, char path[PATH_MAX])
{
    char origin[PATH_MAX];
    char real[PATH_MAX];
    void *own = object_open(&front);
    if (own == NULL || dlinfo(own, RTLD_DI_ORIGIN, origin) != 0 ||
        snprintf(path, PATH_MAX, "%s/%s", origin, basename(object_file(&front))) >= PATH_MAX ||
        realpath(path, real) == NULL)
        return false;
    *strrchr(real, '/') = '\0';
    return snprintf(path, PATH_MAX, "%s/allfold/%s.so", real, abi->name) < PATH_MAX;
}

/* Returns NULL, or what is wrong. */
static const char *attach(const char *path)
{
    const unsigned long long loads = rebind_loads();
    void *loaded = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    front.sees_loads = rebind_loads() != loads; /* not if it came with a module, for one */
    attach_function *function =
        loaded != NULL ? (attach_function *)dlsym(loaded, "back_end_attach") : NULL;
    const char *fault = function != NULL ? function(&front) : dlerror();
    if (fault != NULL)
        return fault;
    library = chain_holder((const void *)function);
    loader_listen((load_function *)object_export(&library, "back_end_note_load"));
    loader_note_load();
    return NULL;
}

bool back_end_is_first_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                        "SLURM_PROCID"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        const char *rank = getenv(names[i]);
        if (rank != NULL)
            return strcmp(rank, "0") == 0;
    }
    return true;
}

void back_end_load(const void *mpi)
{
    char path[PATH_MAX] = "";
    note_heap(); /* another library's constructor may call MPI before ours has run */
    chain_pin((any_function *)mpi);
    chain_survey(0, ENTRY_COUNT - 1); /* Open MPI 4 is about to make itself global */
    front.mpi = object_open(mpi);
    const struct abi *abi = abi_of(mpi);
    if (abi != NULL && locate(abi, path) && access(path, F_OK) == 0) {
        const char *fault = attach(path);
        if (fault != NULL)
            message_say("cannot use %s: %s; the program runs without Allfold", path, fault);
    } else if (back_end_is_first_rank() && abi != NULL) {
        message_say("this program's MPI (%s) needs the back end %s, which is not installed; it "
                    "runs without Allfold",
                    object_file(mpi), path);
    } else if (back_end_is_first_rank()) {
        message_say("this program's MPI (%s) has neither Open MPI's ABI, MPICH's nor the standard "
                    "one; it runs without Allfold",
                    object_file(mpi));
    }
    atomic_store_explicit(&first_mpi, mpi, memory_order_release);
}

const void *back_end_mpi(void)
{
    return atomic_load_explicit(&first_mpi, memory_order_acquire);
}

struct wrapper *back_end_wrapper(enum entry entry)
{
    char symbol[NAME_MAX];
    (void)snprintf(symbol, sizeof(symbol), "wrapper_%s", entry_name(entry));
    return back_end_mpi() != NULL ? object_export(&library, symbol) : NULL;
}
