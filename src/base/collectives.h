/* The one table of the collectives that Allfold serves. The front's exports and the wrappers in C,
 * for large counts and in Fortran come from it. mpi/describe.h says what each takes and means. */
#ifndef ALLFOLD_BASE_COLLECTIVES_H
#define ALLFOLD_BASE_COLLECTIVES_H

#include <stdint.h>

/* X(context, Name, lower, UPPER, arguments in C, arguments in Fortran, manner) */
#define COLLECTIVES(X, c)                                                                  \
    X(c, Allreduce, allreduce, ALLREDUCE, 6, 7, BLOCKING)                                  \
    X(c, Reduce, reduce, REDUCE, 7, 8, BLOCKING)                                           \
    X(c, Reduce_scatter_block, reduce_scatter_block, REDUCE_SCATTER_BLOCK, 6, 7, BLOCKING) \
    X(c, Reduce_scatter, reduce_scatter, REDUCE_SCATTER, 6, 7, BLOCKING)                   \
    X(c, Scan, scan, SCAN, 6, 7, BLOCKING)                                                 \
    X(c, Exscan, exscan, EXSCAN, 6, 7, BLOCKING)                                           \
    X(c, Iallreduce, iallreduce, IALLREDUCE, 7, 8, NONBLOCKING)                            \
    X(c, Reduce_local, reduce_local, REDUCE_LOCAL, 5, 6, LOCAL)

/* allfold.h's, which MPI lacks. The first four go by enum kernel_pattern. */
#define STREAM_COLLECTIVES(X, c)                                       \
    X(c, , allreduce_enqueue, ALLREDUCE_ENQUEUE, , , STREAM)           \
    X(c, , reduce_scatter_enqueue, REDUCE_SCATTER_ENQUEUE, , , STREAM) \
    X(c, , allgather_enqueue, ALLGATHER_ENQUEUE, , , STREAM)           \
    X(c, , bcast_enqueue, BCAST_ENQUEUE, , , STREAM)                   \
    X(c, , stream_query, STREAM_QUERY, , , STREAM)                     \
    X(c, , device_comm_create, DEVICE_COMM_CREATE, , , STREAM)

#define COLLECTIVE_ENUMERATOR(c, Name, lower, UPPER, ...) COLLECTIVE_##UPPER,
#define COLLECTIVE_MANNER(c, Name, lower, UPPER, in_c, in_fortran, manner) MANNER_##manner,
#define COLLECTIVE_NAME(c, Name, ...) "MPI_" #Name,
#define COLLECTIVE_OWN_NAME(c, Name, lower, ...) "allfold_" #lower,

enum collective_kind {
    COLLECTIVES(COLLECTIVE_ENUMERATOR, ) STREAM_COLLECTIVES(COLLECTIVE_ENUMERATOR, )
        COLLECTIVE_KINDS
};

enum manner {
    MANNER_BLOCKING,
    MANNER_NONBLOCKING,
    MANNER_STREAM,
    MANNER_LOCAL /* it has no communicator */
};

static inline enum manner collective_manner(enum collective_kind collective)
{
    static const uint8_t manners[] = {COLLECTIVES(COLLECTIVE_MANNER, )
                                          STREAM_COLLECTIVES(COLLECTIVE_MANNER, )};
    return (enum manner)manners[collective];
}

static inline const char *collective_kind_name(enum collective_kind collective)
{
    static const char *const names[] = {COLLECTIVES(COLLECTIVE_NAME, )
                                            STREAM_COLLECTIVES(COLLECTIVE_OWN_NAME, )};
    return collective < COLLECTIVE_KINDS ? names[collective] : "an unknown collective";
}

/* What messages know a call by. */
struct call_id {
    enum collective_kind collective;
    uint64_t number; /* among the communicator's calls of that collective, from 1 */
};

#endif
