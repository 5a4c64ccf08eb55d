/* Which calls take the stages and the MPI's engine, and what the others cost. */
#include <string.h>

#include "tests/mpi/nodes.h"
#include "tests/mpi/trial.h"

static void expect_way(const struct trial *trial, const char *route, const char *detail)
{
    expect(took(route) && strstr(last_detail(), detail) != NULL,
           "kind %d of %zu %s takes %s (%s), not %s (%s)", trial->kind, trial->count,
           trial->type->name, last_route(), last_detail(), route, detail);
}

/* For two ranks a node or more. */
BEHAVIOUR(all_shares_but_a_small_reduce_take_the_stages)
{
    const size_t sizes[] = {400, 32 * KIB - 4, 32 * KIB, 700 * KIB, job.largest, job.largest};
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    trial.route = NULL;
    for (size_t i = 0; i < LENGTH(sizes); i++)
        for (enum trial_kind kind = TRIAL_REDUCE; kind < TRIAL_SCAN; kind++) {
            trial.count = sizes[i] / sizeof(float);
            trial.in_place = i % 2 == 1;
            trial_share(&trial, kind);
            trial_run(&trial);
            const bool is_small = kind == TRIAL_REDUCE && sizes[i] < 32 * KIB;
            expect_way(&trial, is_small ? "mpi" : "nodes", is_small ? "small MPI_Reduce" : "mpi");
        }
    trial_close(&trial);
}

BEHAVIOUR(ranks_alone_on_their_nodes_leave_small_sums_to_the_mpi)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 17 * MIB);
    trial.route = NULL;
    trial.count = 4 * MIB / sizeof(float) - 1;
    trial_run(&trial);
    expect_way(&trial, "mpi", "alone on its node");
    trial.count++;
    trial_run(&trial);
    expect_way(&trial, "nodes", "mpi");
    trial.count = 17 * MIB / sizeof(float); /* several pieces */
    trial_run(&trial);
    expect_way(&trial, "nodes", "mpi");
    trial.count = 100;
    trial.op = FOLD_MAX;
    trial.values = REFERENCE_SPECIAL;
    trial_run(&trial);
    expect_way(&trial, "nodes", "mpi");
    trial.op = FOLD_SUM;
    trial.type = mpi_type_of(MPI_INT8_T);
    trial_run(&trial);
    expect_way(&trial, "nodes", "mpi");
    trial_close(&trial);
}

/* A maximum of floats, which the MPI does not get as it is. */
static void reduce_on(struct trial *trial, MPI_Comm comm)
{
    trial->comm = comm;
    trial->op = FOLD_MAX;
    trial->count = 3;
    trial_run(trial);
}

/* MPICH has 2,048 in all. Each leader has that of MPI_COMM_WORLD already. */
BEHAVIOUR(leaders_take_few_of_the_mpis_communicators)
{
    enum { OURS = 31, HELD = 2000 };
    static MPI_Comm held[HELD];
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, KIB);
    for (int i = 0; i < HELD; i++) {
        if (PMPI_Comm_dup(MPI_COMM_WORLD, &held[i]) != MPI_SUCCESS)
            give_up("the MPI has no communicator left after %d", i);
        reduce_on(&trial, held[i]);
        expect_way(&trial, "nodes",
                   i < OURS ? "mpi" : "exchange; the leaders have no communicator");
    }
    for (int i = 0; i < HELD; i++)
        MPI_Comm_free(&held[i]);
    PMPI_Comm_dup(MPI_COMM_WORLD, &held[0]);
    reduce_on(&trial, held[0]);
    expect_way(&trial, "nodes", "mpi");
    MPI_Comm_free(&held[0]);
    trial_close(&trial);
}

BEHAVIOUR(an_mpi_without_a_communicator_left_is_no_error)
{
    static MPI_Comm held[2100];
    size_t count = 0;
    while (count < LENGTH(held) && PMPI_Comm_dup(MPI_COMM_WORLD, &held[count]) == MPI_SUCCESS)
        count++;
    const bool has_run_out = handled_errors() > 0;
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, KIB);
    reduce_on(&trial, held[0]);
    expect_way(&trial, "nodes", has_run_out ? "exchange" : "mpi");
    expect(handled_errors() == 0, "the program has heard of an error");
    while (count > 0)
        MPI_Comm_free(&held[--count]);
    trial_close(&trial);
}

/* For two nodes. The last passes one more element, in a call that begins with a vote. */
BEHAVIOUR(a_large_mismatch_between_nodes_fails_on_both)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 3 * MIB);
    trial.count = 600000 + (node_of(job.rank) != 0);
    trial_prepare(&trial);
    trial_check_failed(&trial, trial_call(&trial));
    trial_check_untouched(&trial);
    trial.count = 600000;
    trial_run(&trial);
    trial_close(&trial);
}
