#include "mpi/requests/followed.h"

#include "mpi/contribution.h"
#include "mpi/coverage.h"
#include "mpi/errors.h"
#include "mpi/lifecycle.h"
#include "mpi/watch.h"

#include <stdlib.h>

struct followed {
    struct communicator *communicator; /* retained */
    bool is_timed;
    struct logged_call call;           /* if so */
    struct contribution *contribution; /* of a persistent one, under the checks */
};

static bool is_checked_at_starts(const struct arguments *arguments)
{
    return lifecycle.check != FOLD_CHECK_OFF &&
           collective_manner(arguments->collective) == MANNER_PERSISTENT;
}

bool followed_is_wanted(const struct arguments *arguments)
{
    return lifecycle.watches && arguments->request != NULL &&
           (deadline_timeout() != 0 || is_checked_at_starts(arguments));
}

/* A request that ends unseen would lend its deadline to the next one with that handle. */
struct followed *followed_create(const struct arguments *arguments,
                                 const struct description *description)
{
    struct communicator *communicator = NULL;
    if (!followed_is_wanted(arguments) ||
        communicator_find(arguments->comm, &communicator) != STATUS_OK || communicator == NULL)
        return NULL;
    struct followed *followed = lifecycle.follows_requests ? calloc(1, sizeof(*followed)) : NULL;
    if (followed != NULL) {
        followed->communicator = communicator_retain(communicator);
        followed->is_timed = watch_describe(communicator, arguments->collective, &followed->call);
    }
    if (!is_checked_at_starts(arguments))
        return followed;
    if (followed != NULL)
        followed->contribution = contribution_keep(arguments, communicator, description);
    if (followed == NULL || followed->contribution == NULL)
        coverage_count(arguments->collective,
                       lifecycle.follows_requests ? SKIPPED_NO_MEMORY : SKIPPED_UNSEEN_STARTS);
    return followed;
}

void followed_destroy(struct followed *followed)
{
    if (followed == NULL)
        return;
    contribution_free(followed->contribution);
    communicator_release(followed->communicator);
    free(followed);
}

int followed_restart(struct followed *followed)
{
    if (followed != NULL && followed->is_timed)
        watch_restart(followed->communicator, &followed->call);
    if (followed == NULL || followed->contribution == NULL)
        return MPI_SUCCESS;
    const MPI_Comm comm = communicator_for_errors(followed->communicator);
    const enum status status = contribution_check_kept(followed->contribution, comm);
    return status == STATUS_OK ? MPI_SUCCESS : error_raise(comm, status);
}

bool followed_is_timed(const struct followed *followed)
{
    return followed != NULL && followed->is_timed;
}

void followed_await(const struct followed *followed, bool (*is_over)(const void *context),
                    const void *context)
{
    watch_await(followed->communicator, &followed->call, is_over, context);
}
