/* The round that comes before a weighted sum. */
#ifndef ALLFOLD_SHM_WEIGHTS_H
#define ALLFOLD_SHM_WEIGHTS_H

#include "src/shm/team.h"

/* Fills in the weights of all ranks. Its record is the call's own, so a rank that makes another
 * call meets this round and sees the mismatch. */
enum status weights_gather(struct team *team, const struct call *call);

#endif
