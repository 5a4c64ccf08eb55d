/* MPI_Iallreduce is the MPI's: a meeting would wait for the other ranks. Under Open MPI GPU
 * buffers are always staged: it folds them as host memory here even when it is CUDA-aware. */
#include "mpi/comm.h"
#include "mpi/entry/allreduce.h"
#include "mpi/entry/contribution.h"
#include "mpi/entry/fortran.h"
#include "mpi/errors.h"
#include "mpi/fallback/pending.h"
#include "mpi/lifecycle.h"
#include "src/report/call_timer.h"

#include <stdlib.h>

static enum status check(const struct arguments *arguments)
{
    if (lifecycle.check == FOLD_CHECK_OFF || arguments->count != (int)arguments->count)
        return STATUS_OK;
    const struct blocks sent = {.layout = LAYOUT_ONE,
                                .buffer = arguments->sendbuf,
                                .datatype = arguments->datatype,
                                .count = (int)arguments->count};
    struct contribution contribution = {.senders = SENDERS_ALL, .sent = sent, .in_place = sent};
    contribution.in_place.buffer = arguments->recvbuf;
    return contribution_check(&contribution, "MPI_Iallreduce", COUNTER_IALLREDUCE, arguments->comm);
}

static int call_mpi(const struct arguments *arguments, const struct host_copies *copies)
{
    return arguments->forward(arguments, copies->sendbuf, copies->recvbuf);
}

static int start_on_copies(const struct arguments *arguments, struct host_copies *copies)
{
    struct pending *pending = malloc(sizeof(*pending));
    int error = pending != NULL ? call_mpi(arguments, copies)
                                : error_raise(arguments->comm, STATUS_NO_MEMORY);
    if (pending == NULL || error != MPI_SUCCESS) {
        host_copies_free(copies);
        free(pending);
        return error;
    }
    pending->copies = *copies;
    return pending_add(pending, *arguments->request);
}

/* A rank with a bad value still takes part, so that no other is left waiting. */
static int start(const struct arguments *arguments)
{
    const struct host_copies_call call = {.sendbuf = arguments->sendbuf,
                                          .recvbuf = arguments->recvbuf,
                                          .send_count = arguments->count,
                                          .receive_count = arguments->count,
                                          .datatype = arguments->datatype,
                                          .comm = arguments->comm,
                                          .even_if_aware = true};
    enum status checked = check(arguments);
    struct host_copies copies;
    enum status status = host_copies_open(&call, &copies);
    last_path = PATH_NONE;
    if (status != STATUS_OK)
        return error_raise(arguments->comm, status);
    enum path path =
        host_copies_path(&copies, lifecycle.running ? PATH_MPI_NONBLOCKING : lifecycle.refusal);
    int error = host_copies_any(&copies) ? start_on_copies(arguments, &copies)
                                         : call_mpi(arguments, &copies);
    last_path = path;
    return error == MPI_SUCCESS && checked != STATUS_OK ? error_raise(arguments->comm, checked)
                                                        : error;
}

int iallreduce_enter(const struct arguments *arguments)
{
    if (!call_timer_is_on())
        return start(arguments);
    const struct call_timer timer = call_timer_begin(REPORT_IALLREDUCE);
    int error = start(arguments);
    allreduce_count(&timer, error, arguments->count, arguments->datatype);
    return error;
}

#define IALLREDUCE(symbol, Count)                                                                 \
    WRAPPER_AHEAD(int, symbol, const void *, void *, Count, MPI_Datatype, MPI_Op, MPI_Comm,       \
                  MPI_Request *)                                                                  \
    static int forward_##symbol(const struct arguments *call, const void *sendbuf, void *recvbuf) \
    {                                                                                             \
        return NEXT(symbol)(sendbuf, recvbuf, (Count)call->count, call->datatype, call->op,       \
                            call->comm, call->request);                                           \
    }                                                                                             \
    WRAPPER_BODY(int, symbol, const void *sendbuf, void *recvbuf, Count count,                    \
                 MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request)           \
    {                                                                                             \
        const struct arguments call = {sendbuf, recvbuf,          count,  datatype, op,           \
                                       comm,    forward_##symbol, request};                       \
        return fortran_has_served() ? call.forward(&call, sendbuf, recvbuf)                       \
                                    : iallreduce_enter(&call);                                    \
    }

IALLREDUCE(MPI_Iallreduce, int)
IALLREDUCE(MPI_Iallreduce_c, MPI_Count)
