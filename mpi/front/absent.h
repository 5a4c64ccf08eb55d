/* Calls of a function that the front exports, but that the program's MPI lacks. They come from
 * modules that have looked whether it exists, past both rebind.h and lookup.h. */
#ifndef ALLFOLD_MPI_FRONT_ABSENT_H
#define ALLFOLD_MPI_FRONT_ABSENT_H

#include "mpi/front/entries.h"

/* Also takes those of allfold.h where there is no back end. The twin is that of `entry_int_form`.
 */
word absent_call(enum entry entry, any_function *twin, const void *caller,
                 const word arguments[MOST_ARGUMENTS]);

#endif
