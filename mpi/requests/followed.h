/* What the timeout and the checks keep of a collective whose request is the MPI's.
 *
 * Its time runs from the wait, not from the start. A test has no deadline. Nor has a wait that
 * another kind of request could end, or that a tool takes ahead of Allfold. */
#ifndef ALLFOLD_MPI_REQUESTS_FOLLOWED_H
#define ALLFOLD_MPI_REQUESTS_FOLLOWED_H

#include "mpi/describe.h"

/* Whether followed_create may have something to do. */
bool followed_is_wanted(const struct arguments *arguments);

/* Once the MPI has made the request. NULL if there is nothing to keep, or no memory; the others
 * take that too. */
struct followed *followed_create(const struct arguments *arguments,
                                 const struct description *description);
void followed_destroy(struct followed *followed);

/* Before the MPI starts a persistent one. Returns MPI's error code. */
int followed_restart(struct followed *followed);

/* Whether a wait for it has a deadline; and that wait, as watch_await. */
bool followed_is_timed(const struct followed *followed);
void followed_await(const struct followed *followed, bool (*is_over)(const void *context),
                    const void *context);

#endif
