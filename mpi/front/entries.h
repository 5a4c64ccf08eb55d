/* Every function that the front exports for a back end of any ABI. The front knows none of MPI's
 * types: each argument is an integer or a pointer, and is handed on as one machine word.
 *
 * To wrap another function, give it a row here, a WRAPPER (mpi/entry/wrapper.h), and a line in
 * packaging/exports.txt. */
#ifndef ALLFOLD_MPI_FRONT_ENTRIES_H
#define ALLFOLD_MPI_FRONT_ENTRIES_H

#include "mpi/front/words.h"
#include "src/base/collectives.h"

#include <stdbool.h>

/* X(context, C name, Fortran name in both cases, arguments in C, arguments in Fortran) */
#define INITS(X, c)              \
    X(c, Init, init, INIT, 2, 1) \
    X(c, Init_thread, init_thread, INIT_THREAD, 4, 3)

#define IN_BOTH_LANGUAGES(X, c)                                                                    \
    COLLECTIVES(X, c)                                                                              \
    X(c, Request_free, request_free, REQUEST_FREE, 1, 2)                                           \
    X(c, Request_get_status, request_get_status, REQUEST_GET_STATUS, 3, 4)                         \
    X(c, Request_get_status_all, request_get_status_all, REQUEST_GET_STATUS_ALL, 4, 5)             \
    X(c, Request_get_status_any, request_get_status_any, REQUEST_GET_STATUS_ANY, 5, 6)             \
    X(c, Request_get_status_some, request_get_status_some, REQUEST_GET_STATUS_SOME, 5, 6)          \
    X(c, Start, start, START, 1, 2)                                                                \
    X(c, Startall, startall, STARTALL, 2, 3)                                                       \
    X(c, Test, test, TEST, 3, 4)                                                                   \
    X(c, Testall, testall, TESTALL, 4, 5)                                                          \
    X(c, Testany, testany, TESTANY, 5, 6)                                                          \
    X(c, Testsome, testsome, TESTSOME, 5, 6)                                                       \
    X(c, Op_free, op_free, OP_FREE, 1, 2)                                                          \
    X(c, Type_free, type_free, TYPE_FREE, 1, 2)                                                    \
    X(c, Wait, wait, WAIT, 2, 3)                                                                   \
    X(c, Waitall, waitall, WAITALL, 3, 4)                                                          \
    X(c, Waitany, waitany, WAITANY, 4, 5)                                                          \
    X(c, Waitsome, waitsome, WAITSOME, 5, 6)                                                       \
    X(c, Cart_create, cart_create, CART_CREATE, 6, 7)                                              \
    X(c, Cart_sub, cart_sub, CART_SUB, 3, 4)                                                       \
    X(c, Comm_accept, comm_accept, COMM_ACCEPT, 5, 7)                                              \
    X(c, Comm_connect, comm_connect, COMM_CONNECT, 5, 7)                                           \
    X(c, Comm_create, comm_create, COMM_CREATE, 3, 4)                                              \
    X(c, Comm_create_from_group, comm_create_from_group, COMM_CREATE_FROM_GROUP, 5, 7)             \
    X(c, Comm_create_group, comm_create_group, COMM_CREATE_GROUP, 4, 5)                            \
    X(c, Comm_disconnect, comm_disconnect, COMM_DISCONNECT, 1, 2)                                  \
    X(c, Comm_free, comm_free, COMM_FREE, 1, 2)                                                    \
    X(c, Comm_idup, comm_idup, COMM_IDUP, 3, 4)                                                    \
    X(c, Comm_idup_with_info, comm_idup_with_info, COMM_IDUP_WITH_INFO, 4, 5)                      \
    X(c, Comm_spawn, comm_spawn, COMM_SPAWN, 8, 11)                                                \
    X(c, Comm_spawn_multiple, comm_spawn_multiple, COMM_SPAWN_MULTIPLE, 9, 12)                     \
    X(c, Comm_split, comm_split, COMM_SPLIT, 4, 5)                                                 \
    X(c, Comm_split_type, comm_split_type, COMM_SPLIT_TYPE, 5, 6)                                  \
    X(c, Dist_graph_create, dist_graph_create, DIST_GRAPH_CREATE, 9, 10)                           \
    X(c, Dist_graph_create_adjacent, dist_graph_create_adjacent, DIST_GRAPH_CREATE_ADJACENT, 10,   \
      11)                                                                                          \
    X(c, Graph_create, graph_create, GRAPH_CREATE, 6, 7)                                           \
    X(c, Intercomm_create, intercomm_create, INTERCOMM_CREATE, 6, 7)                               \
    X(c, Intercomm_create_from_groups, intercomm_create_from_groups, INTERCOMM_CREATE_FROM_GROUPS, \
      8, 10)                                                                                       \
    X(c, Intercomm_merge, intercomm_merge, INTERCOMM_MERGE, 3, 4)                                  \
    X(c, Precv_init, precv_init, PRECV_INIT, 9, 10)                                                \
    X(c, Psend_init, psend_init, PSEND_INIT, 9, 10)                                                \
    X(c, Session_finalize, session_finalize, SESSION_FINALIZE, 1, 2)                               \
    X(c, Session_init, session_init, SESSION_INIT, 3, 4)

/* X(symbol, arguments) */
#define IN_C_ALONE(X) WITH_COUNTS(ENTRIES_LARGE_NAME, X) EXTENSIONS(ENTRIES_EXTENSION, X)

