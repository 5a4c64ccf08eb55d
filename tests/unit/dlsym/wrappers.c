/* In place of the rest of the front: it wraps one function of the driver's, and one of MPI's. */
#include "mpi/front/cuda_imports.h"
#include "mpi/front/lookup.h"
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

void *lookup_find(void *handle, const char *symbol)
{
    (void)handle, (void)symbol;
    return asker == __builtin_return_address(0) ? (void *)wrapper : NULL;
}
