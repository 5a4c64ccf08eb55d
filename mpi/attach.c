/* Where the front hands this back end what it needs. */
#include "config.h"
#include "mpi/front/interface.h"
#include "mpi/pmpi.h"
#include "src/cuda/observer.h"
#include "src/cuda/pointer_kind.h"

#include <string.h>

EXPORTED attach_function back_end_attach;

const char *back_end_attach(const struct front *front)
{
    if (strcmp(front->version, PACKAGE_VERSION) != 0)
        return "it belongs to Allfold " PACKAGE_VERSION;
    const char *fault = pmpi_bind(front->mpi);
    if (fault != NULL)
        return fault;
    pointer_heap_start = front->heap_start;
#ifdef HAVE_CUDA
    if (front->observer != NULL)
        observer_adopt(front->observer);
#endif
    return NULL;
}
