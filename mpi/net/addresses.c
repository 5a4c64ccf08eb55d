#include "mpi/net/addresses.h"

#include "mpi/pmpi.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { NO_TAG = -1, PROMISED_TAGS = 32768 };

static _Atomic(struct addresses *) abandoned;

/* Those that MPI promises belong to the `nodes` route. Open MPI has millions, so none is reused. */
static int take_tag(void)
{
    static _Atomic int64_t next = PROMISED_TAGS;
    const int *highest = NULL;
    int found = 0;
    pmpi.Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&highest, &found);
    int64_t tag = atomic_fetch_add_explicit(&next, 1, memory_order_relaxed);
    return found && tag <= *highest ? (int)tag : NO_TAG;
}

enum status addresses_gather(MPI_Comm comm, struct addresses **addresses)
{
    struct address mine = {.tag = take_tag()};
    int size = 0;
    pmpi.Comm_size(comm, &size);
    pmpi.Comm_rank(comm, &mine.rank);
    pmpi.Comm_rank(MPI_COMM_WORLD, &mine.job_rank);
    struct addresses *made = calloc(1, sizeof(*made) + (size_t)size * sizeof(mine));
    if (made == NULL)
        return STATUS_NO_MEMORY;
    made->size = size;
    made->of[mine.rank] = mine;
    if (pmpi.Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, made->of, sizeof(mine), MPI_BYTE, comm,
                        &made->request) != MPI_SUCCESS) {
        free(made);
        return STATUS_MPI_FAILED;
    }
    *addresses = made;
    return STATUS_OK;
}

bool addresses_are_usable(const struct addresses *addresses)
{
    for (int rank = 0; rank < addresses->size; rank++)
        if (addresses->of[rank].tag == NO_TAG)
            return false;
    return true;
}

static void free_or_abandon(struct addresses *addresses)
{
    int done = 0;
    if (addresses->request == MPI_REQUEST_NULL ||
        pmpi.Test(&addresses->request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done) {
        free(addresses);
        return;
    }
    addresses->next = atomic_load_explicit(&abandoned, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&abandoned, &addresses->next, addresses,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

static void retry_abandoned(void)
{
    struct addresses *rest = atomic_exchange_explicit(&abandoned, NULL, memory_order_acquire);
    while (rest != NULL) {
        struct addresses *first = rest;
        rest = first->next;
        free_or_abandon(first);
    }
}

void addresses_free(struct addresses *addresses)
{
    retry_abandoned();
    free_or_abandon(addresses);
}

void addresses_stop(void)
{
    while (atomic_load_explicit(&abandoned, memory_order_relaxed) != NULL)
        retry_abandoned();
}
