#ifndef ALLFOLD_FAKE_CUDA_VMM_H
#define ALLFOLD_FAKE_CUDA_VMM_H

#include <stdint.h>

/* Of other processes' memory, held by a handle or a mapping. */
uint64_t vmm_count_imports(void);

#endif
