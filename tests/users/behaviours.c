#include "tests/users/trial.h"

#include <fenv.h>
#include <string.h>

/* Random collectives, sizes and shapes. In every other step the ranks' shapes differ. */
BEHAVIOUR(any_datatype_folds_in_rank_order)
{
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    uint64_t seed = job.seed;
    for (unsigned step = 0; step < job.steps; step++)
        for (trial.kind = 0; trial.kind < TRIAL_KINDS; trial.kind++) {
            const size_t words = random_size(&seed, job.largest / sizeof(uint32_t));
            trial.shape = (enum shape)((step + step % 2 * (unsigned)job.rank) % SHAPES);
            trial.words = step % 2 == 1 || step % SHAPES != SHAPE_PREDEFINED
                              ? (int)random_size(&seed, 300)
                              : 1;
            if (trial.shape == SHAPE_PREDEFINED && trial.words > 1)
                trial.shape = SHAPE_CONTIGUOUS;
            trial.count = (int)(words / (size_t)trial.words) + 1;
            trial.in_place = reference_random(&seed) % 2 == 0;
            users_trial_run(&trial);
        }
}

static void run_every_kind(struct users_trial *trial)
{
    for (trial->kind = 0; trial->kind < TRIAL_KINDS; trial->kind++) {
        trial->in_place = !trial->in_place;
        users_trial_run(trial);
    }
    trial->in_place = !trial->in_place;
}

/* Only rank 1 has holes. */
BEHAVIOUR(large_messages_are_packed_in_pieces)
{
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    trial.shape = job.rank == 1 ? SHAPE_HOLES : SHAPE_BELOW;
    trial.words = 101;
    trial.count = 3000;
    trial.detail = job.memory == TEST_HOST ? "packed" : "user-defined";
    run_every_kind(&trial);
    run_every_kind(&trial);
}

BEHAVIOUR(one_rank_has_host_memory)
{
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    if (job.rank == 1) {
        trial.memory = TEST_HOST;
        trial.route = "host";
    }
    run_every_kind(&trial);
    trial.count = 300000;
    run_every_kind(&trial);
}

/* Larger than a box, than a staging area, and than a piece. */
BEHAVIOUR(an_element_may_be_larger_than_any_chunk)
{
    static const int words[] = {70001, 140001, 300001};
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    trial.count = 2;
    for (size_t i = 0; i < LENGTH(words); i++) {
        trial.words = words[i];
        trial.shape = i == 2 && job.rank == 0 ? SHAPE_REVERSED : SHAPE_CONTIGUOUS;
        trial.detail = i == 1 && strcmp(job.route, "host") == 0 ? "serial" : NULL;
        run_every_kind(&trial);
    }
}

/* The same in brief, for many ranks. */
BEHAVIOUR(one_large_element_folds_in_order)
{
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    trial.shape = SHAPE_CONTIGUOUS;
    trial.count = 1;
    for (trial.words = 70001; trial.words < 200000; trial.words *= 2) {
        trial.detail = trial.words > 70001 ? "serial" : NULL;
        trial.kind = TRIAL_ALLREDUCE;
        users_trial_run(&trial);
        trial.kind = TRIAL_SCAN;
        users_trial_run(&trial);
    }
}

BEHAVIOUR(the_buffer_may_be_mpi_bottom)
{
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    trial.shape = SHAPE_ABSOLUTE;
    for (trial.words = 2; trial.words <= 3; trial.words++)
        for (trial.count = 1; trial.count < 100000; trial.count *= 300)
            run_every_kind(&trial);
}

BEHAVIOUR(the_operator_keeps_the_rounding_mode)
{
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    fesetround(FE_UPWARD);
    for (trial.count = 1; trial.count < 100000; trial.count *= 300)
        run_every_kind(&trial);
    fesetround(FE_TONEAREST);
}

