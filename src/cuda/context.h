/* What Allfold keeps in each of the program's CUDA contexts. It never makes one. */
#ifndef ALLFOLD_CUDA_CONTEXT_H
#define ALLFOLD_CUDA_CONTEXT_H

#include "src/cuda/driver.h"
#include "src/cuda/gpu.h"
#include "src/cuda/module.h"
#include "src/cuda/stream_set.h"

struct link_result {
    struct gpu_id peer;
    enum reason outcome;
};

/* Of the processes on a card. */
struct client_count {
    _Atomic int processes;
    _Atomic uint64_t taken_at; /* or 0 */
};

/* The struct outlasts its context, until `gpu` ends: the service thread walks the list. A later
 * context may take it over, so whoever keeps a pointer past that end must compare `id`. */
struct gpu_context {
    struct gpu_context *next;
    struct gpu *gpu;
    atomic_bool alive; /* as far as Allfold knows; releases the rest */
    /* The program's launches in it, and its end, pass through the hooks. */
    atomic_bool observed;
    atomic_bool served; /* by the service thread; the hooks then report its end */
    CUcontext handle;
    unsigned long long id; /* a reset keeps the handle, and changes this */
    CUdevice device;
    bool primary;
    struct gpu_name card;
    int multiprocessors;
    bool shares_managed;    /* the host may touch managed memory while kernels run */
    bool under_mps;         /* it shares the card without taking turns */
    atomic_bool has_joined; /* the rank counts among the card's */
    struct client_count mps_clients;
    struct stream_set *idle_stream_sets;
    int stream_set_count;
    struct module module;
    struct mapping **mappings; /* by node rank, then by export; made when needed */
    uint32_t retirements;      /* the arena's count at the last sweep */
    struct deferred *deferred;
    CUevent idle_event;
    void *slots_view;          /* the channels' slots, registered; NULL until there is a channel */
    CUdeviceptr slots_address; /* of that, on the GPU */
    uint64_t stuck_since;      /* for channels_end_deadlock: the first of a run of looks */
    uint64_t stuck_until;      /* and the last */
    unsigned stuck_launches;   /* the program's count of launches then */
    int tested_count;
    struct link_result tested[GPU_PLAN_MOST_GPUS];
};

/* The context for memory that belongs to `handle` or, if that is NULL, only to `device`. NULL if
 * there is none. */
struct gpu_context *context_find(struct gpu *gpu, CUcontext handle, CUdevice device);

/* The thread's current one, or NULL. */
struct gpu_context *context_current(struct gpu *gpu);

/* If not, its `stream` is the default stream, and there is neither a follower nor a mark. */
static inline bool stream_set_has_own(const struct stream_set *stream_set)
{
    return stream_set->mark != NULL;
}

static inline bool context_has_ended(const struct gpu_context *context)
{
    return !atomic_load_explicit(&context->alive, memory_order_acquire);
}

static inline bool context_is_observed(const struct gpu_context *context)
{
    return atomic_load_explicit(&context->observed, memory_order_relaxed);
}

static inline bool context_is_served(const struct gpu_context *context)
{
    return atomic_load_explicit(&context->served, memory_order_acquire);
}

/* See hooks.h. Graphs outlive their context, yet the driver crashes if they are destroyed then. */
void context_prepare_for_end(struct gpu *gpu, CUcontext destroyed, CUdevice device,
                             bool is_certain);

/* After `destroyed` has ended or, if that is NULL, the device's primary context may have. Returns
 * whether Allfold had used one that has ended. */
bool context_forget_ended(struct gpu *gpu, CUcontext destroyed, CUdevice device);

/* These nest. If the context cannot be made current, the driver calls between them fail. A graph
 * capture, in whatever mode, neither forbids those calls nor suffers from them. */
void context_enter(const struct gpu_context *context);
void context_leave(void);
bool context_is_entered(void);

/* For a task's wait for the GPU: leaves the entered contexts, yields, and enters them again in
 * whichever thread goes on. False outside a task, or if more than those ties it to this thread. */
bool context_yield(void);

#endif
