#include "mpi/front/cuda_imports.h"

#include "mpi/front/loader.h"
#include "src/base/objects.h"
#include "src/cuda/interpose.h"
#include "src/cuda/observer.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

/* dlsym.c serves no other processors. */
#ifdef __aarch64__
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#else
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#endif

static bool needs_driver(const struct dl_phdr_info *object)
{
    for (int i = 0; object_need(object, i) != NULL; i++)
        if (strcmp(object_need(object, i), DRIVER_LIBRARY) == 0)
            return true;
    return false;
}

/* What the loader would bind at the first call: a profiler's function, or the driver's. */
static void *resolve(const char *name)
{
    void *function = loader_dlsym(RTLD_DEFAULT, name);
    return object_defines(function) ? function : own_observer.driver_symbol(name);
}

static bool wrap_import(const struct import *import, void *unused)
{
    (void)unused;
    bool is_function =
        import->relocation == CALL_SLOT ||
        (import->relocation == ADDRESS_SLOT && ELF64_ST_TYPE(import->symbol->st_info) == STT_FUNC);
    if (!is_function || import->symbol->st_shndx != SHN_UNDEF || !interpose_wraps(import->name))
        return false;
    void *bound = __atomic_load_n(import->slot, __ATOMIC_RELAXED);
    bool is_lazy = object_holds(import->object, bound);
    void *wrapper = interpose_symbol(import->name, is_lazy ? resolve(import->name) : bound);
    if (wrapper != NULL && wrapper != bound && !import_store(import, wrapper))
        observer_note_wrapper(false);
    return false;
}

static void wrap_object(const struct dl_phdr_info *object)
{
    (void)object_visit_imports(object, wrap_import, NULL);
}

/* A thread that finds another at it must not wait: it may be within dlopen. */
static bool wrap_all(void)
{
    static atomic_flag busy = ATOMIC_FLAG_INIT;
    static unsigned long long loads_before;
    if (atomic_flag_test_and_set_explicit(&busy, memory_order_acquire))
        return false;
    unsigned long long loads = objects_loaded();
    if (loads != loads_before)
        objects_visit(needs_driver, wrap_object);
    loads_before = loads;
    loader_note_load(); /* should a driver ever come without start files */
    atomic_flag_clear_explicit(&busy, memory_order_release);
    return true;
}

/* To list the objects takes a lock that dlopen takes, and dlsym does not; and Python can hold it
 * while it waits for its own. So that is done once for a library, and only for the driver's sake.
 */
void cuda_imports_wrap_for(void *library)
{
    enum { REMEMBERED = 251 };
    static _Atomic(void *) done[REMEMBERED];
    _Atomic(void *) *place = &done[(uintptr_t)library % REMEMBERED];
    if (!observer_is_looking_up() && atomic_load_explicit(place, memory_order_relaxed) != library &&
        loader_dlsym(library, "cuInit") != NULL && wrap_all())
        atomic_store_explicit(place, library, memory_order_relaxed);
}

__attribute__((constructor)) static void wrap_at_start(void)
{
    if (loader_is_interposed())
        (void)wrap_all();
    (void)dlerror(); /* the program must not find our misses there */
}
