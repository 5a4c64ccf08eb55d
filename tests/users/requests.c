/* Users' operators in nonblocking and persistent calls. The operator checks its thread. */
#include "tests/users/trial.h"

#include <math.h>

static void run_in_both_forms(struct users_trial *trial)
{
    for (int i = 0; i < 2 * TRIAL_KINDS; i++) {
        trial->form = i % 2 ? TRIAL_PERSISTENT : TRIAL_NONBLOCKING;
        trial->kind = (enum trial_kind)(i / 2);
        trial->in_place = (i + i / 2 + trial->count) % 2;
        users_trial_run(trial);
    }
}

BEHAVIOUR(any_rank_finishes_alone_with_freed_handles)
{
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    trial.in_turns = trial.frees_early = true;
    trial.words = 3;
    for (trial.count = 5; trial.count < 100000; trial.count *= 121)
        for (int holes = 0; holes < 2; holes++) {
            trial.shape = holes ? SHAPE_HOLES : SHAPE_CONTIGUOUS;
            run_in_both_forms(&trial);
        }
}

static int deletions;

static int count_deletion(MPI_Datatype type, int key, void *value, void *extra)
{
    (void)type, (void)key, (void)value, (void)extra;
    deletions++;
    return MPI_SUCCESS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void add_floats(void *input, void *sum, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((float *)sum)[i] += ((const float *)input)[i];
}

BEHAVIOUR(a_datatype_ends_with_its_last_request)
{
    MPI_Op op;
    MPI_Datatype type;
    MPI_Request requests[2];
    float sums[2] = {1, 2};
    int key;
    MPI_Op_create(add_floats, 1, &op);
    PMPI_Type_contiguous(1, MPI_FLOAT, &type);
    PMPI_Type_commit(&type);
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, count_deletion, &key, NULL);
    PMPI_Type_set_attr(type, key, NULL);
    for (int i = 0; i < 2; i++)
        MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, type, op, MPI_COMM_WORLD, &requests[i]);
    MPI_Type_free(&type);
    MPI_Op_free(&op);
    for (int i = 1; i >= 0; i--) {
        expect(deletions == 0, "it has ended with %d requests left", i + 1);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        expect(took("host") && sums[i] == (float)((i + 1) * job.ranks), "sum %d is %g", i, sums[i]);
    }
    expect(deletions == 1, "it has ended %d times", deletions);
    PMPI_Type_free_keyval(&key);
}

/* Rank 0's is held by a call that the others start only afterwards. */
BEHAVIOUR(a_busy_staging_area_is_not_waited_for)
{
    enum { FLOATS = 5000 };
    static float sums[FLOATS];
    MPI_Comm comm;
    MPI_Request request;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    trial_set_up(comm);
    if (job.rank == 0)
        MPI_Iallreduce(MPI_IN_PLACE, sums, FLOATS, MPI_FLOAT, MPI_SUM, comm, &request);
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    trial.route = "exchange";
    trial.shape = SHAPE_BELOW;
    for (int i = 0; i < 4; i++) {
        trial.in_turns = i % 2;
        trial.words = i < 2 ? 7 : 500;
        trial.count = 3000 / trial.words;
        run_in_both_forms(&trial);
    }
    if (job.rank != 0)
        MPI_Iallreduce(MPI_IN_PLACE, sums, FLOATS, MPI_FLOAT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
}

/* On two ranks, where the MPI has no choice of order. */
BEHAVIOUR(very_large_elements_go_to_the_mpi)
{
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    trial.shape = SHAPE_CONTIGUOUS;
    trial.count = 2;
    trial.words = 65536;
    run_in_both_forms(&trial);
    trial.words++;
    trial.route = "mpi";
    trial.detail = "very large elements";
    run_in_both_forms(&trial);
}

/* Under ALLFOLD_CHECK. Rank 0 spells the datatype in its own way, and so has nothing to check. */
BEHAVIOUR(a_nan_fails_the_completion_on_all_ranks)
{
    MPI_Op op;
    MPI_Datatype twin;
    MPI_Op_create(add_floats, 1, &op);
    PMPI_Type_dup(MPI_FLOAT, &twin);
    for (int is_clean = 0; is_clean < 2; is_clean++) {
        float sums[3] = {1, 1, job.rank == 1 && !is_clean ? NAN : 1};
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, sums, 3, job.rank == 0 ? twin : MPI_FLOAT, op, MPI_COMM_WORLD,
                       &request);
        expect(handled_errors() == 0, "the start fails");
        const int error = MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect((error == MPI_SUCCESS) == is_clean && handled_errors() == !is_clean &&
                   sums[0] == (float)(is_clean ? job.ranks : 1),
               "the wait gives %d, and the sum %g", error, sums[0]);
    }
    PMPI_Type_free(&twin);
    MPI_Op_free(&op);
}
