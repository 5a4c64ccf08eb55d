/* The peers' allocations that one context keeps mapped. exports.h says for how long.
 *
 * While UCC keeps a peer's freed buffer of up to 1 MiB mapped, a new one at that address does not
 * open, and its calls go through the host. */
#ifndef ALLFOLD_CUDA_MAPPINGS_H
#define ALLFOLD_CUDA_MAPPINGS_H

#include "src/cuda/context.h"
#include "src/cuda/exports.h"

struct mapping {
    uint64_t id; /* the exporter's buffer id */
    CUdeviceptr base;
    uint64_t bytes;
    int users;
};

/* Names a peer's export. */
struct mapping_key {
    int node_rank;
    int export;
    uint64_t id;
};

/* A mapping that is not kept. The context must be current. */
CUresult mapping_open(const CUipcMemHandle *handle, CUdeviceptr *base);

/* If the context is busy, that happens later. */
void mapping_close(struct gpu_context *context, CUdeviceptr base);

/* The same for any export of `bytes`, which may be a segment (vmm.h). */
void mapping_close_export(struct gpu_context *context, uint64_t id, CUdeviceptr base,
                          uint64_t bytes);

/* Whether the context can keep a mapping of this export between calls. A peer's free must not
 * depend on this rank's next call. */
static inline bool mappings_can_keep(const struct gpu_context *context, int export)
{
    return export == EXPORT_WORKSPACE || context_is_observed(context);
}

/* These two need the lock of the context's `gpu`, so that a call takes it once for all its peers.
 * A mapping stays until it is put back; its address is 0 if there is none of `reach` bytes or more.
 */
CUdeviceptr mappings_take(struct gpu_context *context, struct mapping_key key, uint64_t reach);
void mappings_put_back(struct gpu_context *context, struct mapping_key key);

/* Takes a mapping of an allocation of `bytes`, opening it if need be. The context must be current.
 */
CUdeviceptr mappings_open(struct gpu_context *context, struct mapping_key key, uint64_t reach,
                          const CUipcMemHandle *handle, uint64_t bytes);

/* Its second half, for a mapping that the caller has `opened`, and no longer owns. */
CUdeviceptr mappings_keep(struct gpu_context *context, struct mapping_key key, uint64_t reach,
                          CUdeviceptr opened, uint64_t bytes);

enum retire { RETIRE_UNPUBLISHED, RETIRE_BUT_GRAPHS, RETIRE_ALL };

/* These two hand mappings to deferred.h, unless a call is using them. The first takes the retired
 * ones, and is false if some are left. */
bool mappings_sweep(struct gpu_context *context);
void mappings_retire(struct gpu_context *context, enum retire which);

/* Under the lock, for a context that has ended: the mappings of segments outlast it. */
void mappings_close_segments(struct gpu_context *context);

/* Under the lock, for a context that has ended or whose mappings are retired. */
void mappings_forget(struct gpu_context *context);

#endif
