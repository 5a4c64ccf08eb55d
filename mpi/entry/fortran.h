/* What the files with Fortran procedures share.
 *
 * They wrap those that an MPI does not pass through its C functions: all of Open MPI's, and those
 * of MPICH's mpi_f08 that take no buffer. Every C wrapper that bears on how ranks meet needs its
 * twin, or a mixed job hangs. Arguments come by reference. A handle of mpi_f08 is a type that holds
 * just the integer handle, so one function serves all three interfaces.
 *
 * MPICH's other procedures call its C functions under either name, so even their PMPI_ forms reach
 * Allfold. */
#ifndef ALLFOLD_MPI_ENTRY_FORTRAN_H
#define ALLFOLD_MPI_ENTRY_FORTRAN_H

#include "mpi/entry/wrapper.h"
#include "mpi/pmpi.h"

#include <stdbool.h>
#include <stddef.h>

/* mpi_f08 passes NULL for an absent ierror. */
static inline void give(MPI_Fint *ierror, int error)
{
    if (ierror != NULL)
        *ierror = error;
}

/* These take a table's row, and expand the file's own FORTRAN_WRAPPER(symbol, rest of the row). */
#define F08_WRAPPERS(name, lower, UPPER, ...) \
    SPELLINGS(FORTRAN_WRAPPER, mpi_##lower##_f08, MPI_##UPPER##_F08, __VA_ARGS__)
#define F90_WRAPPERS(name, lower, UPPER, ...) \
    SPELLINGS(FORTRAN_WRAPPER, mpi_##lower, MPI_##UPPER, __VA_ARGS__)

#ifdef ABI_OPEN_MPI

#define FORTRAN_WRAPPERS(...) F08_WRAPPERS(__VA_ARGS__) F90_WRAPPERS(__VA_ARGS__)
#define COMM_F2C pmpi.Comm_f2c
#define OP_F2C pmpi.Op_f2c
#define OP_C2F pmpi.Op_c2f
#define TYPE_F2C pmpi.Type_f2c
#define TYPE_C2F pmpi.Type_c2f
#define REQUEST_F2C pmpi.Request_f2c
#define REQUEST_C2F pmpi.Request_c2f

/* After a library has been loaded. */
void fortran_note_load(void);

#else

#ifdef ABI_MPICH
#define FORTRAN_WRAPPERS F08_WRAPPERS
#else
#define FORTRAN_WRAPPERS(...)
#endif
/* MPICH's handles are the same in both languages. */
#define COMM_F2C(comm) (comm)
#define OP_F2C COMM_F2C
#define OP_C2F COMM_F2C
#define TYPE_F2C(datatype) ((MPI_Datatype)(intptr_t)(datatype))
#define TYPE_C2F COMM_F2C
#define REQUEST_F2C(request) ((MPI_Request)(intptr_t)(request))
#define REQUEST_C2F(request) ((MPI_Fint)(intptr_t)(request))

static inline void fortran_note_load(void)
{
}

#endif

extern _Thread_local bool fortran_is_forwarding
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

/* Whether a collective in C is the Fortran one that Allfold has just handed on: a tool's Fortran
 * wrapper may call the C function. Ranks that use C will not meet a second time. */
static inline bool fortran_has_served(void)
{
    if (__builtin_expect(!fortran_is_forwarding, 1))
        return false;
    fortran_is_forwarding = false;
    return true;
}

#endif
