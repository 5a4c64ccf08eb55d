/* Open MPI's Fortran reductions. */
#include "mpi/entry/fortran.h"

#ifdef ABI_OPEN_MPI

#include "mpi/entry/allreduce.h"
#include "mpi/entry/family.h"
#include "mpi/entry/fortran_buffers.h"
#include "mpi/entry/fortran_handles.h"
#include "mpi/pmpi.h"
#include "src/base/sizes.h"

void fortran_note_load(void)
{
    look_for_blocks();
}

/* A call as Fortran has made it. Those that it lacks are NULL. */
struct original {
    any_function *next;
    void *sendbuf, *recvbuf;
    MPI_Fint *count, *datatype, *op, *root, *comm, *request;
};

struct fortran_call {
    struct family_arguments in_c; /* first */
    const struct original *original;
};

/* Buffers that have not been replaced keep Fortran's own MPI_IN_PLACE and MPI_BOTTOM. */
static int forward(const struct arguments *in_c, const void *sendbuf, void *recvbuf)
{
    const struct original *call = ((const struct fortran_call *)in_c)->original;
    MPI_Fint error = MPI_SUCCESS;
    MPI_Fint *rest[] = {call->root, call->comm, call->request, &error};
    for (size_t i = 0, kept = 0; i < LENGTH_OF(rest); i++)
        if (rest[i] != NULL)
            rest[kept++] = rest[i];
    fortran_is_forwarding = call->comm != NULL;
    /* A procedure ignores arguments beyond its own. */
    ((void (*)(const void *, void *, MPI_Fint *, MPI_Fint *, MPI_Fint *, MPI_Fint *, MPI_Fint *,
               MPI_Fint *))call->next)(sendbuf == in_c->sendbuf ? call->sendbuf : sendbuf,
                                       recvbuf == in_c->recvbuf ? call->recvbuf : recvbuf,
                                       call->count, call->datatype, call->op, rest[0], rest[1],
                                       rest[2]);
    fortran_is_forwarding = false;
    if (call->request != NULL && error == MPI_SUCCESS)
        *in_c->request = pmpi.Request_f2c(*call->request);
    return error;
}

static inline struct fortran_call in_both(const struct original *call)
{
    return (struct fortran_call){
        .in_c.common = {.sendbuf = c_buffer(call->sendbuf),
                        .recvbuf = c_buffer(call->recvbuf),
                        .count = *call->count,
                        .datatype = c_datatype(*call->datatype),
                        .op = c_op(*call->op),
                        .comm = call->comm != NULL ? c_comm(*call->comm) : MPI_COMM_SELF,
                        .forward = forward},
        .original = call};
}

static int allreduce(const struct original *original)
{
    const struct fortran_call call = in_both(original);
    return allreduce_enter(&call.in_c.common);
}

static int iallreduce(const struct original *original)
{
    struct fortran_call call = in_both(original);
    MPI_Request request = MPI_REQUEST_NULL;
    call.in_c.common.request = &request;
    *original->request = pmpi.Request_c2f(MPI_REQUEST_NULL); /* if the call does not start */
    return iallreduce_enter(&call.in_c.common);
}

static int reduce(const struct original *original)
{
    struct fortran_call call = in_both(original);
    call.in_c.collective = COLLECTIVE_REDUCE;
    call.in_c.root = *original->root;
    return family_enter(&call.in_c);
}

static int reduce_scatter_block(const struct original *original)
{
    struct fortran_call call = in_both(original);
    call.in_c.collective = COLLECTIVE_SCATTER_BLOCK;
    return family_enter(&call.in_c);
}

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(sizeof(MPI_Fint) == sizeof(int), "a list of counts needs no conversion");

static int reduce_scatter(const struct original *original)
{
    struct fortran_call call = in_both(original);
    call.in_c.collective = COLLECTIVE_SCATTER;
    call.in_c.counts = original->count;
    call.in_c.common.count = 0;
    return family_enter(&call.in_c);
}

static int reduce_local(const struct original *original)
{
    const struct fortran_call call = in_both(original);
    const struct arguments *in_c = &call.in_c.common;
    return reduce_local_repeat(in_c->sendbuf, in_c->recvbuf, in_c->count, in_c->datatype, in_c->op)
               ? MPI_SUCCESS
               : reduce_local_enter(in_c);
}

/* Parameter lists after the buffers, as P(name). */
#define LOCAL(P) P(count), P(datatype), P(op)
#define COLLECTIVE(P) LOCAL(P), P(comm)
#define ROOTED(P) LOCAL(P), P(root), P(comm)
#define NONBLOCKING(P) COLLECTIVE(P), P(request)

#define PARAMETER(name) MPI_Fint *name
#define STORED(name) .name = name
#define FORTRAN_WRAPPER(symbol, function, LIST)                                                  \
    WRAPPER(void, symbol, void *sendbuf, void *recvbuf, LIST(PARAMETER), MPI_Fint *ierror)       \
    {                                                                                            \
        give(ierror, function(&(struct original){(any_function *)NEXT(symbol), sendbuf, recvbuf, \
                                                 LIST(STORED)}));                                \
    }
#define REDUCTION(lower, UPPER, LIST) FORTRAN_WRAPPERS(, lower, UPPER, lower, LIST)

REDUCTION(allreduce, ALLREDUCE, COLLECTIVE)
REDUCTION(iallreduce, IALLREDUCE, NONBLOCKING)
REDUCTION(reduce, REDUCE, ROOTED)
REDUCTION(reduce_scatter_block, REDUCE_SCATTER_BLOCK, COLLECTIVE)
REDUCTION(reduce_scatter, REDUCE_SCATTER, COLLECTIVE)
REDUCTION(reduce_local, REDUCE_LOCAL, LOCAL)

#endif
