/* Each collective's parameters, as P(kind, name, place). The place is a field of `call`, a struct
 * arguments, or of `sides`: see mpi/describe.h. */
#ifndef ALLFOLD_MPI_ENTRY_PARAMETERS_H
#define ALLFOLD_MPI_ENTRY_PARAMETERS_H

#include "src/base/collectives.h"

/* A displacement is an int or, with large counts, an address. */
enum parameter {
    PARAMETER_INPUT,
    PARAMETER_OUTPUT,
    PARAMETER_COUNT,
    PARAMETER_COUNTS,
    PARAMETER_DISPLACEMENTS,
    PARAMETER_ADDRESSES,
    PARAMETER_DATATYPE,
    PARAMETER_DATATYPES,
    PARAMETER_OP,
    PARAMETER_ROOT,
    PARAMETER_COMM,
    PARAMETER_INFO,
    PARAMETER_REQUEST,
    PARAMETERS_END
};

#define SENDBUF(P) P(INPUT, sendbuf, call.sendbuf)
#define RECVBUF(P) P(OUTPUT, recvbuf, call.recvbuf)
#define ROOTED(P) P(ROOT, root, call.root)
#define AMONG(P) P(COMM, comm, call.comm)

#define FOLDING(P) P(DATATYPE, datatype, call.datatype), P(OP, op, call.op)
#define PARAMETERS_REDUCE_LOCAL(P) SENDBUF(P), RECVBUF(P), P(COUNT, count, call.count), FOLDING(P)
#define PARAMETERS_ALLREDUCE(P) PARAMETERS_REDUCE_LOCAL(P), AMONG(P)
#define PARAMETERS_REDUCE(P) PARAMETERS_REDUCE_LOCAL(P), ROOTED(P), AMONG(P)
#define PARAMETERS_SCAN PARAMETERS_ALLREDUCE
#define PARAMETERS_EXSCAN PARAMETERS_ALLREDUCE
#define PARAMETERS_REDUCE_SCATTER_BLOCK PARAMETERS_ALLREDUCE
#define PARAMETERS_REDUCE_SCATTER(P) \
    SENDBUF(P), RECVBUF(P), P(COUNTS, counts, call.counts), FOLDING(P), AMONG(P)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ONE_TYPE(P, s) P(DATATYPE, s##_type, sides.s.datatype)
#define EQUAL(P, s) P(COUNT, s##_count, sides.s.count), ONE_TYPE(P, s)
#define LISTS(P, s, KIND) \
    P(COUNTS, s##_counts, sides.s.counts), P(KIND, s##_displacements, sides.s.displacements)
#define LISTED(P, s) LISTS(P, s, DISPLACEMENTS), ONE_TYPE(P, s)
#define TYPED(P, s, KIND) LISTS(P, s, KIND), P(DATATYPES, s##_types, sides.s.datatypes)
/* NOLINTEND(bugprone-macro-parentheses) */
#define BOTH(P, SEND, RECEIVE) SENDBUF(P), SEND(P, send), RECVBUF(P), RECEIVE(P, receive)
#define BOTH_TYPED(P, KIND) SENDBUF(P), TYPED(P, send, KIND), RECVBUF(P), TYPED(P, receive, KIND)

#define PARAMETERS_BARRIER(P) AMONG(P)
#define PARAMETERS_BCAST(P) RECVBUF(P), EQUAL(P, receive), ROOTED(P), AMONG(P)
#define PARAMETERS_ALLGATHER(P) BOTH(P, EQUAL, EQUAL), AMONG(P)
#define PARAMETERS_ALLGATHERV(P) BOTH(P, EQUAL, LISTED), AMONG(P)
#define PARAMETERS_GATHER(P) BOTH(P, EQUAL, EQUAL), ROOTED(P), AMONG(P)
#define PARAMETERS_GATHERV(P) BOTH(P, EQUAL, LISTED), ROOTED(P), AMONG(P)
#define PARAMETERS_SCATTER PARAMETERS_GATHER
#define PARAMETERS_SCATTERV(P) BOTH(P, LISTED, EQUAL), ROOTED(P), AMONG(P)
#define PARAMETERS_ALLTOALL PARAMETERS_ALLGATHER
#define PARAMETERS_ALLTOALLV(P) BOTH(P, LISTED, LISTED), AMONG(P)
#define PARAMETERS_ALLTOALLW(P) BOTH_TYPED(P, DISPLACEMENTS), AMONG(P)
#define PARAMETERS_NEIGHBOR_ALLGATHER PARAMETERS_ALLGATHER
#define PARAMETERS_NEIGHBOR_ALLGATHERV PARAMETERS_ALLGATHERV
#define PARAMETERS_NEIGHBOR_ALLTOALL PARAMETERS_ALLTOALL
#define PARAMETERS_NEIGHBOR_ALLTOALLV PARAMETERS_ALLTOALLV
#define PARAMETERS_NEIGHBOR_ALLTOALLW(P) BOTH_TYPED(P, ADDRESSES), AMONG(P)

/* And those of each of its forms. */
#define ENDING_BLOCKING(P)
#define ENDING_LOCAL(P)
#define ENDING_NONBLOCKING(P) , P(REQUEST, request, call.request)
#define ENDING_PERSISTENT(P) , P(INFO, info, call.info) ENDING_NONBLOCKING(P)
#define PARAMETERS(ROW, manner, P) PARAMETERS_##ROW(P) ENDING_##manner(P)

#define PARAMETER_NAME(kind, name, place) name
#define PARAMETER_KIND(kind, name, place) PARAMETER_##kind

/* The initializer of an array of enum parameter. */
#define PARAMETER_KINDS(ROW, manner)                            \
    {                                                           \
        PARAMETERS(ROW, manner, PARAMETER_KIND), PARAMETERS_END \
    }

#endif
