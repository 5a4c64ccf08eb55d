/* What dlsym answers where the loader would hand out one of the front's MPI functions. A call
 * through a pointer does not tell who has asked for it, so the pointer must.
 *
 * A tool ahead of Allfold, or a module loaded with RTLD_DEEPBIND, always finds a function, even one
 * that the MPI lacks. */
#ifndef ALLFOLD_MPI_FRONT_LOOKUP_H
#define ALLFOLD_MPI_FRONT_LOOKUP_H

#include <stdbool.h>

bool lookup_may_end_at_front(const void *handle, const char *symbol, const void *caller);

/* In place of dlsym, if it may. It goes by its return address, as that does. */
void *lookup_find(void *handle, const char *symbol);

#endif
