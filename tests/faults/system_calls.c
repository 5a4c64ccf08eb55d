/* Each system call and each allocation of set-up fails in turn, on one rank. */
#include <stdio.h>
#include <string.h>

#include "tests/faults/fault.h"
#include "tests/faults/own_files.h"
#include "tests/faults/restart.h"
#include "tests/mpi/trial.h"

/* Through the board, the staging area, and one that has grown and needs the topology. Across nodes
 * ALLFOLD_REPRODUCIBLE sends the sums one way, and the maximum another. */
static const struct {
    size_t bytes;
    enum fold_op op;
} calls[] = {{8, FOLD_SUM}, {8 * KIB, FOLD_MAX}, {8 * KIB, FOLD_SUM}, {264 * KIB, FOLD_MAX}};

struct sweep {
    bool from_start; /* else from the first call on a new communicator */
    int rank;
    struct fault fault;
    long fallbacks;
};

/* Checks that all ranks came to the same end. Only a lack of heap memory may be an error. */
static void compare_ranks(const struct sweep *sweep, int status, bool has_route)
{
    struct {
        char text[160];
        char failed[32];
        bool in_the_heap;
    } mine = {.in_the_heap = sweep->fault.in_the_heap}, theirs;
    if (status != MPI_SUCCESS)
        strcpy(mine.text, "an error");
    else if (has_route)
        snprintf(mine.text, sizeof mine.text, "%s (%s)", last_route(), last_detail());
    snprintf(mine.failed, sizeof mine.failed, "%s", sweep->fault.failed ? sweep->fault.failed : "");
    theirs = mine;
    PMPI_Bcast(&theirs, sizeof theirs, MPI_BYTE, sweep->rank, MPI_COMM_WORLD);
    expect(strcmp(mine.text, theirs.text) == 0 && (status == MPI_SUCCESS || theirs.in_the_heap),
           "call %ld of rank %d (%s) gives %s there, and %s here", sweep->fault.nth, sweep->rank,
           theirs.failed, theirs.text, mine.text);
}

static void make_calls(struct sweep *sweep, struct trial *trial)
{
    for (size_t i = 0; i < LENGTH(calls); i++) {
        trial->count = calls[i].bytes / sizeof(float);
        trial->op = calls[i].op;
        trial_prepare(trial);
        int status = trial_call(trial);
        compare_ranks(sweep, status, true);
        if (status != MPI_SUCCESS) {
            trial_check_failed(trial, status);
            continue;
        }
        trial_check_result(trial);
        expect(!took("mpi"), "it went to the MPI: %s", last_detail());
        sweep->fallbacks +=
            strstr(last_detail(), "a rank") != NULL || strstr(last_detail(), "no shared") != NULL;
    }
}

/* Returns whether the rank made so many calls. */
static bool try_fault(struct sweep *sweep, struct trial *trial)
{
    struct fault *fault = job.rank == sweep->rank ? &sweep->fault : NULL;
    allfold_stop();
    expect(arena_descriptor() < 0 && arena_address() == NULL, "shared memory is still held");
    /* An error in MPI_Init ends a real job, so other nodes are not told of it. */
    sweep->fault.spares_the_heap = job_spans_nodes();
    fault_arm(sweep->from_start ? fault : NULL);
    int status = allfold_start();
    sweep->fault.spares_the_heap = false;
    compare_ranks(sweep, status, false);
    if (status == MPI_SUCCESS) {
        trial->comm = MPI_COMM_WORLD;
        if (!sweep->from_start)
            PMPI_Comm_dup(MPI_COMM_WORLD, &trial->comm);
        fault_arm(fault);
        make_calls(sweep, trial);
        fault_arm(NULL);
        trial->count = KIB;
        trial_run(trial); /* no fault outlasts its cause as an error */
        if (!sweep->from_start)
            MPI_Comm_free(&trial->comm);
    } else {
        expect(handled_errors() == 1, "MPI_Init failed without the error handler");
    }
    fault_arm(NULL);
    int reached = sweep->fault.failed != NULL;
    if (reached)
        printf("%s ", sweep->fault.failed);
    PMPI_Bcast(&reached, 1, MPI_INT, sweep->rank, MPI_COMM_WORLD);
    return reached;
}

/* Rank 0 makes the shared memory, and the last rank opens it. */
static void sweep_ranks(bool from_start, bool lasts)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, calls[LENGTH(calls) - 1].bytes);
    trial.route = NULL;
    for (int rank = 0; rank < job.ranks; rank += job.ranks - 1) {
        struct sweep sweep = {from_start, rank, {.nth = 1, .lasts = lasts}, 0};
        while (try_fault(&sweep, &trial))
            sweep.fault = (struct fault){.nth = sweep.fault.nth + 1, .lasts = lasts};
        if (job.rank == rank)
            printf("failed in turn on rank %d: %ld calls\n", rank, sweep.fault.nth - 1);
        fflush(stdout);
        expect(sweep.fallbacks > 0, "no fault of rank %d led to a fallback with a reason", rank);
    }
    trial_close(&trial);
}

BEHAVIOUR(each_call_of_start_up_fails_once)
{
    sweep_ranks(true, false);
}

BEHAVIOUR(each_call_of_start_up_fails_for_good)
{
    sweep_ranks(true, true);
}

BEHAVIOUR(each_call_for_a_new_communicator_fails_once)
{
    sweep_ranks(false, false);
}

BEHAVIOUR(each_call_for_a_new_communicator_fails_for_good)
{
    sweep_ranks(false, true);
}
