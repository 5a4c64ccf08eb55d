/* What Allfold keeps in each of the program's CUDA contexts. It never makes one. */
#ifndef ALLFOLD_GPU_CONTEXT_H
#define ALLFOLD_GPU_CONTEXT_H

#include "src/gpu/driver.h"
#include "src/gpu/gpu.h"
#include "src/gpu/kernel_kind.h"
#include "src/gpu/kit.h"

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

#endif
