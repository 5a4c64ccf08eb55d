#include "mpi/front/loader.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#define JOB_SYMBOL "__allfold_job"

struct job {
    void (*act)(void *argument);
    void *argument;
    bool has_begun;
};

static _Atomic(load_function *) on_load;
/* Volatile: glibc declares that dlsym never calls back. */
static _Thread_local struct job *volatile job __attribute__((tls_model("initial-exec")));

#ifdef FRONT_HAS_DLSYM

#ifdef __x86_64__
#define OLDEST_VERSION "GLIBC_2.2.5"
#else
#define OLDEST_VERSION "GLIBC_2.17"
#endif

static _Atomic(dlsym_function *) next;

/* Sanitizers call dlsym before they are ready, so this touches nothing that they intercept. */
__attribute__((no_sanitize("address", "thread", "undefined"))) dlsym_function *
loader_next_dlsym(void)
{
    dlsym_function *found = atomic_load_explicit(&next, memory_order_relaxed);
    if (found == NULL) {
        /* The version leads to glibc's, and that to any other wrapper between it and ours. */
        dlsym_function *own = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", OLDEST_VERSION);
        found = (dlsym_function *)own(RTLD_NEXT, "dlsym");
        atomic_store_explicit(&next, found, memory_order_relaxed);
    }
    return found;
}

bool loader_is_interposed(void)
{
    (void)dlsym(RTLD_DEFAULT, "dlsym");
    return atomic_load_explicit(&next, memory_order_relaxed) != NULL;
}

void *loader_dlsym(void *handle, const char *symbol)
{
    if (atomic_load_explicit(&next, memory_order_relaxed) == NULL && !loader_is_interposed())
        return dlsym(handle, symbol);
    return atomic_load_explicit(&next, memory_order_relaxed)(handle, symbol);
}

/* dlsym calls the resolver of an indirect function under its lock. */
__attribute__((used)) static any_function *run_job(void)
{
    if (job != NULL && !job->has_begun) {
        job->has_begun = true;
        job->act(job->argument);
    }
    return (any_function *)run_job;
}

EXPORTED void job_symbol(void) __asm__(JOB_SYMBOL) __attribute__((ifunc("run_job")));

#else

bool loader_is_interposed(void)
{
    return false;
}

void *loader_dlsym(void *handle, const char *symbol)
{
    return dlsym(handle, symbol);
}

#endif

void loader_as_dlsym(void (*act)(void *argument), void *argument)
{
    struct job *outer = job;
    job = &(struct job){.act = act, .argument = argument};
    (void)loader_dlsym(RTLD_DEFAULT, JOB_SYMBOL);
    job = outer;
}

/* Under dlsym's lock. */
static const struct link_map *first_map(void)
{
    static const struct link_map *map;
    if (map == NULL)
        (void)dladdr1(&map, &(Dl_info){0}, (void **)&map, RTLD_DL_LINKMAP);
    while (map != NULL && map->l_prev != NULL)
        map = map->l_prev;
    return map;
}

static int take_if_same(struct dl_phdr_info *listed, size_t size, void *argument)
{
    struct dl_phdr_info *object = argument;
    (void)size;
    if (listed->dlpi_name == object->dlpi_name)
        *object = *listed;
    return object->dlpi_phdr != NULL;
}

/* Before glibc 2.36, dlinfo does not tell. Only the loader knows where patchelf has moved them. */
static void search_for_headers(const struct link_map *map, struct dl_phdr_info *object)
{
    Dl_info file;
    (void)dlerror(); /* the program must not find our miss there */
    const ElfW(Ehdr) *header = dladdr(map->l_ld, &file) != 0 ? file.dli_fbase : NULL;
    if (header == NULL || memcmp(header, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff != sizeof(*header)) {
        dl_iterate_phdr(take_if_same, object);
        return;
    }
    object->dlpi_phdr = (const ElfW(Phdr) *)(header + 1);
    object->dlpi_phnum = header->e_phnum;
}

static struct dl_phdr_info describe(const struct link_map *map)
{
    enum { ASK_FOR_HEADERS = 11 }; /* RTLD_DI_PHDR */
    static int count;
    struct dl_phdr_info object = {.dlpi_addr = map->l_addr, .dlpi_name = map->l_name};
    if (count >= 0)
        count = dlinfo((void *)map, ASK_FOR_HEADERS, (void *)&object.dlpi_phdr);
    if (count >= 0)
        object.dlpi_phnum = (ElfW(Half))count;
    else
        search_for_headers(map, &object);
    return object;
}

int loader_iterate(int (*visit)(struct dl_phdr_info *object, size_t size, void *argument),
                   void *argument)
{
    if (job == NULL || !job->has_begun)
        return dl_iterate_phdr(visit, argument);
    int result = 0;
    for (const struct link_map *map = first_map(); map != NULL && result == 0; map = map->l_next) {
        struct dl_phdr_info object = describe(map);
        result = visit(&object, offsetof(struct dl_phdr_info, dlpi_adds), argument);
    }
    return result;
}

uintptr_t loader_layout(void)
{
    uintptr_t digest = 0;
    for (const struct link_map *map = first_map(); map != NULL; map = map->l_next)
        digest = digest * 31 + (uintptr_t)map->l_ld;
    return digest;
}

void loader_note_load(void)
{
    load_function *listener = on_load;
    if (listener != NULL)
        listener();
}

void loader_listen(load_function *listener)
{
    on_load = listener;
}
