/* The peers' allocations that one context keeps mapped. exports.h says for how long. */
#ifndef ALLFOLD_GPU_MAPPINGS_H
#define ALLFOLD_GPU_MAPPINGS_H

#include "src/gpu/context.h"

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

/* A mapping that is not kept; the second gives its address, or 0. The context must be current. */
CUresult mapping_open(const CUipcMemHandle *handle, CUdeviceptr *base);
CUdeviceptr mapping_open_once(const CUipcMemHandle *handle);

/* Waits for all kernels that run in the context. */
void mapping_close(const struct gpu_context *context, CUdeviceptr base);

/* These two need the lock of the context's `gpu`, so that a call takes it once for all its peers.
 * A mapping stays until it is put back; its address is 0 if there is none of `reach` bytes or more.
 */
CUdeviceptr mappings_take(struct gpu_context *context, struct mapping_key key, uint64_t reach);
void mappings_put_back(struct gpu_context *context, struct mapping_key key);

/* Takes a mapping of an allocation of `bytes`, opening it if need be. The context must be current.
 */
CUdeviceptr mappings_open(struct gpu_context *context, struct mapping_key key, uint64_t reach,
                          const CUipcMemHandle *handle, uint64_t bytes);

/* Closes those that their exporters have retired. */
void mappings_sweep(struct gpu_context *context);

/* Closes all that no call is using; false if there are none. */
bool mappings_close_idle(struct gpu_context *context);

/* With `close`, the context must be current. */
void mappings_forget(struct gpu_context *context, bool close);

#endif
