/* Waits for GPU work. They drive MPI meanwhile, and need the buffer's context to be current.
 * ALLFOLD_TIMEOUT does not end them; it ends the peers' waits. */
#ifndef ALLFOLD_CUDA_STREAMS_H
#define ALLFOLD_CUDA_STREAMS_H

#include "src/cuda/context.h"

/* For what the program has put in the legacy default stream. */
CUresult streams_await_default(const struct gpu_buffer *buffer);

/* For the stream set's stream. The second is faster after a short kernel, and returns
 * CUDA_ERROR_NOT_READY after `patience_ns`, unless that is 0. */
CUresult streams_await(const struct gpu_buffer *buffer);
CUresult streams_await_kernel(const struct gpu_buffer *buffer, uint64_t patience_ns);

/* For the last launch before streams_await_kernel: the `signals` of device/kernels.h, which come
 * sooner than a stream's write. 0 if there are too many blocks. */
CUdeviceptr streams_expect_signals(const struct gpu_buffer *buffer, uint32_t blocks);

/* For a task: a new event behind what the default stream holds now, and the wait for it. The caller
 * destroys an event that has been made, even after a failure. */
bool streams_mark_default(struct stream_set *stream_set, CUevent *event);
CUresult streams_await_event(const struct gpu_context *context, CUevent event);

#endif
