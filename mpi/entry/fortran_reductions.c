/* The collectives of src/base/collectives.h in Open MPI's Fortran. */
#include "mpi/entry/fortran.h"

#ifdef ABI_OPEN_MPI

#include "mpi/call.h"
#include "mpi/entry/fortran_buffers.h"
#include "mpi/entry/fortran_handles.h"
#include "mpi/local.h"
#include "src/base/sizes.h"

void fortran_note_load(void)
{
    look_for_blocks();
}

/* A call as Fortran has made it. Those that it lacks are NULL. */
struct original {
    any_function *next;
    void *sendbuf, *recvbuf;
    MPI_Fint *count, *counts, *datatype, *op, *root, *comm, *request;
};

struct fortran_call {
    struct arguments in_c; /* first */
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
                                       call->count != NULL ? call->count : call->counts,
                                       call->datatype, call->op, rest[0], rest[1], rest[2]);
    fortran_is_forwarding = false;
    if (call->request != NULL && error == MPI_SUCCESS)
        *in_c->request = pmpi.Request_f2c(*call->request);
    return error;
}

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(sizeof(MPI_Fint) == sizeof(int), "a list of counts needs no conversion");

static int enter(enum collective_kind collective, const struct original *original)
{
    MPI_Request request = MPI_REQUEST_NULL;
    const struct fortran_call call = {
        .in_c = {.collective = collective,
                 .root = original->root != NULL ? *original->root : 0,
                 .sendbuf = c_buffer(original->sendbuf),
                 .recvbuf = c_buffer(original->recvbuf),
                 .count = original->count != NULL ? *original->count : 0,
                 .datatype = c_datatype(*original->datatype),
                 .op = c_op(*original->op),
                 .comm = original->comm != NULL ? c_comm(*original->comm) : MPI_COMM_WORLD,
                 .counts = original->counts,
                 .request = &request,
                 .forward = forward},
        .original = original};
    const struct arguments *in_c = &call.in_c;
    if (original->request != NULL)
        *original->request = pmpi.Request_c2f(MPI_REQUEST_NULL); /* if the call does not start */
    if (collective == COLLECTIVE_REDUCE_LOCAL &&
        local_repeat(in_c->sendbuf, in_c->recvbuf, in_c->count, in_c->datatype, in_c->op))
        return MPI_SUCCESS;
    return call_enter(in_c);
}

#define PARAMETER(type, name, suffix) MPI_Fint *name
#define STORED(type, name, suffix) .name = name
#define FORTRAN_WRAPPER(symbol, UPPER)                                                        \
    WRAPPER(void, symbol, void *sendbuf, void *recvbuf, PARAMETERS_##UPPER(PARAMETER, , ),    \
            MPI_Fint *ierror)                                                                 \
    {                                                                                         \
        give(ierror, enter(COLLECTIVE_##UPPER,                                                \
                           &(struct original){(any_function *)NEXT(symbol), sendbuf, recvbuf, \
                                              PARAMETERS_##UPPER(STORED, , )}));              \
    }
#define FORMS(unused, Name, lower, UPPER, ...) FORTRAN_WRAPPERS(, lower, UPPER, UPPER)

COLLECTIVES(FORMS, )

#endif
