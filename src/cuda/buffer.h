/* The two halves of gpu_buffer_open. */
#ifndef ALLFOLD_CUDA_BUFFER_H
#define ALLFOLD_CUDA_BUFFER_H

#include "src/cuda/gpu.h"

enum memory gpu_buffer_locate(struct gpu *gpu, const void *data, struct gpu_buffer *buffer);

/* Waits for the default stream of a GPU buffer's context, and takes a kit. Says why it fails. */
bool gpu_buffer_prepare(struct gpu_buffer *buffer);

#endif
