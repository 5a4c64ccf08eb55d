/* The collectives of src/base/collectives.h in C, with both sizes of counts. */
#include "mpi/call.h"
#include "mpi/entry/fortran.h"
#include "mpi/local.h"

/* By value, so that the short way needs no struct in memory. MPI_Reduce_local has no communicator,
 * and its errors go to the handler of MPI_COMM_WORLD. */
__attribute__((always_inline)) static inline int enter(struct arguments call)
{
    if (collective_manner(call.collective) != MANNER_LOCAL)
        return fortran_has_served() ? call.forward(&call, call.sendbuf, call.recvbuf)
                                    : call_enter(&call);
    if (local_repeat(call.sendbuf, call.recvbuf, call.count, call.datatype, call.op))
        return MPI_SUCCESS;
    struct arguments local = call;
    local.comm = MPI_COMM_WORLD;
    return call_enter(&local);
}

#define PARAMETER(type, name, suffix) type name
#define STORED(type, name, suffix) .name##suffix = name
#define LOADED(type, name, suffix) (type) call->name##suffix

#define FORM(symbol, UPPER, manner, ROW, Count, c)                                                 \
    WRAPPER_AHEAD(int, symbol, const void *, void *, PARAMETERS(ROW, manner, PARAMETER, Count, c)) \
    static int forward_##symbol(const struct arguments *call, const void *sendbuf, void *recvbuf)  \
    {                                                                                              \
        return NEXT(symbol)(sendbuf, recvbuf, PARAMETERS(ROW, manner, LOADED, Count, c));          \
    }                                                                                              \
    WRAPPER_BODY(int, symbol, const void *sendbuf, void *recvbuf,                                  \
                 PARAMETERS(ROW, manner, PARAMETER, Count, c))                                     \
    {                                                                                              \
        return enter((struct arguments){.collective = COLLECTIVE_##UPPER,                          \
                                        .sendbuf = sendbuf,                                        \
                                        .recvbuf = recvbuf,                                        \
                                        .forward = forward_##symbol,                               \
                                        PARAMETERS(ROW, manner, STORED, Count, c)});               \
    }
#define FORMS(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW) \
    FORM(MPI_##Name, UPPER, manner, ROW, int, )                          \
    FORM(MPI_##Name##_c, UPPER, manner, ROW, MPI_Count, _c)

COLLECTIVES(FORMS, )

#ifdef ABI_OPEN_MPI
#define EXTENSION(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW) \
    FORM(MPIX_##Name, UPPER, manner, ROW, int, )

EXTENSIONS(EXTENSION, )
#endif
