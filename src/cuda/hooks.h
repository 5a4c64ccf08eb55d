/* What Allfold does around the program's own calls to the driver, of which observer.c tells it. Any
 * thread may call these at any time; none calls MPI.
 *
 * A rank whose kernel runs on for a second in MPI_Finalize keeps its mappings until it exits. */
#ifndef ALLFOLD_CUDA_HOOKS_H
#define ALLFOLD_CUDA_HOOKS_H

#include "src/cuda/driver.h"

struct hooks {
    /* A child's exit runs the CUDA runtime's clean-up. The child must not act for its parent in
     * shared memory, nor wait for a lock of a thread that it does not have. */
    bool (*is_child)(void);

    /* Whether this thread's call is Allfold's, on its way through a profiler. */
    bool (*is_own_call)(void);

    /* Waits for frees that were put off, and for unmapped pieces that peers still hold. True if
     * there can have been any. */
    bool (*await_frees)(void);

    /* Has the peers close their mappings. If they take too long it returns true, and the service
     * thread frees the memory later. */
    bool (*reclaim)(CUdeviceptr base, bool synchronizes);

    /* The same before a piece of VMM memory is unmapped. That need not be put off: the driver frees
     * the memory with its last mapping, and peers know nothing of its address. */
    void (*reclaim_piece)(CUdeviceptr base);

    /* Before a cooperative launch that is larger than any so far. */
    void (*tell_need)(void);

    /* Before a call that ends that context or, if it is NULL, the device's primary one. A release
     * only may, and so must not wait. */
    void (*prepare_for_end)(CUcontext destroyed, CUdevice device, bool is_certain);

    /* True if a context in use has ended. The second then does the same for all of its memory. */
    bool (*forget_context)(CUcontext destroyed, CUdevice device);
    void (*reclaim_freed)(void);
};

#endif
