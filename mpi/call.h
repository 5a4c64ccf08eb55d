/* Where the collectives of all languages and count sizes come together. Ranks may use different
 * ones in one call, so a binding that went straight to the MPI would leave its peers waiting. */
#ifndef ALLFOLD_MPI_CALL_H
#define ALLFOLD_MPI_CALL_H

#include "mpi/describe.h"
#include "mpi/lifecycle.h"
#include "src/report/call_timer.h"

/* Whether nothing would come of call_enter but to hand the call on. */
static inline bool call_is_unheeded(enum collective_kind collective)
{
    return collective_is_only_watched(collective) && !lifecycle.watches && !call_timer_is_on();
}

/* Returns MPI's error code. */
int call_enter(const struct arguments *arguments);

/* For allfold.h's calls that MPI cannot say. */
static inline int call_enter_own(MPI_Comm comm, const struct call *call)
{
    return call_enter(&(struct arguments){.comm = comm, .own = call});
}

#endif
