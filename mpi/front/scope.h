/* Where the loader would find a name for an object, if the front were not there.
 *
 * dlsym cannot say: it needs a handle, and to open one runs a library's constructors again if its
 * destructor is under way. Both also wait for a lock that is held while constructors run. */
#ifndef ALLFOLD_MPI_FRONT_SCOPE_H
#define ALLFOLD_MPI_FRONT_SCOPE_H

#include "src/base/objects.h"

#include <stddef.h>

struct object {
    struct dl_phdr_info info;
    const char *soname;
};

/* In the order of loading. */
struct scope {
    const struct object *first, *end;
    const struct object *front;
    const struct object **queue, **users; /* room for searches */
};

/* No object comes or goes while `act` runs, which must not call the loader. */
void scope_hold(void (*act)(const struct scope *scope, void *argument), void *argument);

/* NULL if none holds the address. */
const struct object *scope_holder(const struct scope *scope, const void *address);

/* Whether it came with the program, and so has been global all along. */
bool scope_is_initial(const struct scope *scope, const struct object *object);

/* Among the initial objects behind the front. */
void *scope_find_initial(const struct scope *scope, const char *name);

/* In an object and in all that it needs, breadth first. */
void *scope_find_below(const struct scope *scope, const struct object *object, const char *name);

/* The object whose dlopen has brought this one in. */
const struct object *scope_module_of(const struct scope *scope, const struct object *object);
const struct object *scope_module_at(const struct scope *scope, const void *address); /* or NULL */

/* The module that gives an object a name which it looks up now, or its first if none does. The
 * loader searches all that need the object, in their order. */
const struct object *scope_module_with(const struct scope *scope, const struct object *object,
                                       const char *name);

/* Whether a call that has come to the front cannot have passed through this object. */
bool scope_is_behind_front(const struct scope *scope, const struct object *object);

#endif
