/* The loader binds every import of one of the front's names to the front. One Python module may
 * have an MPI, another a second MPI, and a third, such as sequential MUMPS, stubs under MPI's
 * names; and mpi4py looks by weak references whether a function exists. So as objects are loaded,
 * before their constructors, each import is bound as it would have been, or to the twin of the
 * front's function if it means the served MPI.
 *
 * The occasion is __gmon_start__, which glibc's crti.o calls from every object's _init. A module
 * that is linked with -nostartfiles is missed, unless it brings a library that is not. A later
 * load binds only its calls.
 *
 * So the weak references of such a module are not null, and a GPU driver that is linked so is
 * noticed only with the next library, or CUDA's at its first dlsym. If its tool is linked so too,
 * the first call into that waits for any dlopen under way.
 *
 * Under RTLD_LAZY, a name that some library has at that time is bound as under RTLD_NOW. dlclose
 * leaves a module's tool and the MPI's Fortran library loaded. */
#ifndef ALLFOLD_MPI_FRONT_REBIND_H
#define ALLFOLD_MPI_FRONT_REBIND_H

#include "mpi/front/interface.h"
#include "mpi/front/scope.h"

/* From the front's constructor, and from the _init that holds `caller`. The twins are by entry. */
void rebind_at_start(any_function *const twins[]);
void rebind_in_init(const void *caller, any_function *const twins[]);

/* A quick test: false if it cannot import one of the front's MPI functions. */
bool rebind_concerns(const struct dl_phdr_info *object);

/* Of such objects, those that are neither are missed. One that is pending is still being loaded. */
bool rebind_has_seen(const struct dl_phdr_info *object);
bool rebind_is_pending(const struct scope *scope, const struct object *object);

/* How many objects had ever been loaded when it last saw one come. */
unsigned long long rebind_loads(void);

#endif
