/* What a call means that has come to the front, and returns to `caller`.
 *
 * If it came by an import that rebind.h has left there, that is the served MPI. The return address
 * decides only for the rest: imports that it has not seen or could not bind, and pointers from
 * dlsym. After a tail call, that address is not the importer's. */
#ifndef ALLFOLD_MPI_FRONT_CALLER_H
#define ALLFOLD_MPI_FRONT_CALLER_H

#include "mpi/front/chain.h"

/* The link names no MPI but the served one. */
struct link caller_find(enum entry entry, const void *caller);

/* Takes the caller's further calls past the front, and returns whether it has a slot for them. The
 * function's address stays, since the program may compare it with a copy. */
bool caller_bind(enum entry entry, const void *caller, any_function *target);

#endif
