/* The buffers of all ranks in one call, as this rank's context sees them. */
#ifndef ALLFOLD_ROUTE_GPU_PEERS_H
#define ALLFOLD_ROUTE_GPU_PEERS_H

#include "src/cuda/context.h"
#include "src/route/gpu/offer.h"

/* What travels over MPI when a rank needs mappings. */
struct handles {
    CUipcMemHandle of[OFFER_BUFFERS];
    uint64_t bytes[OFFER_BUFFERS]; /* of the allocations */
    uint64_t valid;
};

/* Lives in the team's scratch memory. */
struct peers {
    struct gpu_run *run;
    struct gpu_offer *offers;              /* copies: the slots last one round only */
    CUdeviceptr *addresses[OFFER_BUFFERS]; /* by rank; 0 while not mapped */
    CUdeviceptr *shifted[OFFER_BUFFERS];   /* for peers_at */
    struct handles *handles;
};

/* Right after the meeting. Takes the mappings that exist; true if those are all. */
bool peers_take(struct gpu_run *run, struct peers *peers);

/* Where an element lies in each rank's buffer. The list lasts until the next for that buffer. */
const CUdeviceptr *peers_at(const struct peers *peers, int buffer, size_t element);

/* Collective: an allgather of any handles, or of those of the call's buffers. `valid` is whether
 * all ranks' are. */
enum status peers_gather_handles(const struct peers *peers, const struct handles *mine,
                                 bool *valid);
enum status peers_exchange_handles(const struct peers *peers, bool *valid);

/* Opens the missing mappings, or returns why not. An offer that reaches beyond its allocation does
 * not open. The context must be current. */
enum path peers_open(const struct peers *peers);

/* Closes those that were for one call, and lets go of the others. May be repeated. */
void peers_put_back(const struct peers *peers);

#endif
