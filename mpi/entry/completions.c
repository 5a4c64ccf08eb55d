/* The calls that start, complete or free a request: tables, from which the C and Fortran wrappers
 * are made. mpi/requests/claim.h has Allfold's part in them. */
#include "mpi/entry/fortran.h"
#include "mpi/requests/claim.h"

#include <dlfcn.h>
#include <stdio.h>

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

/* Where a call tells of each request's error. Fortran's statuses have no portable layout. */
#define NO_REPORTS MPI_STATUSES_IGNORE, NULL, NULL
#define C_REPORTS(LIST) REPORTS_##LIST
#define FORTRAN_REPORTS(LIST) NO_REPORTS
#define REPORTS_WAIT_ALL statuses, NULL, NULL
#define REPORTS_TEST_ALL REPORTS_WAIT_ALL
#define REPORTS_SOME statuses, outcount, indices
#define REPORTS_ONE NO_REPORTS
#define REPORTS_MANY NO_REPORTS
#define REPORTS_WAIT NO_REPORTS
#define REPORTS_TEST NO_REPORTS
#define REPORTS_WAIT_ANY NO_REPORTS
#define REPORTS_TEST_ANY NO_REPORTS
#define REPORTS_GET_STATUS NO_REPORTS

/* X(name in three spellings, parameters, how the requests come, what is done with them, and for a
 * wait its test's parameters and the one that is not 0 when it is over) */
#define WAITS(X)                                                             \
    X(Wait, wait, WAIT, WAIT, SINGLE, WAITS_ALL, TEST, flag)                 \
    X(Waitall, waitall, WAITALL, WAIT_ALL, ARRAY, WAITS_ALL, TEST_ALL, flag) \
    X(Waitany, waitany, WAITANY, WAIT_ANY, ARRAY, WAITS_ANY, TEST_ANY, flag) \
    X(Waitsome, waitsome, WAITSOME, SOME, ARRAY, WAITS_SOME, SOME, outcount)

#define OTHERS(X)                                                                              \
    X(Test, test, TEST, TEST, SINGLE, TESTS, )                                                 \
    X(Testany, testany, TESTANY, TEST_ANY, ARRAY, TESTS_ANY, )                                 \
    X(Testall, testall, TESTALL, TEST_ALL, ARRAY, TESTS, )                                     \
    X(Testsome, testsome, TESTSOME, SOME, ARRAY, TESTS, )                                      \
    X(Request_free, request_free, REQUEST_FREE, ONE, SINGLE, FREES, )                          \
    X(Request_get_status, request_get_status, REQUEST_GET_STATUS, GET_STATUS, VALUE, LOOKS, )  \
    X(Request_get_status_any, request_get_status_any, REQUEST_GET_STATUS_ANY, TEST_ANY, ARRAY, \
      LOOKS, )                                                                                 \
    X(Request_get_status_all, request_get_status_all, REQUEST_GET_STATUS_ALL, TEST_ALL, ARRAY, \
      LOOKS, )                                                                                 \
    X(Request_get_status_some, request_get_status_some, REQUEST_GET_STATUS_SOME, SOME, ARRAY,  \
      LOOKS, )

#define STARTERS(X)                               \
    X(Start, start, START, ONE, SINGLE, STARTS, ) \
    X(Startall, startall, STARTALL, MANY, ARRAY, STARTS, )

/* The test that belongs to a wait, from the library that has that wait: the same binding, and a
 * tool still sees the requests complete. The program may never have called it. */
static any_function *test_of(_Atomic(any_function *) *known, const char *wait, any_function *next)
{
    enum { PREFIX = sizeof("MPI_") - 1, LONGEST = sizeof("mpi_waitsome_f08__") };
    void *test = (void *)atomic_load_explicit(known, memory_order_relaxed);
    if (test != NULL)
        return (any_function *)test;
    char name[LONGEST] = "";
    (void)snprintf(name, sizeof(name), "%s", wait);
    for (int i = 0; i < 4; i++)
        name[PREFIX + i] = (wait[PREFIX + i] < 'a' ? "TEST" : "test")[i];
    Dl_info place;
    void *library =
        dladdr((void *)next, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library == NULL || (test = dlsym(library, name)) == NULL)
        test = pmpi_symbol(name);
    (void)dlerror(); /* the program must not find our misses there */
    atomic_store_explicit(known, (any_function *)test, memory_order_relaxed);
    return (any_function *)test;
}

#define PARAMETER(type, name) type name
#define REFERENCE(type, name) void *name
#define ARGUMENT(type, name) name

/* A call in each language, which sets `error`. */
#define C_CALL(function, LIST, ...) error = ((int (*)(LIST(PARAMETER)))(function))(__VA_ARGS__)
#define FORTRAN_CALL(function, LIST, ...) \
    ((void (*)(LIST(REFERENCE), MPI_Fint *))(function))(__VA_ARGS__, &error)

