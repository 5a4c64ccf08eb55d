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

/* Right after the meeting, it takes the mappings that exist. The second finds them again. */
struct peers peers_take(struct gpu_run *run);
struct peers peers_of(struct gpu_run *run);
bool peers_are_mapped(const struct peers *peers);

/* Where an element lies in each rank's buffer. The list lasts until the next for that buffer. */
const CUdeviceptr *peers_at(const struct peers *peers, int buffer, size_t element);

/* Collective: an allgather of any handles, or of those of the call's buffers. `valid` is whether
 * all ranks' are. */
enum status peers_gather_handles(const struct peers *peers, const struct handles *mine,
                                 bool *valid);
enum status peers_exchange_handles(const struct peers *peers, bool *valid);

/* Opens the missing mappings, or returns why not. An offer that reaches beyond its allocation does
 * not open. The context must be current. */
enum reason peers_open(const struct peers *peers);

/* Closes those that were for one call, and lets go of the others. May be repeated. */
void peers_put_back(const struct peers *peers);

/* From here on no rank touches another's buffers, until the next offer. */
static inline void gpu_withdraw(struct gpu_run *run)
{
    run->team->buffers_offered = false;
    if (run->located && run->has_peers) {
        const struct peers peers = peers_of(run);
        peers_put_back(&peers);
    }
}

#endif
