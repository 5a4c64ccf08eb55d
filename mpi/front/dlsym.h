/* The front's own dlsym. The CUDA runtime opens the driver itself and asks for cuGetProcAddress,
 * so nothing else can put src/cuda/interpose.h's wrappers in its way; and see lookup.h. */
#ifndef ALLFOLD_MPI_FRONT_DLSYM_H
#define ALLFOLD_MPI_FRONT_DLSYM_H

#include <stdbool.h>

/* Whether the process's calls of dlsym come to it. */
bool dlsym_is_interposed(void);

/* The loader's answer, or that of another wrapper behind the front. */
void *dlsym_unwrapped(void *handle, const char *symbol);

#endif
