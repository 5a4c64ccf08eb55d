/* Runs the behaviours named on the command line, one after another in one MPI job:
 *
 *     PROGRAM [OPTION=VALUE | BEHAVIOUR]...
 *
 * An option holds for the behaviours after it; see `struct job`. A failed check is counted and the
 * behaviour goes on, so ranks stay in step. The harness itself communicates through PMPI_ only.
 *
 * TEST_THREADS=1 asks for MPI_THREAD_MULTIPLE, and `funneled` or `serialized` for those levels;
 * TEST_GPU_FIRST=1 makes a context before MPI_Init. */
#ifndef ALLFOLD_TESTS_MPI_HARNESS_H
#define ALLFOLD_TESTS_MPI_HARNESS_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#include "tests/support/gpu.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

enum trial_form { TRIAL_BLOCKING, TRIAL_NONBLOCKING, TRIAL_PERSISTENT };

struct job {
    int rank, ranks;         /* in MPI_COMM_WORLD */
    enum test_memory memory; /* memory=NAME, as in memory_named: for buffers */
    const char *route;       /* route=NAME: the route that calls must take */
    const char *algorithm;   /* algorithm=NAME: the host algorithm that they must use */
    const char *reason;      /* reason=TEXT: part of the detail that they must give */
    enum trial_form form;    /* form=nonblocking|persistent: of the calls of trials */
    bool any_order;          /* order=any|rank: with `any`, inputs fold alike in any order */
    bool ordinary;     /* values=ordinary|all: MPI leaves open what a minimum makes of NaN or -0 */
    size_t largest;    /* largest=KIB: the bound of random sizes, here in bytes */
    int devices;       /* devices=N: rank r uses GPU r % N */
    unsigned patience; /* patience=SECONDS: a behaviour that takes longer has hung */
    unsigned steps;    /* steps=N: the calls of each thread in a stress run */
    unsigned calls;    /* calls=N: those of all threads together, in a run of laps */
    unsigned calm;     /* calm=N: in a stress run, what is slow comes N times as rarely */
    uint64_t seed;     /* seed=N: equal on all ranks, and new for each behaviour */
};

extern struct job job;

void behaviour_register(const char *name, void (*run)(void));

/* Defines a behaviour, which every rank runs. */
#define BEHAVIOUR(name)                                            \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        behaviour_register(#name, name);                           \
    }                                                              \
    static void name(void)

/* Counts a check, and prints the message if it does not hold. Returns `holds`. */
__attribute__((format(printf, 2, 3))) bool expect(bool holds, const char *format, ...);

/* Ends the job: the test itself cannot go on. */
__attribute__((format(printf, 1, 2), noreturn)) void give_up(const char *format, ...);

/* Ends the job as skipped. Every rank calls it. */
__attribute__((noreturn)) void skip_job(const char *reason);

/* What the preloaded library says of this thread's last call. */
const char *last_route(void);
const char *last_detail(void);
void expect_bad_value_at(int rank, size_t element);
bool took(const char *route); /* or any of several, as in "host|exchange" */

/* Whether the job's route is `nodes`. Trials then know which calls must go another way. */
bool job_spans_nodes(void);

/* Communicators inherit a handler that only counts. Returns this thread's count, and clears it. */
int handled_errors(void);

/* Whether Allfold's errors of MPI_ERR_ARG have this class under the MPI in use. */
bool is_argument_error(int error_class);

/* The first `ranks` ranks of the job, or MPI_COMM_NULL on the others. The harness owns it. */
MPI_Comm first_ranks(int ranks);

/* Of all ranks' values, by the MPI itself. */
long over_ranks(long value, MPI_Op op);

/* A barrier that leaves the cores to the ranks that have yet to come. */
void wait_for_all(void);

/* Ends the job unless it has MPI_THREAD_MULTIPLE. */
void require_threads(void);

void sleep_microseconds(long microseconds);

#endif
