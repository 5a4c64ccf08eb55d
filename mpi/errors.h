/* Allfold's failures, as MPI error codes. */
#ifndef ALLFOLD_MPI_ERRORS_H
#define ALLFOLD_MPI_ERRORS_H

#include "mpi/pmpi.h"
#include "src/base/status.h"

#include <stdbool.h>

/* Calls the communicator's error handler with a code whose string names the cause; returns it. */
int error_raise(MPI_Comm comm, enum status status);

/* The same with a text of the caller's. Each text keeps a code, so it must hold no number. A
 * thread that is barred from MPI prints the text instead, and gets the class. */
__attribute__((format(printf, 3, 4))) int error_raise_worded(MPI_Comm comm, int class,
                                                             const char *format, ...);

/* Whether the communicator's handler is one of MPI's that never return. */
bool error_is_fatal(MPI_Comm comm);

#endif