BEHAVIOUR(one_rank_needs_no_operator)
{
    struct users_trial trial = users_trial_of(MPI_COMM_SELF);
    trial.words = 3;
    trial.count = 50;
    for (trial.shape = SHAPE_CONTIGUOUS; trial.shape < SHAPES; trial.shape++)
        run_every_kind(&trial);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void add_ints(void *input, void *sum, int *count, MPI_Datatype *type)
{
    int size = 0;
    PMPI_Type_size(*type, &size);
    for (int i = 0; i < *count * size / (int)sizeof(int); i++)
        ((int *)sum)[i] += ((const int *)input)[i];
}

enum { INTS = 1000 };

/* Every rank contributes 1, 2, 3 and so on. Rank 1 passes `type`. Returns the status. */
static int sum_ints(int ints, MPI_Datatype type, int count, MPI_User_function *function)
{
    int values[INTS];
    for (int i = 0; i < ints; i++)
        values[i] = i + 1;
    MPI_Op op = MPI_SUM;
    if (function != NULL)
        MPI_Op_create(function, 1, &op);
    const int status = MPI_Allreduce(MPI_IN_PLACE, values, job.rank == 1 ? count : ints,
                                     job.rank == 1 ? type : MPI_INT, op, MPI_COMM_WORLD);
    const int ranks = handled_errors() == 0 ? job.ranks : 1;
    for (int i = 0; i < ints; i++)
        expect(values[i] == (i + 1) * ranks, "element %d is %d", i, values[i]);
    if (function != NULL)
        MPI_Op_free(&op);
    return ranks == 1 && status == MPI_SUCCESS ? MPI_ERR_OTHER : status; /* as MPICH 5 has it */
}

/* A small message is never cut, so it need not be cut alike. */
BEHAVIOUR(ranks_may_count_in_different_units)
{
    MPI_Datatype pair;
    PMPI_Type_contiguous(2, MPI_INT, &pair);
    PMPI_Type_commit(&pair);
    expect(sum_ints(8, pair, 4, add_ints) == MPI_SUCCESS && took("host"), "it took %s",
           last_route());
    expect(sum_ints(INTS, pair, INTS / 2, add_ints) == MPI_SUCCESS && took("mpi") &&
               strstr(last_detail(), "differ in size") != NULL,
           "it took %s (%s)", last_route(), last_detail());
    PMPI_Type_free(&pair);
}

BEHAVIOUR(mismatches_are_named)
{
    expect(sum_ints(4, MPI_INT, 3, add_ints) != MPI_SUCCESS, "different counts have passed");
    expect(sum_ints(4, MPI_INT, 4, job.rank == 1 ? add_ints : NULL) != MPI_SUCCESS,
           "different operators have passed");
    int value = 1;
    (job.rank == 1 ? MPI_Scan : MPI_Exscan)(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM,
                                            MPI_COMM_WORLD);
    expect(handled_errors() == 1 && value == 1, "different scans have passed");
}

BEHAVIOUR(an_uncommitted_datatype_gets_the_mpis_error)
{
    MPI_Datatype pair;
    MPI_Op op;
    PMPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Op_create(add_ints, 1, &op);
    int values[2] = {1, 2};
    MPI_Allreduce(MPI_IN_PLACE, values, 1, pair, op, MPI_COMM_WORLD);
    expect(handled_errors() == 1 && took("mpi") && values[1] == 2, "it took %s", last_route());
    PMPI_Type_commit(&pair);
    MPI_Allreduce(MPI_IN_PLACE, values, 1, pair, op, MPI_COMM_WORLD);
    expect(took("host") && values[1] == 2 * job.ranks, "it gave %d on %s", values[1], last_route());
    MPI_Op_free(&op);
    PMPI_Type_free(&pair);
}

/* Its inner call has a user's operator too, and comes while the outer one holds the staging area.
 */
static void add_on_comm_self(void *input, void *sum, int *count, MPI_Datatype *type)
{
    int copy[INTS];
    MPI_Op op;
    MPI_Op_create(add_ints, 1, &op);
    MPI_Allreduce(input, copy, *count, *type, op, MPI_COMM_SELF);
    MPI_Reduce_local(copy, sum, *count, *type, op);
    MPI_Op_free(&op);
}

BEHAVIOUR(an_operator_may_reduce)
{
    expect(sum_ints(INTS, MPI_INT, INTS, add_on_comm_self) == MPI_SUCCESS && took("host") &&
               strcmp(last_detail(), "copy") != 0,
           "it took %s (%s)", last_route(), last_detail());
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void keep_left(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    memcpy(right, left, (size_t)*count * sizeof(struct fold_f64_index));
}

/* It has a hole at its end, which the operator writes. */
BEHAVIOUR(a_predefined_pair_keeps_its_padding)
{
    struct fold_f64_index pairs[INTS];
    struct fold_f64_index right[INTS];
    memset(pairs, job.rank + 1, sizeof(pairs));
    memset(right, job.rank + 1, sizeof(right));
    for (int i = 0; i < INTS; i++) {
        pairs[i].value = pairs[i].index = i + job.rank;
        right[i].value = right[i].index = i;
    }
    MPI_Op op;
    MPI_Op_create(keep_left, 0, &op);
    MPI_Allreduce(MPI_IN_PLACE, pairs, INTS, MPI_DOUBLE_INT, op, MPI_COMM_WORLD);
    expect(took("host") && memcmp((char *)pairs, (char *)right, sizeof(pairs)) == 0,
           "the bytes differ, on %s", last_route());
    MPI_Op_free(&op);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void ignore(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)left, (void)right, (void)count, (void)type;
}

/* No rank has room for two such spans, and on one rank the MPI needs none. */
BEHAVIOUR(a_vast_datatype_goes_to_the_mpi)
{
    MPI_Datatype vast;
    MPI_Op op;
    PMPI_Type_create_hvector(2, 1, (MPI_Aint)1 << 50, MPI_INT, &vast);
    PMPI_Type_commit(&vast);
    MPI_Op_create(ignore, 0, &op);
    MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, vast, op, MPI_COMM_SELF);
    expect(took("mpi") && strstr(last_detail(), "no room") != NULL, "it took %s (%s)", last_route(),
           last_detail());
    MPI_Request request;
    int unread = 0;
    MPI_Iallreduce(MPI_IN_PLACE, &unread, 1, vast, op, MPI_COMM_SELF, &request);
    expect(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && handled_errors() == 0 &&
               took("mpi"),
           "with a request it took %s (%s)", last_route(), last_detail());
    MPI_Op_free(&op);
    PMPI_Type_free(&vast);
}

/* As where malloc(0) has given NULL on one rank. */
BEHAVIOUR(an_empty_datatype_needs_no_buffers)
{
    MPI_Datatype empty;
    MPI_Op op;
    MPI_Request request;
    int *send = job.rank > 0 ? &(int){0} : NULL;
    int *receive = job.rank > 0 ? &(int){0} : NULL;
    PMPI_Type_contiguous(0, MPI_INT, &empty);
    PMPI_Type_commit(&empty);
    MPI_Op_create(ignore, 0, &op);
    MPI_Allreduce(send, receive, 3, empty, op, MPI_COMM_WORLD);
    expect(took("host"), "it took %s (%s)", last_route(), last_detail());
    MPI_Iallreduce(send, receive, 3, empty, op, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(took("host"), "with a request it took %s (%s)", last_route(), last_detail());
    MPI_Op_free(&op);
    PMPI_Type_free(&empty);
}

static bool stalls;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void stall_once(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)left, (void)right, (void)count, (void)type;
    if (stalls)
        wait_for_all();
    stalls = false;
}

/* In a chain. The last rank's operator returns only when the others have given up on it. */
BEHAVIOUR(a_rank_that_stalls_in_a_scan_is_named)
{
    static int values[100000];
    MPI_Op op;
    MPI_Op_create(stall_once, 0, &op);
    const bool is_last = stalls = job.rank == job.ranks - 1;
    const int status = MPI_Scan(MPI_IN_PLACE, values, LENGTH(values), MPI_INT, op, MPI_COMM_WORLD);
    expect(status != MPI_SUCCESS && handled_errors() == 1, "the call has not failed");
    if (!is_last)
        wait_for_all();
    MPI_Op_free(&op);
}

BEHAVIOUR(several_nodes_leave_it_to_the_mpi)
{
    expect(sum_ints(INTS, MPI_INT, INTS, add_ints) == MPI_SUCCESS && took("mpi") &&
               strstr(last_detail(), "several nodes") != NULL,
           "it took %s (%s)", last_route(), last_detail());
}

#if MPI_VERSION >= 4
static void combine_large(void *in, void *inout, MPI_Count *count, MPI_Datatype *type)
{
    users_combine(in, inout, &(int){(int)*count}, type);
}
#endif

BEHAVIOUR(an_operator_may_take_large_counts)
{
#if MPI_VERSION >= 4
    struct users_trial trial = users_trial_of(MPI_COMM_WORLD);
    trial.count = 5000;
    MPI_Op_create_c(combine_large, 0, &trial.op);
    run_every_kind(&trial);
    MPI_Op_free(&trial.op);
#else
    skip_job("this MPI has no _c forms");
#endif
}
