/* Modules and launches. Any fatbin stands for the library's own, and any PTX for the resident
 * kernel. */
#ifndef ALLFOLD_FAKE_CUDA_MODULE_H
#define ALLFOLD_FAKE_CUDA_MODULE_H

#include "tests/fake_cuda/work.h"

/* Rewrites a graph's kernel node, or makes one for NULL. */
CUresult module_set_node(struct work **node, const CUDA_KERNEL_NODE_PARAMS *params);

/* For each launch of a kernel. */
void module_note_launch(const struct work *work, struct lane lane);

#endif
