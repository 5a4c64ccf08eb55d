/* Ranks that disagree or stay away. cases.sh holds what the messages must say. */
#include <stdio.h>
#include <unistd.h>

#include "tests/mpi/trial.h"

struct arguments {
    size_t count;
    MPI_Datatype type;
    enum fold_op op;
};

static void set_arguments(struct trial *trial, const struct arguments *arguments)
{
    trial->count = arguments->count;
    trial->type = mpi_type_of(arguments->type);
    trial->op = arguments->op;
}

static void check_mismatch(struct trial *trial, const struct arguments *usual,
                           const struct arguments *odd, int odd_rank)
{
    set_arguments(trial, job.rank == odd_rank ? odd : usual);
    trial_prepare(trial);
    int status = trial_call(trial);
    if (trial->count > 0 || status != MPI_SUCCESS) { /* a rank with nothing need not stay */
        int class = trial_check_failed(trial, status);
        expect(is_argument_error(class), "the error class is %d", class);
    }
    trial_check_untouched(trial);

    set_arguments(trial, usual);
    trial_run(trial);
}

BEHAVIOUR(a_mismatch_fails_on_all_ranks)
{
    const struct arguments cases[][2] = {
        {{10, MPI_INT, FOLD_SUM}, {11, MPI_INT, FOLD_SUM}},
        {{10, MPI_INT, FOLD_SUM}, {0, MPI_INT, FOLD_SUM}},
        {{10, MPI_INT, FOLD_SUM}, {200000, MPI_INT, FOLD_SUM}},
        {{200000, MPI_INT, FOLD_SUM}, {10, MPI_INT, FOLD_SUM}},
        {{200000, MPI_INT, FOLD_SUM}, {200001, MPI_INT, FOLD_SUM}},
        {{10, MPI_INT, FOLD_SUM}, {10, MPI_FLOAT, FOLD_SUM}},
        {{9000, MPI_DOUBLE, FOLD_MIN}, {9000, MPI_FLOAT, FOLD_MIN}},
        {{10, MPI_INT, FOLD_SUM}, {10, MPI_INT, FOLD_MAX}},
        {{9000, MPI_DOUBLE, FOLD_MIN}, {9000, MPI_DOUBLE, FOLD_PROD}}};
    /* The first mismatch is also the communicator's first call. */
    MPI_Comm comm;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct trial trial;
    trial_open(&trial, comm, MIB);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        for (int odd_rank = 1; odd_rank >= 0; odd_rank--) {
            trial.in_place = odd_rank == 0;
            check_mismatch(&trial, &cases[i][0], &cases[i][1], odd_rank);
        }
    }
    trial_close(&trial);
    PMPI_Comm_free(&comm);
}

/* For two nodes, and calls that all begin with a vote: so the one can tell the
 * other. The ranks are reversed, and the message must number them so. */
BEHAVIOUR(a_mismatch_on_one_node_fails_on_both)
{
    const struct arguments cases[][2] = {
        {{600000, MPI_INT, FOLD_SUM}, {600001, MPI_INT, FOLD_SUM}},
        {{600000, MPI_INT, FOLD_SUM}, {600000, MPI_FLOAT, FOLD_SUM}},
        {{600000, MPI_INT, FOLD_SUM}, {600000, MPI_INT, FOLD_MAX}},
        {{600000, MPI_INT, FOLD_SUM}, {900000, MPI_INT, FOLD_SUM}}};
    MPI_Comm comm;
    PMPI_Comm_split(MPI_COMM_WORLD, 0, -job.rank, &comm);
    struct trial trial;
    trial_open(&trial, comm, 4 * MIB);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        for (int odd_rank = 0; odd_rank < job.ranks; odd_rank++) {
            trial.in_place = odd_rank % 2 == 1;
            check_mismatch(&trial, &cases[i][0], &cases[i][1], odd_rank);
        }
    }
    trial_close(&trial);
    PMPI_Comm_free(&comm);
}

/* Needs ALLFOLD_TIMEOUT, which ends the job: rank 0 passes `largest` bytes, and its node cannot
 * know which steps the others take, so it fails alone. */
BEHAVIOUR(a_node_that_cannot_tell_the_others_fails_alone)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest + KIB);
    trial.count = job.rank == 0 ? job.largest / sizeof(float) : 5;
    trial_prepare(&trial);
    bool waits = trial.count > 0;
    for (int call = 0; call < 2; call++)
        if ((trial_call(&trial) != MPI_SUCCESS) != waits || handled_errors() != waits)
            dprintf(STDOUT_FILENO, "FAILED call %d: %s error\n", call, waits ? "no" : "an");
}

/* The default handler ends the job, but not before the message is out. */
BEHAVIOUR(a_mismatch_is_fatal_by_default)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, KIB);
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    trial.count = job.rank == 1 ? 6 : 5;
    trial_prepare(&trial);
    trial_call(&trial);
}

static void check_timeout(struct trial *trial)
{
    trial_prepare(trial);
    trial_check_failed(trial, trial_call(trial));
    trial_check_untouched(trial);
}

/* Needs ALLFOLD_TIMEOUT. Ranks 2 and up come only when the first two have given up. */
BEHAVIOUR(a_missing_rank_times_out)
{
    const size_t counts[] = {3, MIB / sizeof(float)};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        MPI_Comm comm;
        PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
        struct trial trial;
        trial_open(&trial, comm, MIB);
        trial.count = counts[i];
        trial_run(&trial);

        if (job.rank < 2)
            check_timeout(&trial);
        wait_for_all();
        check_timeout(&trial);

        /* The other reductions fail too, but moves go on. */
        for (trial.kind = TRIAL_REDUCE; trial.kind < TRIAL_KINDS; trial.kind++) {
            trial_share(&trial, trial.kind);
            check_timeout(&trial);
        }
        trial.kind = TRIAL_ALLREDUCE;
        int first = job.rank + 1;
        MPI_Bcast(&first, 1, MPI_INT, 0, comm);
        expect(first == 1, "MPI_Bcast gave %d", first);
        expect(MPI_Barrier(comm) == MPI_SUCCESS, "MPI_Barrier should work");

        /* A duplicate starts afresh. */
        PMPI_Comm_dup(comm, &trial.comm);
        trial.route = NULL;
        trial.count = 3;
        trial.seed = job.seed;
        trial_run(&trial);
        MPI_Comm_free(&trial.comm);
        trial.count = counts[i];

        /* Other communicators still work, if need be without the staging area. */
        trial.comm = MPI_COMM_WORLD;
        trial.seed = job.seed; /* the ranks have made different numbers of trials */
        wait_for_all();
        trial_run(&trial);
        expect(took("host") || took("exchange"), "the route is %s", last_route());
        trial_close(&trial);
        PMPI_Comm_free(&comm);
    }
}

/* Needs ALLFOLD_TIMEOUT, and ends the job: a rank cannot take back GPU buffers that it has offered.
 */
BEHAVIOUR(a_timeout_with_buffers_offered_aborts)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, KIB);
    wait_for_all();
    trial_run(&trial);
    trial_prepare(&trial);
    if (job.rank < job.ranks - 1)
        trial_call(&trial);
}
