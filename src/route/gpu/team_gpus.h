/* Which GPUs a team's ranks are on, and whether those can reach each other. */
#ifndef ALLFOLD_ROUTE_GPU_TEAM_GPUS_H
#define ALLFOLD_ROUTE_GPU_TEAM_GPUS_H

#include "src/route/gpu/peers.h"

/* Brings the team's list of GPUs and the offers' `gpu` up to date: no work unless a rank offers a
 * new GPU. If the GPUs cannot work together, `path` gets the reason, on all ranks. */
enum status team_gpus_update(const struct peers *peers, enum path *path);

#endif
