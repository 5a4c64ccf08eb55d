/* The calls that make communicators, where Allfold must know of them: one table, from which the C
 * and Fortran wrappers are made. The next function of the same name does the work. */
#include "mpi/comm.h"
#include "mpi/entry/fortran.h"
#include "mpi/errors.h"
#include "mpi/lifecycle.h"
#include "mpi/net/leaders.h"
#include "mpi/sessions.h"

/* Parameter lists, as P(type, name). */
#define PARENT(P) P(MPI_Comm, comm)
#define CHILD(P) P(MPI_Comm *, child)
#define INFO(P) P(MPI_Info, info)
#define INT(P, name) P(int, name)
#define INTS(P, name) P(const int *, name)
#define HANDLER(P) INFO(P), P(MPI_Errhandler, handler)
#define ROOTED(P) INT(P, root), PARENT(P), CHILD(P)

#define IDUP(P) PARENT(P), CHILD(P), P(MPI_Request *, request)
#define IDUP_WITH_INFO(P) PARENT(P), INFO(P), CHILD(P), P(MPI_Request *, request)
#define PARTITIONED(P)                                                                          \
    P(void *, buffer), INT(P, parts), P(MPI_Count, count), P(MPI_Datatype, type), INT(P, peer), \
        INT(P, tag), PARENT(P), INFO(P), P(MPI_Request *, request)
#define SESSION(P) P(void *, session)
#define NEW_SESSION(P) HANDLER(P), SESSION(P)
#define FROM_GROUP(P) P(MPI_Group, group), P(const char *, tag), HANDLER(P), CHILD(P)
#define FROM_GROUPS(P)                                                                \
    P(MPI_Group, group), INT(P, leader), P(MPI_Group, remote), INT(P, remote_leader), \
        P(const char *, tag), HANDLER(P), CHILD(P)
#define CREATE(P) PARENT(P), P(MPI_Group, group), CHILD(P)
#define CREATE_GROUP(P) PARENT(P), P(MPI_Group, group), INT(P, tag), CHILD(P)
#define SPLIT(P) PARENT(P), INT(P, color), INT(P, key), CHILD(P)
#define SPLIT_TYPE(P) PARENT(P), INT(P, type), INT(P, key), INFO(P), CHILD(P)
#define INTERCOMM(P) \
    PARENT(P), INT(P, leader), P(MPI_Comm, bridge), INT(P, remote_leader), INT(P, tag), CHILD(P)
#define MERGE(P) PARENT(P), INT(P, high), CHILD(P)
#define TOPOLOGY(P) PARENT(P), INT(P, n), INTS(P, a), INTS(P, b), INT(P, reorder), CHILD(P)
#define CART_SUB(P) PARENT(P), INTS(P, kept), CHILD(P)
#define DIST_GRAPH(P)                                                                \
    PARENT(P), INT(P, n), INTS(P, sources), INTS(P, degrees), INTS(P, destinations), \
        INTS(P, weights), INFO(P), INT(P, reorder), CHILD(P)
#define ADJACENT(P)                                                            \
    PARENT(P), INT(P, in), INTS(P, sources), INTS(P, in_weights), INT(P, out), \
        INTS(P, destinations), INTS(P, out_weights), INFO(P), INT(P, reorder), CHILD(P)
#define PORT(P) P(const char *, port), INFO(P), ROOTED(P)
#define SPAWN(P) \
    P(const char *, command), P(char **, argv), INT(P, most), INFO(P), ROOTED(P), P(int *, codes)
#define SPAWN_MULTIPLE(P)                                               \
    INT(P, n), P(char **, commands), P(char ***, argvs), INTS(P, most), \
        P(const MPI_Info *, infos), ROOTED(P), P(int *, codes)

/* Fortran passes the length of each string last. */
#define STRINGS_0(P)
#define STRINGS_1(P) , P(size_t, length)
#define STRINGS_2(P) STRINGS_1(P), P(size_t, second_length)

