/* The kernels of device/kernels.h, run on the host by the scalar reference. */
#ifndef ALLFOLD_FAKE_CUDA_KERNEL_H
#define ALLFOLD_FAKE_CUDA_KERNEL_H

#include "device/kernels.h"
#include "src/cuda/kernel_kind.h"

#include <cuda.h>

struct kernel {
    char name[48];
    enum kernel_kind kind;
    enum fold_type type;
    enum fold_op op;
    enum fold_total total;
};

struct launch {
    const struct kernel *kernel;
    CUcontext context;
    uint32_t blocks;
    union {
        struct kernel_gate gate; /* with which they all start */
        struct kernel_fold_args fold;
        struct kernel_scan_args scan;
        struct kernel_scaled_args scaled; /* which starts with `fold` */
        struct kernel_total_args total;
    };
};

/* False if the real image has no such kernel. */
bool kernel_find(const char *name, struct kernel *kernel);

/* Aborts if the launch breaks the rules of device/kernels.h. */
void kernel_run(const struct launch *launch);

#endif
