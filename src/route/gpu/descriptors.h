/* Brings the descriptors of the ranks' segments (src/cuda/vmm.h) to those who must map them. */
#ifndef ALLFOLD_ROUTE_GPU_DESCRIPTORS_H
#define ALLFOLD_ROUTE_GPU_DESCRIPTORS_H

#include "src/cuda/vmm.h"
#include "src/route/route.h"
#include "src/shm/fd_socket.h"

struct descriptor_request {
    struct fd_socket_name name;
    uint32_t listens;
    uint32_t failed; /* of the owner */
};

/* Collective. `owner` has a segment of `pieces` at its `base`. Each other rank that passes an
 * `import` gets the pieces added to it, or fewer if it fails. `sent` tells all ranks alike whether
 * the owner has done its part. `requests` is room for one from each rank. */
enum status descriptors_pass(const struct gpu_run *run, struct descriptor_request *requests,
                             int owner, CUdeviceptr base, uint32_t pieces,
                             struct vmm_import *import, bool *sent);

#endif
