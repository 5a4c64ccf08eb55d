/* What the launches of a total share, blocking or on a stream. */
#ifndef ALLFOLD_CUDA_TOTAL_LAUNCH_H
#define ALLFOLD_CUDA_TOTAL_LAUNCH_H

#include "src/cuda/context.h"

static inline struct kernel totals_kernel(const struct terms *terms)
{
    return (struct kernel){KERNEL_TOTAL, terms->type, terms->total};
}

static inline struct kernel_shape totals_shape(const struct gpu_context *context,
                                               const struct terms *terms)
{
    return kernel_total_shape(terms->count * fold_traits(terms->type)->size,
                              (uint32_t)context->multiprocessors);
}

static inline struct kernel_sum_args totals_sum_args(const struct terms *terms, CUdeviceptr sum)
{
    return (struct kernel_sum_args){.count = terms->count,
                                    .x = (uintptr_t)terms->x,
                                    .y = (uintptr_t)terms->y,
                                    .sum = sum,
                                    .scratch = KERNEL_NO_SCRATCH};
}

static inline struct kernel_extreme_args totals_extreme_args(const struct terms *terms,
                                                             CUdeviceptr extremes)
{
    return (struct kernel_extreme_args){.count = terms->count,
                                        .data = (uintptr_t)terms->x,
                                        .extremes = extremes,
                                        .identity = fold_total_identity(terms->total)};
}

#endif
