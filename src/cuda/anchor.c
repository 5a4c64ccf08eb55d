#include "src/cuda/anchor.h"

#include "src/cuda/pointer_kind.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

struct object {
    ElfW(Addr) address;
    char name[PATH_MAX];
};

struct link_map *anchor;
static void *handle;
static ElfW(Addr) last_at_load, last_before_mpi;

static int note(struct dl_phdr_info *info, size_t size, void *last)
{
    struct object *object = last;
    (void)size;
    object->address = info->dlpi_addr;
    (void)snprintf(object->name, sizeof(object->name), "%s", info->dlpi_name);
    return 0;
}

static struct object last_object(void)
{
    struct object last = {0};
    dl_iterate_phdr(note, &last);
    return last;
}

__attribute__((constructor)) static void survey(void)
{
    last_at_load = last_object().address;
}

void anchor_prepare(void)
{
    last_before_mpi = last_object().address;
}

void anchor_drop(void)
{
    const struct object last = last_object();
    /* One that the program has opened must go when the program closes it. */
    if (last.address == last_before_mpi && last.address != last_at_load)
        return;
    handle = dlopen(last.name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == NULL || drivers_loaded() != 0 ||
        dlinfo(handle, RTLD_DI_LINKMAP, (void *)&anchor) != 0)
        anchor_lift();
}

void anchor_lift(void)
{
    anchor = NULL;
    if (handle != NULL)
        dlclose(handle);
    handle = NULL;
    dlerror(); /* the program must not find our misses there */
}
