/* Allfold's part in a call that takes requests. The next function of the same name does the rest,
 * in both languages: for its duration, each of Allfold's requests that is done is replaced by one
 * of the MPI's that is. */
#ifndef ALLFOLD_MPI_REQUESTS_CLAIM_H
#define ALLFOLD_MPI_REQUESTS_CLAIM_H

#include "mpi/requests/table.h"
#include "src/shm/wait.h"

enum claim_use {
    CLAIM_WAITS_ALL,
    CLAIM_WAITS_SOME,
    CLAIM_WAITS_ANY,
    CLAIM_TESTS,
    CLAIM_TESTS_ANY,
    CLAIM_LOOKS,
    CLAIM_FREES,
    CLAIM_STARTS
};

struct claim {
    /* The caller's. */
    enum claim_use use;
    int count;
    MPI_Request *handles;
    MPI_Fint *fortran_handles; /* instead */

    struct claim_reports {
        MPI_Status *statuses; /* of a C call that completes several; else MPI_STATUSES_IGNORE */
        const int *outcount, *indices; /* NULL if it completes all */
    } reports;

    struct pending *claimed; /* by index */
    int served;
    const struct pending *timed; /* whose deadline a wait for any or some has, or NULL */
    bool has_tested;             /* ahead of that wait */
    bool is_polling;
    struct wait wait;
    int error;
};

/* Comes first. False if nothing is left for the MPI to do. */
bool claim_open(struct claim *claim);

/* For a wait: whether to test instead, as when tasks must be advanced meanwhile. It pauses. */
bool claim_polls(struct claim *claim);

/* For each request of a start, in order: whether the MPI is to start it. */
bool claim_start(struct claim *claim, int index);

/* Comes last. Takes and returns the error code of the call in between. */
int claim_settle(struct claim *claim, int error);

/* In MPI_Finalize. */
void claim_leftovers(void);

#endif