/* What happens before a call, which is an error code, and after one that has succeeded. */
#define BEFORE_IDUP(language) prepare_for_idup(language##_PARENT)
#define AFTER_IDUP(language) (void)0
#define BEFORE_HIDDEN_IDUP(language) (leaders_note_idup(), MPI_SUCCESS)
#define AFTER_HIDDEN_IDUP(language) (void)0
#define BEFORE_OPEN(language) MPI_SUCCESS
#define AFTER_OPEN(language) sessions_retain()
#define BEFORE_CLOSE(language) MPI_SUCCESS
#define AFTER_CLOSE(language) sessions_release()
#define BEFORE_MARK(language) MPI_SUCCESS
#define AFTER_MARK(language) sessions_mark(language##_CHILD)
#define BEFORE_INHERIT(language) MPI_SUCCESS
#define AFTER_INHERIT(language) \
    sessions_mark(sessions_is_marked(language##_PARENT) ? language##_CHILD : MPI_COMM_NULL)

#define C_PARENT comm
#define C_CHILD *child
#define FORTRAN_PARENT COMM_F2C(*(MPI_Fint *)comm)
#define FORTRAN_CHILD COMM_F2C(*(MPI_Fint *)child)

/* X(name in three spellings, parameters, strings among them, what Allfold does) */
#define OF_SESSIONS(X)                                                                             \
    X(Session_init, session_init, SESSION_INIT, NEW_SESSION, 0, OPEN)                              \
    X(Session_finalize, session_finalize, SESSION_FINALIZE, SESSION, 0, CLOSE)                     \
    X(Comm_create_from_group, comm_create_from_group, COMM_CREATE_FROM_GROUP, FROM_GROUP, 1, MARK) \
    X(Intercomm_create_from_groups, intercomm_create_from_groups, INTERCOMM_CREATE_FROM_GROUPS,    \
      FROM_GROUPS, 1, MARK)                                                                        \
    X(Comm_create, comm_create, COMM_CREATE, CREATE, 0, INHERIT)                                   \
    X(Comm_create_group, comm_create_group, COMM_CREATE_GROUP, CREATE_GROUP, 0, INHERIT)           \
    X(Comm_split, comm_split, COMM_SPLIT, SPLIT, 0, INHERIT)                                       \
    X(Comm_split_type, comm_split_type, COMM_SPLIT_TYPE, SPLIT_TYPE, 0, INHERIT)                   \
    X(Intercomm_create, intercomm_create, INTERCOMM_CREATE, INTERCOMM, 0, INHERIT)                 \
    X(Intercomm_merge, intercomm_merge, INTERCOMM_MERGE, MERGE, 0, INHERIT)                        \
    X(Cart_create, cart_create, CART_CREATE, TOPOLOGY, 0, INHERIT)                                 \
    X(Cart_sub, cart_sub, CART_SUB, CART_SUB, 0, INHERIT)                                          \
    X(Graph_create, graph_create, GRAPH_CREATE, TOPOLOGY, 0, INHERIT)                              \
    X(Dist_graph_create, dist_graph_create, DIST_GRAPH_CREATE, DIST_GRAPH, 0, INHERIT)             \
    X(Dist_graph_create_adjacent, dist_graph_create_adjacent, DIST_GRAPH_CREATE_ADJACENT,          \
      ADJACENT, 0, INHERIT)                                                                        \
    X(Comm_accept, comm_accept, COMM_ACCEPT, PORT, 1, INHERIT)                                     \
    X(Comm_connect, comm_connect, COMM_CONNECT, PORT, 1, INHERIT)                                  \
    X(Comm_spawn, comm_spawn, COMM_SPAWN, SPAWN, 2, INHERIT)                                       \
    X(Comm_spawn_multiple, comm_spawn_multiple, COMM_SPAWN_MULTIPLE, SPAWN_MULTIPLE, 2, INHERIT)

/* MPICH fixes the place of an idup among the nonblocking collectives when it starts. Open MPI
 * starts one of its own for partitioned messages. */
#ifndef ABI_MPICH
#define CONSTRUCTORS(X)                                                                       \
    X(Comm_idup, comm_idup, COMM_IDUP, IDUP, 0, IDUP)                                         \
    X(Comm_idup_with_info, comm_idup_with_info, COMM_IDUP_WITH_INFO, IDUP_WITH_INFO, 0, IDUP) \
    X(Precv_init, precv_init, PRECV_INIT, PARTITIONED, 0, HIDDEN_IDUP)                        \
    X(Psend_init, psend_init, PSEND_INIT, PARTITIONED, 0, HIDDEN_IDUP)                        \
    OF_SESSIONS(X)

static int prepare_for_idup(MPI_Comm comm)
{
    leaders_note_idup();
    enum status status = lifecycle.running && deadline_timeout() != 0
                             ? communicator_prepare_for_idup(comm)
                             : STATUS_OK;
    return status == STATUS_OK ? MPI_SUCCESS : error_raise(comm, status);
}
#else
#define CONSTRUCTORS OF_SESSIONS
#endif

#define PARAMETER(type, name) type name
#define REFERENCE(type, name) void *name
#define ARGUMENT(type, name) name

#define C_WRAPPER(name, lower, UPPER, LIST, strings, action) \
    WRAPPER(int, MPI_##name, LIST(PARAMETER))                \
    {                                                        \
        int error = BEFORE_##action(C);                      \
        if (error == MPI_SUCCESS)                            \
            error = NEXT(MPI_##name)(LIST(ARGUMENT));        \
        if (error == MPI_SUCCESS)                            \
            AFTER_##action(C);                               \
        return error;                                        \
    }

CONSTRUCTORS(C_WRAPPER)

#define FORTRAN_WRAPPER(symbol, LIST, strings, action)                                    \
    WRAPPER(void, symbol, LIST(REFERENCE), MPI_Fint *ierror STRINGS_##strings(PARAMETER)) \
    {                                                                                     \
        MPI_Fint error = BEFORE_##action(FORTRAN);                                        \
        if (error == MPI_SUCCESS)                                                         \
            NEXT(symbol)(LIST(ARGUMENT), &error STRINGS_##strings(ARGUMENT));             \
        if (error == MPI_SUCCESS)                                                         \
            AFTER_##action(FORTRAN);                                                      \
        give(ierror, (int)error);                                                         \
    }

CONSTRUCTORS(FORTRAN_WRAPPERS)
