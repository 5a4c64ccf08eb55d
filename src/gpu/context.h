/* What Allfold keeps in each of the program's CUDA contexts. It never makes one. */
#ifndef ALLFOLD_GPU_CONTEXT_H
#define ALLFOLD_GPU_CONTEXT_H

#include "device/kernels.h"
#include "src/gpu/driver.h"
#include "src/gpu/gpu.h"
#include "src/gpu/kernel_kind.h"

enum kit_signal { SIGNAL_KERNEL_DONE, SIGNAL_UNREAD };

/* What one call needs for itself; threads take one each. */
struct gpu_kit {
    struct gpu_kit *next;
    CUstream stream;   /* waits for no other */
    CUstream follower; /* waits for the default stream, and takes nothing but `mark` */
    CUevent mark;
    char *bounce;    /* GPU_PIECE_BYTES on the host, for copies and for what kernels report */
    bool pinned;     /* else only copies can use it, and there are no signals */
    bool registered; /* see pinned.h */
    _Atomic uint32_t *signals; /* words that streams write */
    uint32_t kernels;          /* waited for so far */
    uint64_t last_call;        /* ns */
    uint64_t burst;            /* calls that have followed each other closely */
};

/* If not, `stream` is the default stream, and there is neither a follower nor a mark. */
static inline bool kit_has_streams(const struct gpu_kit *kit)
{
    return kit->mark != NULL;
}

struct link_proof {
    struct gpu_seat peer;
    enum path outcome;
};

struct gpu_context {
    struct gpu_context *next;
    struct gpu *gpu;
    CUcontext handle;
    unsigned long long id; /* a reset keeps the handle, and changes this */
    CUdevice device;
    struct gpu_name card;
    int multiprocessors;
    bool under_mps; /* it shares the card without taking turns */
    struct gpu_kit *idle_kits;
    _Atomic(CUmodule) module;
    atomic_bool module_fails;
    _Atomic(CUfunction) kernels[KERNEL_KINDS][FOLD_TYPE_COUNT][FOLD_OP_COUNT];
    struct mapping **mappings; /* by node rank, then by export; made when needed */
    uint64_t retirements;      /* the arena's count at the last sweep */
    int proof_count;
    struct link_proof proofs[GPU_PLAN_MOST_GPUS];
};

/* The context for memory that belongs to `handle` or, if that is NULL, only to `device`. NULL if
 * there is none. */
struct gpu_context *context_find(struct gpu *gpu, CUcontext handle, CUdevice device);

/* The thread's current context, if a call has used it. */
struct gpu_context *context_current(struct gpu *gpu);

/* Closes the idle mappings of the contexts that still live. */
void context_unmap_all(struct gpu *gpu);

/* Releases what Allfold holds in contexts that still live, and forgets all. */
void context_release_all(struct gpu *gpu);

/* These nest. If the context cannot be made current, the driver calls between them fail. */
void context_enter(const struct gpu_context *context);
void context_leave(void);

/* NULL, with a message, on failure. */
struct gpu_kit *context_take_kit(struct gpu_context *context);
void context_put_kit(struct gpu_context *context, struct gpu_kit *kit);

#endif
