/* The calls that can tell the program that a request is complete: one table, from which the C and
 * Fortran wrappers are made. The next function of the same name does the work in both languages. */
#include "mpi/entry/fortran.h"
#include "mpi/fallback/pending.h"

/* Parameter lists, as P(type, name). */
#define ONE(P) P(MPI_Request *, requests)
#define MANY(P) P(int, count), P(MPI_Request *, requests)
#define FLAG(P) P(int *, flag)
#define STATUSES(P) P(MPI_Status *, statuses)

#define WAIT(P) ONE(P), STATUSES(P)
#define TEST(P) ONE(P), FLAG(P), STATUSES(P)
#define WAIT_ANY(P) MANY(P), P(int *, index), STATUSES(P)
#define TEST_ANY(P) MANY(P), P(int *, index), FLAG(P), STATUSES(P)
#define WAIT_ALL(P) MANY(P), STATUSES(P)
#define TEST_ALL(P) MANY(P), FLAG(P), STATUSES(P)
#define SOME(P) MANY(P), P(int *, outcount), P(int *, indices), STATUSES(P)
#define GET_STATUS(P) P(MPI_Request, requests), FLAG(P), STATUSES(P)

/* A claim's count and handles, in each language. */
#define C_SINGLE 1, requests, NULL
#define C_ARRAY count, requests, NULL
#define C_VALUE 1, &requests, NULL
#define FORTRAN_SINGLE 1, NULL, requests
#define FORTRAN_ARRAY (int)*(MPI_Fint *)count, NULL, requests
#define FORTRAN_VALUE FORTRAN_SINGLE

/* X(name in three spellings, parameters, how the requests come, what is done with them) */
#define COMPLETIONS(X)                                                                          \
    X(Wait, wait, WAIT, WAIT, SINGLE, COMPLETED)                                                \
    X(Test, test, TEST, TEST, SINGLE, COMPLETED)                                                \
    X(Waitany, waitany, WAITANY, WAIT_ANY, ARRAY, COMPLETED)                                    \
    X(Testany, testany, TESTANY, TEST_ANY, ARRAY, COMPLETED)                                    \
    X(Waitall, waitall, WAITALL, WAIT_ALL, ARRAY, COMPLETED)                                    \
    X(Testall, testall, TESTALL, TEST_ALL, ARRAY, COMPLETED)                                    \
    X(Waitsome, waitsome, WAITSOME, SOME, ARRAY, COMPLETED)                                     \
    X(Testsome, testsome, TESTSOME, SOME, ARRAY, COMPLETED)                                     \
    X(Request_get_status, request_get_status, REQUEST_GET_STATUS, GET_STATUS, VALUE, LOOKED_AT) \
    X(Request_free, request_free, REQUEST_FREE, ONE, SINGLE, FREED)                             \
    X(Request_get_status_any, request_get_status_any, REQUEST_GET_STATUS_ANY, TEST_ANY, ARRAY,  \
      LOOKED_AT)                                                                                \
    X(Request_get_status_all, request_get_status_all, REQUEST_GET_STATUS_ALL, TEST_ALL, ARRAY,  \
      LOOKED_AT)                                                                                \
    X(Request_get_status_some, request_get_status_some, REQUEST_GET_STATUS_SOME, SOME, ARRAY,   \
      LOOKED_AT)

#define PARAMETER(type, name) type name
#define REFERENCE(type, name) void *name
#define ARGUMENT(type, name) name

/* The slow half is a function of its own, so that the other is a load and a jump. */
#define C_WRAPPER(name, lower, UPPER, LIST, form, use)                     \
    WRAPPER_AHEAD(int, MPI_##name, LIST(PARAMETER))                        \
    __attribute__((noinline)) static int settling_##lower(LIST(PARAMETER)) \
    {                                                                      \
        struct claim claim = {REQUESTS_##use, C_##form, NULL};             \
        pending_claim(&claim);                                             \
        return pending_settle(&claim, NEXT(MPI_##name)(LIST(ARGUMENT)));   \
    }                                                                      \
    WRAPPER_BODY(int, MPI_##name, LIST(PARAMETER))                         \
    {                                                                      \
        return pending_any() ? settling_##lower(LIST(ARGUMENT))            \
                             : NEXT(MPI_##name)(LIST(ARGUMENT));           \
    }

COMPLETIONS(C_WRAPPER)

#define FORTRAN_WRAPPER(symbol, LIST, form, use)                     \
    WRAPPER(void, symbol, LIST(REFERENCE), MPI_Fint *ierror)         \
    {                                                                \
        if (!pending_any()) {                                        \
            NEXT(symbol)(LIST(ARGUMENT), ierror);                    \
            return;                                                  \
        }                                                            \
        struct claim claim = {REQUESTS_##use, FORTRAN_##form, NULL}; \
        MPI_Fint error = MPI_SUCCESS;                                \
        pending_claim(&claim);                                       \
        NEXT(symbol)(LIST(ARGUMENT), &error);                        \
        give(ierror, pending_settle(&claim, (int)error));            \
    }

COMPLETIONS(FORTRAN_WRAPPERS)
