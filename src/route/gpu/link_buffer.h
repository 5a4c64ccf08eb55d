/* Device memory of Allfold's own, in the caller's context, for the time of a link test. */
#ifndef ALLFOLD_ROUTE_GPU_LINK_BUFFER_H
#define ALLFOLD_ROUTE_GPU_LINK_BUFFER_H

#include "src/cuda/context.h"

struct link_buffer {
    struct gpu_buffer buffer; /* its address is 0 until it is allocated */
    int gpu;                  /* in the layout */
};

/* Returns an obstacle unless the context has the kernel, and is idle: test buffers must be freed.
 */
enum reason link_buffer_prepare(struct gpu_context *context);

/* In the context of `beside`, and with its stream set. Returns an obstacle; link_buffer_free is due
 * anyway. */
enum reason link_buffer_make(const struct gpu_buffer *beside, int gpu,
                             struct link_buffer *link_buffer, CUipcMemHandle *handle);

/* Reads, and then writes, another GPU's test buffer with a kernel; if `timed`, also measures the
 * link. */
enum reason link_buffer_try(const struct link_buffer *link_buffer, int peer,
                            const CUipcMemHandle *handle, bool timed);

void link_buffer_free(struct link_buffer *link_buffer);

#endif
