/* Loading a kernel, closing a mapping and freeing memory wait for all kernels in the context, and
 * hold up other threads' launches meanwhile. A kernel that waits for the host would then never end.
 * So Allfold does these only while the context is idle, and keeps it so until they are done.
 *
 * To ask whether it is idle would end any graph capture, so a capture counts as work. */
#ifndef ALLFOLD_CUDA_IDLE_H
#define ALLFOLD_CUDA_IDLE_H

#include "src/cuda/context.h"

/* Enough for a short kernel of another thread's call to end. */
#define IDLE_PATIENCE_NS UINT64_C(300000)

/* False for a driver before CUDA 12.5, unless ALLFOLD_ROUTE asks for kernels all the same. */
bool idle_is_known(const struct gpu *gpu);

/* If it returns true, the context is current and stays idle until idle_end. */
bool idle_begin(struct gpu_context *context, uint64_t patience_ns);
void idle_end(void);

/* Whether it is idle, for a step that only leads to one of those. */
bool idle_now(struct gpu_context *context);

/* This thread's call is being captured, which the wrappers may not have seen. */
void idle_note_capture(bool is_captured);

/* Whether one look finds it busy. False where looking could end a capture. */
bool idle_is_in_doubt(struct gpu_context *context);

#endif
