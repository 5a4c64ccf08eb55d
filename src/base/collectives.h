/* The one table of MPI's collectives. The front's exports and the wrappers in C, for large counts
 * and in Fortran come from it. mpi/entry/parameters.h says what each takes. */
#ifndef ALLFOLD_BASE_COLLECTIVES_H
#define ALLFOLD_BASE_COLLECTIVES_H

#include <stdbool.h>
#include <stdint.h>

/* FORM(X, context, Name, lower, UPPER, arguments in C). Each row has three forms. */
#define REDUCTIONS(FORM, X, c)                                                      \
    FORM(X, c, Allreduce, allreduce, ALLREDUCE, 6)                                  \
    FORM(X, c, Reduce, reduce, REDUCE, 7)                                           \
    FORM(X, c, Reduce_scatter_block, reduce_scatter_block, REDUCE_SCATTER_BLOCK, 6) \
    FORM(X, c, Reduce_scatter, reduce_scatter, REDUCE_SCATTER, 6)                   \
    FORM(X, c, Scan, scan, SCAN, 6)                                                 \
    FORM(X, c, Exscan, exscan, EXSCAN, 6)

/* Those that fold nothing. Allfold serves the blocking form of the first two kinds, its moves. */
#define BARRIER(FORM, X, c) FORM(X, c, Barrier, barrier, BARRIER, 1)
#define TO_ALL(FORM, X, c)                         \
    FORM(X, c, Bcast, bcast, BCAST, 5)             \
    FORM(X, c, Allgather, allgather, ALLGATHER, 7) \
    FORM(X, c, Allgatherv, allgatherv, ALLGATHERV, 8)
#define WATCHED(FORM, X, c)                                                      \
    FORM(X, c, Gather, gather, GATHER, 8)                                        \
    FORM(X, c, Gatherv, gatherv, GATHERV, 9)                                     \
    FORM(X, c, Scatter, scatter, SCATTER, 8)                                     \
    FORM(X, c, Scatterv, scatterv, SCATTERV, 9)                                  \
    FORM(X, c, Alltoall, alltoall, ALLTOALL, 7)                                  \
    FORM(X, c, Alltoallv, alltoallv, ALLTOALLV, 9)                               \
    FORM(X, c, Alltoallw, alltoallw, ALLTOALLW, 9)                               \
    FORM(X, c, Neighbor_allgather, neighbor_allgather, NEIGHBOR_ALLGATHER, 7)    \
    FORM(X, c, Neighbor_allgatherv, neighbor_allgatherv, NEIGHBOR_ALLGATHERV, 8) \
    FORM(X, c, Neighbor_alltoall, neighbor_alltoall, NEIGHBOR_ALLTOALL, 7)       \
    FORM(X, c, Neighbor_alltoallv, neighbor_alltoallv, NEIGHBOR_ALLTOALLV, 9)    \
    FORM(X, c, Neighbor_alltoallw, neighbor_alltoallw, NEIGHBOR_ALLTOALLW, 9)
#define UNFOLDED(FORM, X, c) BARRIER(FORM, X, c) TO_ALL(FORM, X, c) WATCHED(FORM, X, c)

/* The preprocessor cannot add, and the front pastes these numbers into names. */
#define PLUS(n, more) PLUS_OF(more, AFTER_##n)
#define PLUS_OF(more, after) PLUS_##more(after)
#define PLUS_1(one, two, three) one
#define PLUS_2(one, two, three) two
#define PLUS_3(one, two, three) three
#define AFTER_1 2, 3, 4
#define AFTER_5 6, 7, 8
#define AFTER_6 7, 8, 9
#define AFTER_7 8, 9, 10
#define AFTER_8 9, 10, 11
#define AFTER_9 10, 11, 12

/* X(context, Name, lower, UPPER, arguments in C, arguments in Fortran, manner, the row's UPPER) */
#define BLOCKING_FORM(X, c, Name, lower, UPPER, n) \
    X(c, Name, lower, UPPER, n, PLUS(n, 1), BLOCKING, UPPER)
