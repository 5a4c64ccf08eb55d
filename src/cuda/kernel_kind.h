/* The families of kernels that device/kernels.h names. */
#ifndef ALLFOLD_CUDA_KERNEL_KIND_H
#define ALLFOLD_CUDA_KERNEL_KIND_H

enum kernel_kind {
    KERNEL_FOLD,
    KERNEL_CHECKED_FOLD,
    KERNEL_SCAN,
    KERNEL_AVERAGE,
    KERNEL_WEIGHTED,
    KERNEL_TOTAL,
    KERNEL_ROUND,
    KERNEL_SPREAD,
    KERNEL_PUSH,
    KERNEL_MEET,
    KERNEL_KINDS
};

#endif
