/* Device memory of Allfold's own, in the caller's context, for the time of a proof. */
#ifndef ALLFOLD_ROUTE_GPU_LINK_BUFFER_H
#define ALLFOLD_ROUTE_GPU_LINK_BUFFER_H

#include "src/cuda/context.h"

struct probe {
    struct gpu_buffer buffer; /* its address is 0 until it is allocated */
    int gpu;                  /* in the layout */
};

/* Returns an obstacle unless the context has the kernel, and is idle: probes must be freed. */
enum path probe_prepare(struct gpu_context *context);

/* In the context of `beside`, and with its kit. Returns an obstacle; probe_free is due anyway. */
enum path probe_make(const struct gpu_buffer *beside, int gpu, struct probe *probe,
                     CUipcMemHandle *handle);

/* Reads, and then writes, another GPU's probe with a kernel; if `timed`, also measures the link. */
enum path probe_try(const struct probe *probe, int peer, const CUipcMemHandle *handle, bool timed);

void probe_free(struct probe *probe);

#endif
