/* Copies between the host and a GPU buffer. They wait, and say why they fail. gpu.h declares
 * those that others use too. */
#ifndef ALLFOLD_CUDA_COPY_H
#define ALLFOLD_CUDA_COPY_H

#include "src/cuda/gpu.h"

/* Piece by piece from the start, so the ranges may overlap if `to` is the lower. */
bool copy_via_host(const struct gpu_buffer *from, const struct gpu_buffer *to, enum fold_type type,
                   size_t count);

/* Leaves the padding of pairs alone. */
bool gpu_buffer_write(const struct gpu_buffer *buffer, enum fold_type type, struct range range,
                      void *elements);

#endif
