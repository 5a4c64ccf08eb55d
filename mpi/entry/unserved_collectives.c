/* The collectives that ALLFOLD_CHECK looks at, and Allfold does not fold: one table, from which the
 * wrappers are made. A rank with a bad value still takes part, so that no other is left waiting;
 * a fatal error handler ends the job afterwards. */
#include "mpi/comm.h"
#include "mpi/contribution.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/lifecycle.h"

/* Parameter lists, as P(type, name). */
#define SEND(P) P(const void *, sendbuf), P(int, sendcount), P(MPI_Datatype, sendtype)
#define RECEIVE(P) P(void *, recvbuf), P(int, recvcount), P(MPI_Datatype, recvtype)
#define SEND_V(P)                                                                  \
    P(const void *, sendbuf), P(const int *, sendcounts), P(const int *, sdispls), \
        P(MPI_Datatype, sendtype)
#define RECEIVE_V(P)                                                         \
    P(void *, recvbuf), P(const int *, recvcounts), P(const int *, rdispls), \
        P(MPI_Datatype, recvtype)

#define BCAST(P) P(void *, buffer), P(int, count), P(MPI_Datatype, datatype), P(int, root)
#define GATHER(P) SEND(P), RECEIVE(P), P(int, root)
#define GATHERV(P) SEND(P), RECEIVE_V(P), P(int, root)
#define SCATTERV(P) SEND_V(P), RECEIVE(P), P(int, root)
#define ALLGATHER(P) SEND(P), RECEIVE(P)
#define ALLGATHERV(P) SEND(P), RECEIVE_V(P)
#define ALLTOALLV(P) SEND_V(P), RECEIVE_V(P)

/* Initializers of a struct contribution. */
#define FROM_ALL SENDERS_ALL, 0
#define TO_ROOT SENDERS_TO_ROOT, root
#define FROM_ROOT SENDERS_ROOT, root
#define EQUAL(layout, buffer, count, type)               \
    {                                                    \
        LAYOUT_##layout, buffer, type, count, NULL, NULL \
    }
#define LISTED(layout, buffer, counts, displs, type)     \
    {                                                    \
        LAYOUT_##layout, buffer, type, 0, counts, displs \
    }
#define SENT(layout) EQUAL(layout, sendbuf, sendcount, sendtype)
#define SENT_V LISTED(EACH_PEER, sendbuf, sendcounts, sdispls, sendtype)
#define IN_PLACE(layout) EQUAL(layout, recvbuf, recvcount, recvtype)
#define IN_PLACE_V(layout) LISTED(layout, recvbuf, recvcounts, rdispls, recvtype)
#define NOT_IN_PLACE                                       \
    {                                                      \
        LAYOUT_ONE, NULL, MPI_DATATYPE_NULL, 0, NULL, NULL \
    }

/* X(name, nonblocking name, parameters before the communicator, contribution) */
#define CHECKED_COLLECTIVES(X)                                                                   \
    X(Bcast, Ibcast, BCAST, FROM_ROOT, EQUAL(ONE, buffer, count, datatype), NOT_IN_PLACE, false) \
    X(Gather, Igather, GATHER, TO_ROOT, SENT(ONE), IN_PLACE(OWN), false)                         \
    X(Gatherv, Igatherv, GATHERV, TO_ROOT, SENT(ONE), IN_PLACE_V(OWN), false)                    \
    X(Scatter, Iscatter, GATHER, FROM_ROOT, SENT(EACH_PEER), NOT_IN_PLACE,                       \
      recvbuf == MPI_IN_PLACE)                                                                   \
    X(Scatterv, Iscatterv, SCATTERV, FROM_ROOT, SENT_V, NOT_IN_PLACE, recvbuf == MPI_IN_PLACE)   \
    X(Allgather, Iallgather, ALLGATHER, FROM_ALL, SENT(ONE), IN_PLACE(OWN), false)               \
    X(Allgatherv, Iallgatherv, ALLGATHERV, FROM_ALL, SENT(ONE), IN_PLACE_V(OWN), false)          \
    X(Alltoall, Ialltoall, ALLGATHER, FROM_ALL, SENT(EACH_PEER), IN_PLACE(EACH_PEER), false)     \
    X(Alltoallv, Ialltoallv, ALLTOALLV, FROM_ALL, SENT_V, IN_PLACE_V(EACH_PEER), false)

#define NUMBER(name, ...) COUNTER_##name,
#define NUMBERS(name, nonblocking, ...) NUMBER(name, ) NUMBER(nonblocking, )
enum { COUNTER_LAST_SERVED = COLLECTIVE_KINDS - 1, CHECKED_COLLECTIVES(NUMBERS) COUNTER_END };

_Static_assert((int)COUNTER_END <= (int)COUNTERS, "each has a counter");

static int finish(int error, enum status status, MPI_Comm comm)
{
    return error == MPI_SUCCESS && status != STATUS_OK ? error_raise(comm, status) : error;
}

#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name
#define BLOCKING_END(P) P(MPI_Comm, comm)
#define NONBLOCKING_END(P) P(MPI_Comm, comm), P(MPI_Request *, request)

#define CHECKED(name, LIST, END, ...)                                                              \
    WRAPPER(int, MPI_##name, LIST(PARAMETER), END(PARAMETER))                                      \
    {                                                                                              \
        if (lifecycle.check == FOLD_CHECK_OFF)                                                     \
            return NEXT(MPI_##name)(LIST(ARGUMENT), END(ARGUMENT));                                \
        enum status status = contribution_check(&(struct contribution){__VA_ARGS__}, "MPI_" #name, \
                                                COUNTER_##name, comm);                             \
        return finish(NEXT(MPI_##name)(LIST(ARGUMENT), END(ARGUMENT)), status, comm);              \
    }
#define NONBLOCKING(name, LIST, ...) CHECKED(name, LIST, NONBLOCKING_END, __VA_ARGS__)
#define BOTH(name, nonblocking, LIST, ...) \
    CHECKED(name, LIST, BLOCKING_END, __VA_ARGS__) NONBLOCKING(nonblocking, LIST, __VA_ARGS__)

CHECKED_COLLECTIVES(BOTH)
