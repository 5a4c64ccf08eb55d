#include "mpi/fallback/fallback.h"
#include "mpi/fallback/pending.h"
#include "mpi/types.h"

#include <stdlib.h>

static struct host_copies_call buffers_of(const struct arguments *arguments,
                                          const struct description *description)
{
    const enum collective_kind collective = arguments->collective;
    const bool is_local = collective == COLLECTIVE_REDUCE_LOCAL;
    /* There MPI only hands the pointers to a user's operator, which may launch a kernel on them.
     * And a rank that is not the root has no receive buffer, even if it claims to work in place. */
    const bool is_unread = (is_local && datatype_op_is_users(arguments->op)) ||
                           (collective == COLLECTIVE_REDUCE && description->received == 0 &&
                            arguments->sendbuf == MPI_IN_PLACE);
    return (struct host_copies_call){.sendbuf = arguments->sendbuf,
                                     .recvbuf = arguments->recvbuf,
                                     .send_count = is_unread ? 0 : description->supplied,
                                     .receive_count = is_unread ? 0 : description->received,
                                     .datatype = arguments->datatype,
                                     .comm = arguments->comm,
                                     .updates = is_local,
                                     .even_if_aware = collective != COLLECTIVE_ALLREDUCE &&
                                                      collective != COLLECTIVE_REDUCE};
}

static enum status start_on_copies(const struct arguments *arguments, struct host_copies *copies,
                                   int *error)
{
    struct pending *pending = malloc(sizeof(*pending));
    if (pending != NULL)
        *error = arguments->forward(arguments, copies->sendbuf, copies->recvbuf);
    if (pending == NULL || *error != MPI_SUCCESS) {
        host_copies_free(copies);
        free(pending);
        return *error != MPI_SUCCESS ? STATUS_OK : STATUS_NO_MEMORY;
    }
    pending->copies = *copies;
    *error = pending_add(pending, *arguments->request);
    return STATUS_OK;
}

enum status fallback_pass_on(const struct arguments *arguments,
                             const struct description *description, struct decision *decision,
                             int *error)
{
    const struct host_copies_call call = buffers_of(arguments, description);
    struct host_copies copies;
    enum status status = host_copies_open(&call, &copies);
    if (status != STATUS_OK)
        return status;
    const bool has_copies = host_copies_any(&copies);
    decision->algorithm = has_copies ? ALGORITHM_HOST_COPIES : ALGORITHM_NONE;
    if (has_copies && arguments->collective == COLLECTIVE_IALLREDUCE)
        return start_on_copies(arguments, &copies, error);
    *error = arguments->forward(arguments, copies.sendbuf, copies.recvbuf);
    if (!has_copies)
        return STATUS_OK;
    if (*error == MPI_SUCCESS && (status = host_copies_survey(&copies)) == STATUS_OK)
        status = host_copies_upload(&copies);
    host_copies_free(&copies);
    return status;
}
