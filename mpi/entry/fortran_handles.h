/* From Fortran's handles to C's. Open MPI's three conversions add 5% to a small call, so their
 * answers are kept for predefined handles, whose numbers are small and are never given to another.
 * For one source file: each that includes it has tables of its own. */
#ifndef ALLFOLD_MPI_ENTRY_FORTRAN_HANDLES_H
#define ALLFOLD_MPI_ENTRY_FORTRAN_HANDLES_H

#include "mpi/types.h"

#include <stdatomic.h>

enum { KEPT_HANDLES = 128 };

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CONVERSION(name, Handle, f2c, is_predefined)                               \
    static inline Handle name(MPI_Fint number)                                     \
    {                                                                              \
        static _Atomic(Handle) kept[KEPT_HANDLES];                                 \
        if (number < 0 || number >= KEPT_HANDLES)                                  \
            return f2c(number);                                                    \
        Handle handle = atomic_load_explicit(&kept[number], memory_order_relaxed); \
        if (handle != 0)                                                           \
            return handle;                                                         \
        handle = f2c(number);                                                      \
        if (is_predefined)                                                         \
            atomic_store_explicit(&kept[number], handle, memory_order_relaxed);    \
        return handle;                                                             \
    }

#define IS_OP(handle, name) || handle == MPI_##name
/* NOLINTEND(bugprone-macro-parentheses) */

CONVERSION(c_datatype, MPI_Datatype, pmpi.Type_f2c, datatype_find(handle) != NULL)
CONVERSION(c_op, MPI_Op, pmpi.Op_f2c, false FOLD_OPS(IS_OP, handle))
CONVERSION(c_comm, MPI_Comm, pmpi.Comm_f2c, handle == MPI_COMM_WORLD)

#endif
