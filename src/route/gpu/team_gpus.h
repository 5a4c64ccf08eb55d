/* Which GPUs a team's ranks are on, and whether those can reach each other. */
#ifndef ALLFOLD_ROUTE_GPU_TEAM_GPUS_H
#define ALLFOLD_ROUTE_GPU_TEAM_GPUS_H

#include "src/route/gpu/peers.h"

/* Brings the team's list of GPUs and the offers' `gpu` up to date: no work unless a rank offers a
 * new GPU. If the GPUs cannot work together, the facts get the obstacle, on all ranks. */
enum status team_gpus_update(const struct gpu_run *run);

/* plan_offer_workspace. Until the ranks know their GPUs, it hopes for the best. */
static inline struct decision team_gpus_offer_workspace(const struct gpu_run *run,
                                                        struct decision offer)
{
    const struct team *team = run->team;
    int gpus = team->gpus.count > 0 ? team->gpus.count : team->size;
    return plan_offer_workspace(&team->runtime->inputs, offer,
                                plan_turns(team->size, gpus, run->send.context->under_mps),
                                call_bytes(run->call));
}

#endif
