/* Which GPUs a team's ranks are on, and whether those can reach each other. */
#ifndef ALLFOLD_ROUTE_GPU_TEAM_GPUS_H
#define ALLFOLD_ROUTE_GPU_TEAM_GPUS_H

#include "src/route/gpu/peers.h"

/* For this rank's offer: the index of the context's GPU in the team's roster, or OFFER_NEW_GPU. */
static inline uint8_t roster_own_gpu(const struct team *team, const struct gpu_context *context)
{
    const struct gpu_roster *roster = &team->gpu_roster;
    return roster->gpus > 0 && gpu_plan_same_card(&roster->card, &context->card)
               ? (uint8_t)roster->own
               : OFFER_NEW_GPU;
}

/* Brings the team's roster and the offers' `gpu` up to date: no work unless a rank offers a new
 * GPU. If the GPUs cannot work together, `path` gets the reason, on all ranks. */
enum status roster_update(const struct peers *peers, enum path *path);

#endif
