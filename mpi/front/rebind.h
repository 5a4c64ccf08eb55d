/* The loader binds every import of one of the front's names to the front. One Python module may
 * have an MPI, another a second MPI, and a third, such as sequential MUMPS, stubs under MPI's
 * names; and mpi4py looks by weak references whether a function exists. So as objects are loaded,
 * before their constructors, each import that does not mean the served MPI is bound as it would
 * have been.
 *
 * The occasion is __gmon_start__, which glibc's crti.o calls from every object's _init. There is
 * none in a module linked with -nostartfiles, nor if a program built with -pg exports its own. */
#ifndef ALLFOLD_MPI_FRONT_REBIND_H
#define ALLFOLD_MPI_FRONT_REBIND_H

#include "mpi/front/scope.h"

/* Whether all of its imports that still lead to the front mean the served MPI. */
bool rebind_is_complete(const struct dl_phdr_info *object);

#endif
