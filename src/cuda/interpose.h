/* Wrappers of the few driver functions that observer.h needs to see. Programs get them in three
 * ways: from dlsym; from cuGetProcAddress, through which the CUDA runtime finds all the others;
 * and, if they are linked to the driver, through their tables of imports. */
#ifndef ALLFOLD_CUDA_INTERPOSE_H
#define ALLFOLD_CUDA_INTERPOSE_H

#include <stdbool.h>

bool interpose_wraps(const char *symbol);

/* What to hand out for a symbol's function: a wrapper that calls it, or itself. */
void *interpose_symbol(const char *symbol, void *function);

#endif
