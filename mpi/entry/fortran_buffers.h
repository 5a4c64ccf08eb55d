/* From the buffers of Open MPI's Fortran to C's. Its MPI_IN_PLACE and MPI_BOTTOM are common blocks,
 * known by their addresses. For one source file, as fortran_handles.h is. */
#ifndef ALLFOLD_MPI_ENTRY_FORTRAN_BUFFERS_H
#define ALLFOLD_MPI_ENTRY_FORTRAN_BUFFERS_H

#include "mpi/front/spellings.h"
#include "mpi/pmpi.h"
#include "src/base/objects.h"

#include <stdatomic.h>
#include <string.h>

/* Only the spelling of the MPI's own compiler exists. */
#define IN_PLACE(X, context) SPELLINGS(X, mpi_fortran_in_place, MPI_FORTRAN_IN_PLACE, context)
#define BOTTOM(X, context) SPELLINGS(X, mpi_fortran_bottom, MPI_FORTRAN_BOTTOM, context)
#define BLOCK(symbol, unused) extern char symbol __attribute__((weak, visibility("default")));
#define IS_AT(symbol, buffer) || (buffer) == &symbol
#define IS_NAMED(symbol, name) || strcmp(name, #symbol) == 0

IN_PLACE(BLOCK, )
BOTTOM(BLOCK, )

/* A module that is loaded for itself alone has blocks of its own, which no look-up from here finds.
 * The MPI's Fortran library is bound to those. */
static _Atomic(void *) modules_in_place, modules_bottom;
static atomic_bool modules_blocks_are_known;

static bool note_block(const struct import *import, void *unused)
{
    (void)unused;
    if ((false IN_PLACE(IS_NAMED, import->name)) && *import->slot != NULL)
        atomic_store_explicit(&modules_in_place, *import->slot, memory_order_relaxed);
    if ((false BOTTOM(IS_NAMED, import->name)) && *import->slot != NULL)
        atomic_store_explicit(&modules_bottom, *import->slot, memory_order_relaxed);
    return false;
}

static int note_blocks(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    if (strstr(object->dlpi_name, "libmpi_mpifh") != NULL)
        object_visit_imports(object, note_block, unused);
    return 0;
}

/* As libraries come, until the first call. */
static void look_for_blocks(void)
{
    if (!atomic_load_explicit(&modules_blocks_are_known, memory_order_acquire))
        dl_iterate_phdr(note_blocks, NULL);
}

static inline void *c_buffer(void *buffer)
{
    if (buffer == NULL)
        return NULL; /* which is also the address of each spelling that does not exist */
    if (!atomic_load_explicit(&modules_blocks_are_known, memory_order_acquire)) {
        if (atomic_load_explicit(&modules_in_place, memory_order_relaxed) == NULL)
            look_for_blocks();
        atomic_store_explicit(&modules_blocks_are_known, true, memory_order_release);
    }
    if (buffer == atomic_load_explicit(&modules_in_place, memory_order_relaxed)
                      IN_PLACE(IS_AT, buffer))
        return MPI_IN_PLACE;
    if (buffer == atomic_load_explicit(&modules_bottom, memory_order_relaxed) BOTTOM(IS_AT, buffer))
        return MPI_BOTTOM;
    return buffer;
}

#endif
