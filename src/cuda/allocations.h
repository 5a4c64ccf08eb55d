/* The device allocations that interpose.c has seen made, and will therefore see freed. Only those
 * may stay mapped in a peer between calls. Any thread may call these, before MPI_Init too. */
#ifndef ALLFOLD_CUDA_ALLOCATIONS_H
#define ALLFOLD_CUDA_ALLOCATIONS_H

#include <stdbool.h>
#include <stdint.h>

/* Each time that a wrapper is handed out, or should have been and could not. One miss is final. */
void allocations_note_wrapper(bool handed_out);

/* Whether this process's calls to the driver pass through the wrappers. */
bool allocations_are_observed(void);

void allocations_add(uint64_t base);

/* These two return whether it is, or was, among them. */
bool allocations_contain(uint64_t base);
bool allocations_remove(uint64_t base);

#endif
