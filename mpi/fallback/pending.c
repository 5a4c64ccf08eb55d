#include "mpi/fallback/pending.h"

#include "mpi/entry/fortran.h"
#include "mpi/errors.h"
#include "mpi/pmpi.h"

#include <pthread.h>
#include <stdlib.h>

enum { BUCKET_BITS = 10 };

struct pending {
    struct pending *next;
    MPI_Request request;
    struct host_copies copies;
    enum status status; /* a failure since the start, which the completion reports */
    int index;          /* among the requests of the call that has claimed it */
    bool in_use;        /* the MPI may go on with the copies after the request is gone */
};

atomic_size_t pending_count;

/* The lock guards the buckets. A claimed record is in none, and is its thread's alone. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pending *buckets[1 << BUCKET_BITS];

static struct pending **bucket_of(MPI_Request request)
{
    uint64_t hash = (uint64_t)(uintptr_t)request * UINT64_C(0x9e3779b97f4a7c15);
    return &buckets[hash >> (64 - BUCKET_BITS)];
}

static void insert(struct pending *pending)
{
    struct pending **bucket = bucket_of(pending->request);
    pthread_mutex_lock(&lock);
    pending->next = *bucket;
    *bucket = pending;
    pthread_mutex_unlock(&lock);
}

static bool is_complete(MPI_Request request)
{
    int flag = 0;
    pmpi.Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    return flag != 0;
}

static enum status retire(struct pending *pending)
{
    enum status status = pending->status;
    if (!pending->in_use) {
        if (status == STATUS_OK)
            status = host_copies_upload(&pending->copies);
        host_copies_free(&pending->copies);
    }
    free(pending);
    atomic_fetch_sub_explicit(&pending_count, 1, memory_order_relaxed);
    return status;
}

/* The call's communicator may have been freed by now. */
static int code_for(enum status status)
{
    return status == STATUS_OK ? MPI_SUCCESS : error_raise(MPI_COMM_WORLD, status);
}

enum status pending_start(const struct arguments *arguments, struct host_copies *copies, int *error)
{
    struct pending *pending = malloc(sizeof(*pending));
    if (pending != NULL)
        *error = arguments->forward(arguments, copies->sendbuf, copies->recvbuf);
    if (pending == NULL || *error != MPI_SUCCESS) {
        host_copies_free(copies);
        free(pending);
        return *error != MPI_SUCCESS ? STATUS_OK : STATUS_NO_MEMORY;
    }
    *pending = (struct pending){.request = *arguments->request, .copies = *copies};
    pending->status = host_copies_survey(&pending->copies);
    atomic_fetch_add_explicit(&pending_count, 1, memory_order_relaxed);
    /* Calls that are over at once can all have the same handle. */
    if (is_complete(pending->request))
        *error = code_for(retire(pending));
    else
        insert(pending);
    return STATUS_OK;
}

static MPI_Request handle_at(const struct claim *claim, int index)
{
    return claim->handles != NULL ? claim->handles[index]
                                  : REQUEST_F2C(claim->fortran_handles[index]);
}

static struct pending *take(MPI_Request request)
{
    struct pending **link = bucket_of(request);
    pthread_mutex_lock(&lock);
    while (*link != NULL && (*link)->request != request)
        link = &(*link)->next;
    struct pending *pending = *link;
    if (pending != NULL)
        *link = pending->next;
    pthread_mutex_unlock(&lock);
    return pending;
}

void pending_claim(struct claim *claim)
{
    claim->claimed = NULL;
    if (claim->handles == NULL && claim->fortran_handles == NULL)
        return;
    for (int index = 0; index < claim->count; index++) {
        struct pending *pending = take(handle_at(claim, index));
        if (pending == NULL)
            continue;
        pending->index = index;
        pending->in_use = claim->use == REQUESTS_FREED && !is_complete(pending->request);
        pending->next = claim->claimed;
        claim->claimed = pending;
    }
}

int pending_settle(struct claim *claim, int error)
{
    enum status failure = STATUS_OK;
    while (claim->claimed != NULL) {
        struct pending *pending = claim->claimed;
        claim->claimed = pending->next;
        bool over = claim->use == REQUESTS_LOOKED_AT
                        ? is_complete(pending->request)
                        : handle_at(claim, pending->index) != pending->request;
        enum status status = STATUS_OK;
        if (over)
            status = retire(pending);
        else
            insert(pending);
        if (status != STATUS_OK)
            failure = status;
    }
    return error == MPI_SUCCESS ? code_for(failure) : error;
}
