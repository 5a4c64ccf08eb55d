/* The one allocation on a GPU that stands in for this rank's buffers where peers cannot map those.
 * One call at a time has it. It is exported under a number of its own, outside ALLFOLD_GPU_CACHE.
 * It is taken only while the card has ample free memory, and given back when that runs low.
 *
 * Calls across nodes do not use it: they take such buffers through the host. */
#ifndef ALLFOLD_CUDA_WORKSPACE_H
#define ALLFOLD_CUDA_WORKSPACE_H

#include "src/cuda/gpu.h"

struct workspace {
    struct gpu_buffer buffer; /* its context is NULL while there is none */
    bool taken;
    uint64_t uses;
    /* Calls that it could have served since it was last allocated, and their bytes. */
    uint64_t calls;
    uint64_t moved;
    uint64_t retry; /* after an allocation has failed: the one of those calls that tries again */
};

/* Before the meeting: counts a call of `bytes` in a context, and says whether to use it there. */
bool workspace_is_earned(struct gpu_context *context, size_t bytes);

/* Takes it, with at least `bytes` in the context of `beside`, whose stream set `buffer` shares.
 * Never waits for another thread. Returns REASON_NONE, or why the call should go through the host.
 */
enum reason workspace_take(const struct gpu_buffer *beside, size_t bytes,
                           struct gpu_buffer *buffer);
void workspace_put_back(struct gpu *gpu);

/* For a context that Allfold forgets, under the lock or with no other thread left. If it is
 * `alive`, it must be current and idle. */
void workspace_forget(const struct gpu_context *context, bool alive);

#endif
