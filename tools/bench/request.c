#include "tools/bench/request.h"

#include "tools/bench/job.h"

#define NONBLOCKING(Name, Nonblocking, ...) \
    (peer ? PMPI_##Nonblocking : MPI_##Nonblocking)(send, receive, __VA_ARGS__, a->comm, request)

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT(Name, Nonblocking, ...)                                                 \
    (peer ? PMPIX_##Name##_init : MPIX_##Name##_init)(send, receive, __VA_ARGS__, a->comm, \
                                                      MPI_INFO_NULL, request)
#elif defined(OPEN_MPI) || MPI_VERSION >= 4
#define PERSISTENT(Name, Nonblocking, ...)                                               \
    (peer ? PMPI_##Name##_init : MPI_##Name##_init)(send, receive, __VA_ARGS__, a->comm, \
                                                    MPI_INFO_NULL, request)
#else
#define PERSISTENT(...) (*request = MPI_REQUEST_NULL, MPI_SUCCESS)
#endif

#define IN_FORM(...) (void)(persists ? PERSISTENT(__VA_ARGS__) : NONBLOCKING(__VA_ARGS__))

static void begin(const struct arguments *a, bool peer, bool persists, MPI_Request *request)
{
    const bool only_supplies = a->in_place && a->collective == REDUCE && job.rank > 0;
    const void *send = only_supplies ? a->receive : a->in_place ? MPI_IN_PLACE : a->send;
    void *receive = only_supplies ? a->send : a->receive;
    MPI_Datatype type = a->type->datatype;
    if (a->collective == REDUCE)
        IN_FORM(Reduce, Ireduce, a->count, type, a->op, 0);
    else if (a->collective == REDUCE_SCATTER)
        IN_FORM(Reduce_scatter, Ireduce_scatter, a->counts, type, a->op);
    else if (a->collective == REDUCE_SCATTER_BLOCK)
        IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, a->counts[0], type, a->op);
    else if (a->collective == SCAN)
        IN_FORM(Scan, Iscan, a->count, type, a->op);
    else if (a->collective == EXSCAN)
        IN_FORM(Exscan, Iexscan, a->count, type, a->op);
    else
        IN_FORM(Allreduce, Iallreduce, a->count, type, a->op);
}

void request_make(const struct arguments *arguments, bool peer, MPI_Request *request)
{
    begin(arguments, peer, true, request);
}

void request_free(bool peer, MPI_Request *request)
{
    if (*request != MPI_REQUEST_NULL)
        (peer ? PMPI_Request_free : MPI_Request_free)(request);
}

void request_start(const struct arguments *arguments, bool peer, MPI_Request *request)
{
    if (*request != MPI_REQUEST_NULL)
        (peer ? PMPI_Start : MPI_Start)(request);
    else
        begin(arguments, peer, false, request);
}

void request_wait(bool peer, MPI_Request *request)
{
    (peer ? PMPI_Wait : MPI_Wait)(request, MPI_STATUS_IGNORE);
}
