/* Host memory that kernels and streams can reach at its own address, near the context's GPU. */
#ifndef ALLFOLD_CUDA_PINNED_H
#define ALLFOLD_CUDA_PINNED_H

#include "src/cuda/context.h"

/* The context must be current. NULL on failure. `registered` is for pinned_free. */
void *pinned_allocate(const struct gpu_context *context, size_t bytes, bool *registered);

/* If the context is `alive`, it must be current. */
void pinned_free(void *memory, size_t bytes, bool registered, bool alive);

#endif
