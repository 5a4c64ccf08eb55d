#include "mpi/requests/staged.h"

#include "mpi/errors.h"

#include <stdlib.h>

struct staged {
    struct pending pending; /* comes first */
    struct host_copies copies;
    struct followed *followed;
    enum status status; /* a failure since the start, which the completion reports */
    bool in_use;        /* the MPI may go on with the copies after the request is gone */
};

const struct followed *staged_followed(const struct pending *pending)
{
    return ((const struct staged *)pending)->followed;
}

bool staged_is_complete(const struct pending *pending)
{
    int flag = 0;
    return pmpi.Request_get_status(pending->handle, &flag, MPI_STATUS_IGNORE) != MPI_SUCCESS ||
           flag != 0;
}

/* The call's communicator may have been freed by now. */
static int code_for(enum status status)
{
    return status == STATUS_OK ? MPI_SUCCESS : error_raise(MPI_COMM_WORLD, status);
}

static enum status deliver(struct staged *staged)
{
    if (!staged->pending.is_active || staged->in_use)
        return STATUS_OK;
    staged->pending.is_active = false;
    return staged->status == STATUS_OK ? host_copies_upload(&staged->copies) : staged->status;
}

static void discard(struct staged *staged)
{
    if (!staged->in_use)
        host_copies_free(&staged->copies);
    followed_destroy(staged->followed);
    free(staged);
}

enum status staged_begin(const struct arguments *arguments, const struct description *description,
                         struct watch *watch, struct host_copies *copies, int *error)
{
    const bool has_copies = host_copies_any(copies);
    if (!has_copies)
        *copies = (struct host_copies){.sendbuf = copies->sendbuf, .recvbuf = copies->recvbuf};
    struct staged *staged = malloc(sizeof(*staged));
    if (staged != NULL)
        *error = watch_forward(watch, arguments, copies->sendbuf, copies->recvbuf);
    if (staged == NULL || *error != MPI_SUCCESS) {
        host_copies_free(copies);
        free(staged);
        return *error != MPI_SUCCESS ? STATUS_OK : STATUS_NO_MEMORY;
    }
    const bool is_persistent = collective_manner(arguments->collective) == MANNER_PERSISTENT;
    *staged = (struct staged){.pending = {.handle = *arguments->request,
                                          .is_persistent = is_persistent,
                                          .is_active = !is_persistent},
                              .copies = *copies};
    staged->status = host_copies_survey(&staged->copies);
    /* Calls that are over at once can all have the same handle. */
    const bool is_over = !is_persistent && staged_is_complete(&staged->pending);
    staged->followed = is_over ? NULL : followed_create(arguments, description);
    if (!is_over && (has_copies || staged->followed != NULL)) {
        table_add(&staged->pending);
        return STATUS_OK;
    }
    *error = code_for(deliver(staged));
    discard(staged);
    return STATUS_OK;
}

int staged_restart(struct pending *pending)
{
    /* The MPI rejects the others. */
    if (!pending->is_persistent || pending->is_active)
        return MPI_SUCCESS;
    struct staged *staged = (struct staged *)pending;
    const int error = followed_restart(staged->followed);
    if (error != MPI_SUCCESS)
        return error;
    const enum status status = host_copies_renew(&staged->copies);
    pending->is_active = status == STATUS_OK;
    return code_for(status);
}

void staged_note_free(struct pending *pending)
{
    ((struct staged *)pending)->in_use = pending->is_active && !staged_is_complete(pending);
}

int staged_settle(struct pending *pending, bool is_gone, bool is_looked_at)
{
    struct staged *staged = (struct staged *)pending;
    staged->in_use &= is_gone;
    const bool is_over =
        is_gone || (pending->is_active && (pending->is_persistent || is_looked_at) &&
                    staged_is_complete(pending));
    const enum status status = is_over ? deliver(staged) : STATUS_OK;
    if (is_gone || (is_over && !pending->is_persistent)) {
        table_remove(pending);
        discard(staged);
    } else {
        table_unclaim(pending);
    }
    return code_for(status);
}

void staged_forget(struct pending *pending)
{
    staged_note_free(pending);
    discard((struct staged *)pending);
}