#define NONBLOCKING_FORM(X, c, Name, lower, UPPER, n) \
    X(c, I##lower, i##lower, I##UPPER, PLUS(n, 1), PLUS(n, 2), NONBLOCKING, UPPER)
#define PERSISTENT_FORM(X, c, Name, lower, UPPER, n) \
    X(c, Name##_init, lower##_init, UPPER##_INIT, PLUS(n, 2), PLUS(n, 3), PERSISTENT, UPPER)

#define RETURNING_DONE(X, c)        \
    REDUCTIONS(BLOCKING_FORM, X, c) \
    X(c, Reduce_local, reduce_local, REDUCE_LOCAL, 5, 6, LOCAL, REDUCE_LOCAL)
#define REQUEST_FORMS(ROWS, X, c) ROWS(NONBLOCKING_FORM, X, c) ROWS(PERSISTENT_FORM, X, c)
#define ALL_FORMS(ROWS, X, c) ROWS(BLOCKING_FORM, X, c) REQUEST_FORMS(ROWS, X, c)
#define WITH_REQUESTS(X, c) REQUEST_FORMS(REDUCTIONS, X, c) REQUEST_FORMS(UNFOLDED, X, c)

/* Each of these has a form for large counts. */
#define WITH_COUNTS(X, c) \
    RETURNING_DONE(X, c)  \
    REQUEST_FORMS(REDUCTIONS, X, c) ALL_FORMS(TO_ALL, X, c) ALL_FORMS(WATCHED, X, c)
#define COLLECTIVES(X, c) WITH_COUNTS(X, c) ALL_FORMS(BARRIER, X, c)

/* Open MPI 4 has these with MPIX_ in place of MPI_. */
#define EXTENSIONS(X, c) REDUCTIONS(PERSISTENT_FORM, X, c) UNFOLDED(PERSISTENT_FORM, X, c)

/* allfold.h's, which MPI lacks. The first four go by enum kernel_pattern. */
#define STREAM_COLLECTIVES(X, c)                                         \
    X(c, , allreduce_enqueue, ALLREDUCE_ENQUEUE, , , STREAM, )           \
    X(c, , reduce_scatter_enqueue, REDUCE_SCATTER_ENQUEUE, , , STREAM, ) \
    X(c, , allgather_enqueue, ALLGATHER_ENQUEUE, , , STREAM, )           \
    X(c, , bcast_enqueue, BCAST_ENQUEUE, , , STREAM, )                   \
    X(c, , stream_query, STREAM_QUERY, , , STREAM, )                     \
    X(c, , device_comm_create, DEVICE_COMM_CREATE, , , STREAM, )

#define COLLECTIVE_ENUMERATOR(c, Name, lower, UPPER, ...) COLLECTIVE_##UPPER,
#define COLLECTIVE_MANNER(c, Name, lower, UPPER, in_c, in_fortran, manner, ROW) MANNER_##manner,
#define COLLECTIVE_ROW(c, Name, lower, UPPER, in_c, in_fortran, manner, ROW) COLLECTIVE_##ROW,
#define COLLECTIVE_NAME(c, Name, ...) "MPI_" #Name,
#define COLLECTIVE_OWN_NAME(c, Name, lower, ...) "allfold_" #lower,

/* A record has room only for the numbers of those before MPI_Gather. */
#define ALL_KINDS(X, OWN) \
    RETURNING_DONE(X, ) STREAM_COLLECTIVES(OWN, ) UNFOLDED(BLOCKING_FORM, X, ) WITH_REQUESTS(X, )

enum collective_kind { ALL_KINDS(COLLECTIVE_ENUMERATOR, COLLECTIVE_ENUMERATOR) COLLECTIVE_KINDS };

enum manner {
    MANNER_BLOCKING,
    MANNER_NONBLOCKING,
    MANNER_PERSISTENT,
    MANNER_STREAM,
    MANNER_LOCAL /* it has no communicator */
};

static inline enum manner collective_manner(enum collective_kind collective)
{
    static const uint8_t manners[] = {ALL_KINDS(COLLECTIVE_MANNER, COLLECTIVE_MANNER)};
    return (enum manner)manners[collective];
}

static inline bool collective_has_request(enum collective_kind collective)
{
    return collective >= COLLECTIVE_IALLREDUCE;
}

static inline enum collective_kind collective_blocking(enum collective_kind collective)
{
    static const uint8_t rows[] = {WITH_REQUESTS(COLLECTIVE_ROW, )};
    return collective_has_request(collective)
               ? (enum collective_kind)rows[collective - COLLECTIVE_IALLREDUCE]
               : collective;
}

static inline bool collective_folds(enum collective_kind collective)
{
    return collective < COLLECTIVE_BARRIER ||
           (collective_has_request(collective) && collective < COLLECTIVE_IBARRIER);
}

static inline bool collective_is_move(enum collective_kind collective)
{
    return collective >= COLLECTIVE_BARRIER && collective < COLLECTIVE_GATHER;
}

/* Whether it always goes to the MPI. */
static inline bool collective_is_only_watched(enum collective_kind collective)
{
    return !collective_folds(collective) && !collective_is_move(collective);
}

/* Of a reduction. */
static inline enum collective_kind collective_nonblocking(enum collective_kind blocking)
{
    return (enum collective_kind)(COLLECTIVE_IALLREDUCE + blocking);
}

static inline const char *collective_kind_name(enum collective_kind collective)
{
    static const char *const names[] = {ALL_KINDS(COLLECTIVE_NAME, COLLECTIVE_OWN_NAME)};
    return collective < COLLECTIVE_KINDS ? names[collective] : "an unknown collective";
}

/* What messages know a call by. */
struct call_id {
    enum collective_kind collective;
    uint64_t number; /* among the communicator's calls of that collective, from 1 */
};

#endif
