/* Copies between the host and a GPU buffer. They wait, and say why they fail. gpu.h declares
 * those that others use too. */
#ifndef ALLFOLD_GPU_COPY_H
#define ALLFOLD_GPU_COPY_H

#include "src/gpu/driver.h"
#include "src/gpu/gpu.h"

/* Waits for the copies that were `started` in the buffer's context, and leaves that. */
bool copy_finish(const struct gpu_buffer *buffer, CUresult started, const char *action);

/* Leaves the padding of pairs alone. */
bool gpu_buffer_write(const struct gpu_buffer *buffer, enum fold_type type, struct range range,
                      void *elements);

#endif
