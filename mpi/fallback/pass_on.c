#include "mpi/fallback/fallback.h"
#include "mpi/fallback/move_copies.h"
#include "mpi/fallback/reduction_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/requests/staged.h"

/* Host copies come after the default stream, and so does the MPI's turn in a comparison. */
static bool must_await_default_stream(enum collective_kind collective, enum reason reason)
{
    return host_copies_are_optional() && lifecycle.running && reason != REASON_COMPARED &&
           collective_manner(collective) == MANNER_BLOCKING &&
           !collective_is_only_watched(collective);
}

enum status fallback_pass_on(const struct arguments *arguments,
                             const struct description *description, struct watch *watch,
                             struct decision *decision, int *error)
{
    struct host_copies copies;
    enum status status =
        arguments->sides != NULL
            ? move_copies_open(arguments, &copies)
            : reduction_copies_open(arguments, description, decision->reason, &copies);
    if (status != STATUS_OK)
        return status;
    const bool has_copies = host_copies_any(&copies);
    decision->algorithm = has_copies ? ALGORITHM_HOST_COPIES : ALGORITHM_NONE;
    if (collective_has_request(arguments->collective) &&
        (has_copies || followed_is_wanted(arguments)))
        return staged_begin(arguments, description, watch, &copies, error);
    if (!has_copies && must_await_default_stream(arguments->collective, decision->reason))
        await_default_stream(arguments);
    *error = watch_forward(watch, arguments, copies.sendbuf, copies.recvbuf);
    if (!has_copies)
        return STATUS_OK;
    if (*error == MPI_SUCCESS && (status = host_copies_survey(&copies)) == STATUS_OK)
        status = host_copies_upload(&copies);
    host_copies_free(&copies);
    return status;
}