/* The arguments that start one of the requests. */
#define C_ONLY_SINGLE(index) requests
#define C_ONLY_ARRAY(index) 1, requests + (index)
#define FORTRAN_ONLY_SINGLE(index) requests
#define FORTRAN_ONLY_ARRAY(index) &(MPI_Fint){1}, (MPI_Fint *)requests + (index)

/* What comes between opening and settling the claim. */
#define BETWEEN_TESTS(language, symbol, LIST, ...) \
    language##_CALL(NEXT(symbol), LIST, LIST(ARGUMENT))
#define BETWEEN_TESTS_ANY BETWEEN_TESTS
#define BETWEEN_LOOKS BETWEEN_TESTS
#define BETWEEN_FREES BETWEEN_TESTS
#define BETWEEN_WAITS_ANY BETWEEN_WAITS_ALL
#define BETWEEN_WAITS_SOME BETWEEN_WAITS_ALL
#define BETWEEN_WAITS_ALL(language, symbol, LIST, form, TEST_LIST, sign)                   \
    static _Atomic(any_function *) known;                                                  \
    __attribute__((unused)) int *const flag = &(int){0};                                   \
    bool is_over = false;                                                                  \
    while (!is_over && claim_polls(&claim)) {                                              \
        language##_CALL(test_of(&known, #symbol, (any_function *)NEXT(symbol)), TEST_LIST, \
                        TEST_LIST(ARGUMENT));                                              \
        is_over = error != MPI_SUCCESS || *(int *)(sign) != 0;                             \
    }                                                                                      \
    if (!is_over)                                                                          \
    language##_CALL(NEXT(symbol), LIST, LIST(ARGUMENT))
#define BETWEEN_STARTS(language, symbol, LIST, form, ...)                    \
    const int singles = claim.claimed != NULL ? claim.count : 0;             \
    if (singles == 0)                                                        \
        language##_CALL(NEXT(symbol), LIST, LIST(ARGUMENT));                 \
    for (int single = 0; single < singles && error == MPI_SUCCESS; single++) \
        if (claim_start(&claim, single))                                     \
    language##_CALL(NEXT(symbol), LIST, language##_ONLY_##form(single))

/* The rest of a claim is large, and is set when it is needed. */
static inline void aim(struct claim *claim, enum claim_use use, int count, MPI_Request *handles,
                       MPI_Fint *fortran_handles)
{
    claim->use = use;
    claim->count = count;
    claim->handles = handles;
    claim->fortran_handles = fortran_handles;
}

#define CLAIMING(language, symbol, LIST, form, use, ...)              \
    struct claim claim;                                               \
    int error = MPI_SUCCESS;                                          \
    aim(&claim, CLAIM_##use, language##_##form);                      \
    claim.reports = (struct claim_reports){language##_REPORTS(LIST)}; \
    if (claim_open(&claim)) {                                         \
        BETWEEN_##use(language, symbol, LIST, form, __VA_ARGS__);     \
    }                                                                 \
    error = claim_settle(&claim, error)

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(sizeof(MPI_Fint) == sizeof(int), "flags and error codes need no conversion");

/* As while persistent requests are inactive. */
static inline bool are_the_mpis_alone(int count, const MPI_Request *handles, const void *unused)
{
    bool are = !tasks_any() && handles != NULL;
    (void)unused;
    for (int index = 0; are && index < count; index++)
        are = !table_may_hold(handles[index]);
    return are;
}

/* The slow half is a function of its own, so that the other is a load and a jump. */
#define C_WRAPPER(name, lower, UPPER, LIST, form, ...)                     \
    WRAPPER_AHEAD(int, MPI_##name, LIST(PARAMETER))                        \
    __attribute__((noinline)) static int claiming_##lower(LIST(PARAMETER)) \
    {                                                                      \
        CLAIMING(C, MPI_##name, LIST, form, __VA_ARGS__);                  \
        return error;                                                      \
    }                                                                      \
    WRAPPER_BODY(int, MPI_##name, LIST(PARAMETER))                         \
    {                                                                      \
        return table_is_empty() || are_the_mpis_alone(C_##form)            \
                   ? NEXT(MPI_##name)(LIST(ARGUMENT))                      \
                   : claiming_##lower(LIST(ARGUMENT));                     \
    }

#define ALL(X) WAITS(X) OTHERS(X) STARTERS(X)

ALL(C_WRAPPER)

#define FORTRAN_WRAPPER(symbol, LIST, ...)                   \
    WRAPPER(void, symbol, LIST(REFERENCE), MPI_Fint *ierror) \
    {                                                        \
        if (table_is_empty()) {                              \
            NEXT(symbol)(LIST(ARGUMENT), ierror);            \
            return;                                          \
        }                                                    \
        CLAIMING(FORTRAN, symbol, LIST, __VA_ARGS__);        \
        give(ierror, error);                                 \
    }

/* MPICH's other bindings, or a tool's, may go to PMPI_Wait too. */
#ifndef ABI_STANDARD
ALL(F08_WRAPPERS)
ALL(F90_WRAPPERS)
#endif
