/* The buffers of all ranks in one call, as this rank's context sees them. */
#ifndef ALLFOLD_ROUTE_GPU_PEERS_H
#define ALLFOLD_ROUTE_GPU_PEERS_H

#include "src/cuda/context.h"
#include "src/route/gpu/offer.h"

/* What travels over MPI when a rank needs mappings. */
struct handles {
    CUipcMemHandle of[OFFER_BUFFERS];
    uint64_t bytes[OFFER_BUFFERS];  /* of the allocations */
    uint32_t pieces[OFFER_BUFFERS]; /* of a segment, which has these in place of a handle */
    uint64_t valid;
};

/* By rank, in the team's scratch memory. */
struct peer {
    struct gpu_offer offer;               /* a copy: the slots last one round only */
    CUdeviceptr addresses[OFFER_BUFFERS]; /* 0 while not mapped */
    /* In this rank's own entry: what it has of the peers' segments, by rank and buffer, or NULL. */
    struct vmm_import *imports;
};

static inline struct peer *peers_of(const struct gpu_run *run)
{
    return (struct peer *)run->team->scratch;
}

/* Right after the meeting: copies the offers, and takes the mappings that exist. */
void peers_take(struct gpu_run *run);
bool peers_are_mapped(const struct gpu_run *run);

/* Whether any rank offers VMM memory. */
bool peers_offer_segments(const struct gpu_run *run);

/* Where an element lies in each rank's buffer. The list lasts until the next for that buffer. */
const CUdeviceptr *peers_at(const struct gpu_run *run, int buffer, size_t element);

/* Collective: an allgather of any handles, or of those of the call's buffers. `all` gets them by
 * rank, or NULL unless all are valid. The second also brings the pieces of segments to the ranks
 * that say that peers_open is `wanted`. */
enum status peers_gather_handles(const struct gpu_run *run, const struct handles *mine,
                                 const struct handles **all);
enum status peers_exchange_handles(const struct gpu_run *run, bool wanted,
                                   const struct handles **all);

/* Opens the missing mappings, or returns why not. An offer that reaches beyond its allocation does
 * not open. The context must be current. */
enum reason peers_open(const struct gpu_run *run, const struct handles *handles);

/* Closes those that were for one call, and lets go of the others. May be repeated. */
void peers_put_back(struct gpu_run *run);

/* From here on no rank touches another's buffers, until the next offer. */
static inline void gpu_withdraw(struct gpu_run *run)
{
    run->team->buffers_offered = false;
    if (run->located)
        peers_put_back(run);
}

#endif
