/* Which calls take the stages and the MPI's engine, and what the others cost. */
#include <pthread.h>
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

/* In these, some ranks have begun to make a communicator, which the others join only afterwards. */
static void reduce_and_free(MPI_Comm *comm)
{
    struct trial trial;
    trial_open(&trial, *comm, KIB);
    reduce_on(&trial, *comm);
#ifdef OPEN_MPI
    expect_way(&trial, "nodes", "exchange");
#else
    expect_way(&trial, "nodes", "mpi");
#endif
    trial_close(&trial);
    MPI_Comm_free(comm);
}

static void *duplicate_the_world(void *twin)
{
    PMPI_Comm_dup(MPI_COMM_WORLD, twin);
    return NULL;
}

BEHAVIOUR(a_first_call_passes_another_threads_constructor)
{
    MPI_Comm comm;
    MPI_Comm twin;
    pthread_t thread = {0};
    require_threads();
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (job.rank == 0 && pthread_create(&thread, NULL, duplicate_the_world, &twin) != 0)
        give_up("cannot start a thread");
    sleep_microseconds(200000);
    reduce_and_free(&comm);
    if (job.rank == 0)
        pthread_join(thread, NULL);
    else
        duplicate_the_world(&twin);
    PMPI_Comm_free(&twin);
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, KIB);
    reduce_on(&trial, MPI_COMM_WORLD);
    expect_way(&trial, "nodes", "mpi");
    trial_close(&trial);
}

BEHAVIOUR(a_first_call_passes_an_idup)
{
    MPI_Comm comm;
    MPI_Comm twin;
    MPI_Request request = MPI_REQUEST_NULL;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (job.rank == 0)
        MPI_Comm_idup(MPI_COMM_WORLD, &twin, &request);
    reduce_and_free(&comm);
    if (job.rank != 0)
        MPI_Comm_idup(MPI_COMM_WORLD, &twin, &request);
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
    PMPI_Comm_free(&twin);
}

/* For an even number of ranks. */
BEHAVIOUR(a_first_call_passes_a_partitioned_send)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Comm comm;
    MPI_Request request = MPI_REQUEST_NULL;
    int sender = job.rank;
    const int peer = job.rank ^ 1;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (job.rank < peer)
        MPI_Psend_init(&sender, 1, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    reduce_and_free(&comm);
    if (job.rank > peer)
        MPI_Precv_init(&sender, 1, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (job.rank < peer)
        MPI_Pready(0, request);
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(sender == (job.rank & ~1), "the message says %d", sender);
    MPI_Request_free(&request);
#else
    skip_job("this MPI has no partitioned messages");
#endif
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
