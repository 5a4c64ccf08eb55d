/* In place of the rest of the front: it wraps one function of the driver's, and one of MPI's. */
#include "mpi/front/cuda_imports.h"
#include "mpi/front/loader.h"
#include "mpi/front/lookup.h"
#include "src/base/objects.h"
#include "src/cuda/interpose.h"

#include <string.h>

static const void *asker;

void cuda_imports_wrap_for(void *library)
{
    (void)library;
}

static int wrapper(void)
{
    return -1;
}

void *interpose_symbol(const char *symbol, void *function)
{
    return function != NULL && strcmp(symbol, "cuLayers") == 0 ? (void *)wrapper : function;
}

bool lookup_may_end_at_front(const void *handle, const char *symbol, const void *caller)
{
    (void)handle;
    asker = caller;
    return strcmp(symbol, "MPI_Layers") == 0;
}

static int holds_asker(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    return object_holds(object, asker);
}

static void look_for_asker(void *is_listed)
{
    *(bool *)is_listed = loader_iterate(holds_asker, NULL);
}

void *lookup_find(void *handle, const char *symbol)
{
    (void)handle, (void)symbol;
    bool is_listed = false;
    loader_as_dlsym(look_for_asker, &is_listed);
    return asker == __builtin_return_address(0) && is_listed ? (void *)wrapper : NULL;
}
