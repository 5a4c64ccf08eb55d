/* The kernels of the totals. */
#ifndef ALLFOLD_FAKE_CUDA_TOTALS_H
#define ALLFOLD_FAKE_CUDA_TOTALS_H

#include "tests/fake_cuda/kernel.h"

void totals_run(const struct launch *launch);
void totals_round(const struct launch *launch);

#endif
