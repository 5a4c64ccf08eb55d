/* The collectives of src/base/collectives.h in C, with both sizes of counts. */
#include "mpi/call.h"
#include "mpi/entry/fortran.h"
#include "mpi/entry/parameters.h"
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

/* By kind: the type and the suffix of the place, with int counts and with large ones. */
#define SAME(type) type, , type,
#define OF_INPUT SAME(const void *)
#define OF_OUTPUT SAME(void *)
#define OF_COUNT int, , MPI_Count,
#define OF_COUNTS const int *, , const MPI_Count *, _c
#define OF_DISPLACEMENTS const int *, , const MPI_Aint *, _c
#define OF_ADDRESSES const MPI_Aint *, _c, const MPI_Aint *, _c
#define OF_DATATYPE SAME(MPI_Datatype)
#define OF_DATATYPES SAME(const MPI_Datatype *)
#define OF_OP SAME(MPI_Op)
#define OF_ROOT SAME(int)
#define OF_COMM SAME(MPI_Comm)
#define OF_INFO SAME(MPI_Info)
#define OF_REQUEST SAME(MPI_Request *)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DECLARED(name, place, type, suffix) type name
#define STORED(name, place, type, suffix) place##suffix = name
#define LOADED(name, place, type, suffix) (type) place##suffix
/* NOLINTEND(bugprone-macro-parentheses) */
#define WITH_INT(USE, name, place, type, suffix, ...) USE(name, place, type, suffix)
#define WITH_LARGE(USE, name, place, int_type, int_suffix, ...) USE(name, place, __VA_ARGS__)
#define APPLY(F, ...) F(__VA_ARGS__)
#define DECLARED_INT(kind, name, place) APPLY(WITH_INT, DECLARED, name, place, OF_##kind)
#define STORED_INT(kind, name, place) APPLY(WITH_INT, STORED, name, place, OF_##kind)
#define LOADED_INT(kind, name, place) APPLY(WITH_INT, LOADED, name, place, OF_##kind)
#define DECLARED_LARGE(kind, name, place) APPLY(WITH_LARGE, DECLARED, name, place, OF_##kind)
#define STORED_LARGE(kind, name, place) APPLY(WITH_LARGE, STORED, name, place, OF_##kind)
#define LOADED_LARGE(kind, name, place) APPLY(WITH_LARGE, LOADED, name, place, OF_##kind)

#define FORM(symbol, UPPER, manner, ROW, SIZE)                                                    \
    WRAPPER_AHEAD(int, symbol, PARAMETERS(ROW, manner, DECLARED_##SIZE))                          \
    static int forward_##symbol(const struct arguments *made, const void *sendbuf, void *recvbuf) \
    {                                                                                             \
        struct arguments call = *made;                                                            \
        __attribute__((unused)) const struct sides sides =                                        \
            collective_folds(COLLECTIVE_##UPPER) ? (struct sides){0} : *made->sides;              \
        call.sendbuf = sendbuf;                                                                   \
        call.recvbuf = recvbuf;                                                                   \
        return NEXT(symbol)(PARAMETERS(ROW, manner, LOADED_##SIZE));                              \
    }                                                                                             \
    WRAPPER_BODY(int, symbol, PARAMETERS(ROW, manner, DECLARED_##SIZE))                           \
    {                                                                                             \
        if (call_is_unheeded(COLLECTIVE_##UPPER))                                                 \
            return NEXT(symbol)(PARAMETERS(ROW, manner, PARAMETER_NAME));                         \
        struct sides sides = {0};                                                                 \
        struct arguments call = {.collective = COLLECTIVE_##UPPER,                                \
                                 .sides = collective_folds(COLLECTIVE_##UPPER) ? NULL : &sides,   \
                                 .forward = forward_##symbol};                                    \
        PARAMETERS(ROW, manner, STORED_##SIZE);                                                   \
        return enter(call);                                                                       \
    }
#define INT_FORM(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW) \
    FORM(MPI_##Name, UPPER, manner, ROW, INT)
#define LARGE_FORM(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW) \
    FORM(MPI_##Name##_c, UPPER, manner, ROW, LARGE)

COLLECTIVES(INT_FORM, )
WITH_COUNTS(LARGE_FORM, )

#ifdef ABI_OPEN_MPI
#define EXTENSION(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW) \
    FORM(MPIX_##Name, UPPER, manner, ROW, INT)

EXTENSIONS(EXTENSION, )
#endif