/* allfold.h's, but for allfold_weighted_sum, which takes a double, and allfold_version. */
#define OWN_FUNCTIONS(X)                 \
    X(allfold_allreduce, 6)              \
    X(allfold_allreduce_enqueue, 7)      \
    X(allfold_allgather_enqueue, 6)      \
    X(allfold_bcast_enqueue, 6)          \
    X(allfold_check, 6)                  \
    X(allfold_device_comm_create, 2)     \
    X(allfold_device_comm_free, 1)       \
    X(allfold_init, 1)                   \
    X(allfold_last_bad_value, 2)         \
    X(allfold_last_detail, 1)            \
    X(allfold_last_move_detail, 1)       \
    X(allfold_last_move_route, 1)        \
    X(allfold_last_route, 1)             \
    X(allfold_reduce_scatter_enqueue, 7) \
    X(allfold_release, 1)                \
    X(allfold_set, 2)                    \
    X(allfold_statistic, 2)              \
    X(allfold_stream_query, 1)           \
    X(allfold_total, 6)                  \
    X(allfold_total_enqueue, 7)          \
    X(allfold_totals, 4)                 \
    X(allfold_totals_enqueue, 5)         \
    X(allfold_dot, 6)                    \
    X(allfold_dot_enqueue, 7)            \
    X(allfold_accumulate, 5)             \
    X(allfold_accumulate_enqueue, 6)     \
    X(allfold_accumulate_dot, 5)         \
    X(allfold_accumulate_dot_enqueue, 6) \
    X(allfold_fortran_comm, 1)           \
    X(allfold_fortran_in_place, 1)

#define ENTRIES_C_NAME(X, name, lower, UPPER, in_c, ...) X(MPI_##name, in_c)
#define ENTRIES_LARGE_NAME(X, name, lower, UPPER, in_c, ...) X(MPI_##name##_c, in_c)
#define ENTRIES_EXTENSION(X, name, lower, UPPER, in_c, ...) X(MPIX_##name, in_c)
#define ENTRIES_FORTRAN_EXTENSION(X, name, lower, UPPER, in_c, in_fortran, ...) \
    SPELLINGS(X, mpix_##lower, MPIX_##UPPER, in_fortran)                        \
    SPELLINGS(X, mpix_##lower##_f08, MPIX_##UPPER##_F08, in_fortran)
#define ENTRIES_FORTRAN_NAMES(X, name, lower, UPPER, in_c, in_fortran, ...) \
    SPELLINGS(X, mpi_##lower, MPI_##UPPER, in_fortran)                      \
    SPELLINGS(X, mpi_##lower##_f08, MPI_##UPPER##_F08, in_fortran)

/* X(symbol, arguments). The tests below go by this order. */
#define ENTRIES(X) MPIS_ENTRIES(X) OWN_FUNCTIONS(X)
#define MPIS_ENTRIES(X)                         \
    INITS(ENTRIES_FORTRAN_NAMES, X)             \
    INITS(ENTRIES_C_NAME, X)                    \
    IN_BOTH_LANGUAGES(ENTRIES_C_NAME, X)        \
    IN_C_ALONE(X)                               \
    IN_BOTH_LANGUAGES(ENTRIES_FORTRAN_NAMES, X) \
    EXTENSIONS(ENTRIES_FORTRAN_EXTENSION, X)

#define ENTRIES_NUMBER(symbol, arguments) ENTRY_##symbol,
enum entry { ENTRIES(ENTRIES_NUMBER) ENTRY_allfold_weighted_sum, ENTRY_COUNT };

static inline bool entry_is_init(enum entry entry)
{
    return entry <= ENTRY_MPI_Init_thread;
}

static inline bool entry_is_in_c(enum entry entry)
{
    return entry >= ENTRY_MPI_Init && entry < ENTRY_mpi_allreduce_;
}

/* Whether it starts, completes or frees a request, or frees what one may hold. */
static inline bool entry_takes_requests(enum entry entry)
{
    return (entry >= ENTRY_MPI_Request_free && entry <= ENTRY_MPI_Waitsome) ||
           (entry >= ENTRY_mpi_request_free_ && entry <= ENTRY_MPI_WAITSOME_F08);
}

static inline bool entry_is_own(enum entry entry)
{
    return entry >= ENTRY_allfold_allreduce;
}

/* A collective's function with int counts, for the one with large counts. Any other as it is. */
static inline enum entry entry_int_form(enum entry entry)
{
    const unsigned collective = entry - ENTRY_MPI_Allreduce_c;
    return collective < ENTRY_MPI_Barrier - ENTRY_MPI_Allreduce ? ENTRY_MPI_Allreduce + collective
                                                                : entry;
}

/* dlsym asks before a sanitizer is ready. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static inline bool
entry_is_named_like_mpis(const char *name)
{
    return ((name[0] == 'M' && name[1] == 'P' && name[2] == 'I') ||
            (name[0] == 'm' && name[1] == 'p' && name[2] == 'i')) &&
           (name[3] == '_' || ((name[3] == 'X' || name[3] == 'x') && name[4] == '_'));
}

const char *entry_name(enum entry entry);

/* The file that the loader finds it in before the front, or NULL. */
const char *entry_file_ahead(enum entry entry);

/* One for which `entry_is_own` if the front exports no such function of MPI's. */
enum entry entry_of_mpis(const char *name);

#endif
