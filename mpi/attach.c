/* Where the front hands this back end what it needs. */
#include "config.h"
#include "mpi/entry/fortran.h"
#include "mpi/front/interface.h"
#include "mpi/lifecycle.h"
#include "mpi/pmpi.h"
#include "src/cuda/observer.h"
#include "src/cuda/pointer_kind.h"

#include <string.h>

EXPORTED attach_function back_end_attach;
EXPORTED load_function back_end_note_load;

const char *back_end_attach(const struct front *front)
{
    if (strcmp(front->version, PACKAGE_VERSION) != 0)
        return "it belongs to Allfold " PACKAGE_VERSION;
    const char *fault = pmpi_bind(front->mpi);
    if (fault != NULL)
        return fault;
    pointer_heap_start = front->heap_start;
    lifecycle.sees_completions = front->sees_completions;
    if (front->sees_loads)
        drivers_expect_news();
#ifdef HAVE_CUDA
    if (front->observer != NULL)
        observer_adopt(front->observer);
#endif
    return NULL;
}

void back_end_note_load(void)
{
    drivers_note_load();
    fortran_note_load();
}
