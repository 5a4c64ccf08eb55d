/* The kernels that wait for other ranks, by the protocol of device/allfold/device/comm.h. */
#ifndef ALLFOLD_FAKE_CUDA_CHANNEL_H
#define ALLFOLD_FAKE_CUDA_CHANNEL_H

#include "tests/fake_cuda/kernel.h"

/* As kernel_run. */
bool channel_push(struct launch *launch);
bool channel_meet(struct launch *launch);

#endif
