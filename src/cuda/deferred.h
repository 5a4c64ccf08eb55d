/* Mappings to close and allocations to free, which wait until their context is idle. */
#ifndef ALLFOLD_CUDA_DEFERRED_H
#define ALLFOLD_CUDA_DEFERRED_H

#include "src/cuda/context.h"

struct deferred {
    struct deferred *next;
    enum { DEFERRED_CLOSE, DEFERRED_FREE, DEFERRED_FREE_OWN } action;
    CUdeviceptr base;
    /* To close a peer's segment (vmm.h): the bytes of its addresses, and of those with pieces. */
    uint64_t reserved;
    uint64_t mapped;
    bool of_channel; /* a peer's channel: there are few, and none is the program's memory */
    CUevent event;   /* NULL, or one to destroy as well */
    /* A count of mappings, or NULL. The program's free waits for 0; the others lower it. */
    _Atomic uint32_t *holders;
    int export; /* of a free with `holders`: put back afterwards */
};

/* Needs the lock of the context's `gpu`. False if there is no memory. */
bool deferred_add(struct gpu_context *context, struct deferred item);

/* The same without the lock, and has the service thread see to it. */
bool deferred_hand_over(struct gpu_context *context, struct deferred item);

/* Does it now, if the context is idle, and else hands it over. */
void deferred_submit(struct gpu_context *context, struct deferred item);

/* Does what it can. Returns whether any are left. */
bool deferred_run(struct gpu_context *context, uint64_t patience_ns);

/* Of the peers' buffers. */
bool deferred_has_closes(struct gpu_context *context);

/* The program's frees that have returned and are still to be done; of those, with `held`, only
 * the ones that a peer is holding up. */
bool deferred_has_frees(struct gpu *gpu, bool held);

/* Under the lock, for a context that has ended. That closes all mappings but those of segments. */
void deferred_close_segments(struct gpu_context *context);

/* Under the lock, or with no other thread left. If the context is `alive`, it must be idle. */
void deferred_forget(struct gpu_context *context, bool alive);

#endif
