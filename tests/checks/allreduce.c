/* Checks of MPI_Allreduce, on whichever route the job takes. */
#include "tests/checks/probe.h"
#include "tests/support/reference_scalar.h"

#include <pthread.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

/* One for each side of the thresholds in src/plan/plan.c: the board, whole, sliced and two launches
 * in place, the look on the way, and several pieces of a GPU buffer. */
static const size_t sizes[] = {32, 6 * KIB, 100 * KIB, 520 * KIB, 2 * MIB + 40 * KIB};

#define LARGEST (sizes[LENGTH(sizes) - 1])

/* NULL after the last. */
static const struct mpi_type *floating_type(size_t index)
{
    for (size_t i = 0; i < mpi_type_count; i++)
        if (fold_type_is_floating(mpi_types[i].fold) && index-- == 0)
            return &mpi_types[i];
    /* An MPI need not fold these right, and the chain cannot fold narrow ones. */
    for (size_t i = 0; strcmp(job.route, "mpi") != 0 && mpi_optional_type(i) != NULL; i++) {
        enum fold_type fold = mpi_optional_type(i)->fold;
        if (fold_type_is_floating(fold) &&
            !(fold_type_is_narrow(fold) && strcmp(job.algorithm, "chain") == 0) && index-- == 0)
            return mpi_optional_type(i);
    }
#ifdef MPIX_C_FLOAT16
    static struct mpi_type half;
    half = *mpi_type_of(MPI_FLOAT);
    half = (struct mpi_type){"MPIX_C_FLOAT16", MPIX_C_FLOAT16, FOLD_F16, half.ops};
    /* An MPI need not fold the type that it names, and the chain cannot. */
    if (index == 0 && strcmp(job.route, "mpi") != 0 && strcmp(job.algorithm, "chain") != 0)
        return &half;
#endif
    return NULL;
}

static long double largest_of(const struct mpi_type *type)
{
    switch (fold_traits(type->fold)->scalar) {
    case FOLD_F16:
        return 65504;
    case FOLD_F32:
        return FLT_MAX;
    case FOLD_F64:
        return DBL_MAX;
    default:
        return LDBL_MAX;
    }
}

static size_t pick(struct probe *probe, size_t choices)
{
    return reference_random(&probe->trial.seed) % choices;
}

static int any_rank(struct probe *probe)
{
    return (int)pick(probe, (size_t)probe->trial.ranks);
}

static size_t any_place(struct probe *probe)
{
    size_t count = probe->trial.count;
    const size_t places[] = {0, count - 1, pick(probe, count)};
    return places[pick(probe, LENGTH(places))];
}

static const struct mpi_type *any_type_for(struct probe *probe, enum fold_op op)
{
    const struct mpi_type *type = NULL;
    while (type == NULL || !mpi_type_allows(type, op))
        type = floating_type(pick(probe, mpi_type_count));
    return type;
}

/* Picks an operator and offsets too. */
static void set_shape(struct probe *probe, const struct mpi_type *type, size_t bytes, bool in_place)
{
    struct trial *trial = &probe->trial;
    trial->type = type;
    trial->count = bytes / fold_traits(type->fold)->size;
    trial->in_place = in_place;
    do
        trial->op = (enum fold_op)pick(probe, FOLD_OP_COUNT);
    while (!mpi_type_allows(type, trial->op));
    if (strcmp(job.route, "mpi") != 0)
        trial_misalign(trial);
}

static void run(struct probe *probe, enum verdict meant)
{
    enum verdict verdict = probe_run(probe);
    expect(verdict == meant, "call %d is meant to have verdict %d, not %d", probe->calls, meant,
           verdict);
}

static enum verdict if_finite(enum verdict verdict)
{
    return job_check() == FOLD_CHECK_FINITE ? verdict : PASSES;
}

static void run_with_nan_then_without(struct probe *probe)
{
    struct plant *plant =
        probe_plant(probe, any_place(probe), any_rank(probe), pick(probe, 2) ? NAN : -NAN);
    plant->imaginary = pick(probe, 2);
    run(probe, BAD_INPUT);
    run(probe, PASSES);
}

BEHAVIOUR(a_nan_of_every_type_is_named)
{
    struct probe probe;
    probe_open(&probe, new_communicator(false), LARGEST);
    for (size_t i = 0; floating_type(i) != NULL; i++) {
        const size_t bytes[] = {fold_traits(floating_type(i)->fold)->size, sizes[1], sizes[3]};
        for (size_t size = 0; size < LENGTH(bytes); size++) {
            set_shape(&probe, floating_type(i), bytes[size], (i + size) % 2);
            run_with_nan_then_without(&probe);
        }
    }
    probe_close(&probe);
}

/* Gives `test` a sum of each size, in place and not. */
static void at_every_size(MPI_Comm comm, void (*test)(struct probe *))
{
    struct probe probe;
    probe_open(&probe, comm, LARGEST);
    for (size_t i = 0; i < 2 * LENGTH(sizes); i++) {
        set_shape(&probe, any_type_for(&probe, FOLD_SUM), sizes[i / 2], i % 2);
        probe.trial.op = FOLD_SUM;
        test(&probe);
    }
    probe_close(&probe);
}

BEHAVIOUR(the_call_after_a_nan_works)
{
    at_every_size(new_communicator(false), run_with_nan_then_without);
}

BEHAVIOUR(one_rank_alone_is_checked)
{
    MPI_Comm alone;
    PMPI_Comm_dup(MPI_COMM_SELF, &alone);
    PMPI_Comm_set_name(alone, "checked");
    at_every_size(alone, run_with_nan_then_without);
}

/* The algorithms look at a large input piece by piece, and each rank at other slices first. */
BEHAVIOUR(no_part_of_a_large_input_is_missed)
{
    enum { PLACES = 8 };
    struct probe probe;
    probe_open(&probe, new_communicator(false), LARGEST);
    set_shape(&probe, mpi_type_of(MPI_DOUBLE), sizes[3], false);
    for (int rank = 0; rank < job.ranks; rank++) {
        for (size_t i = 0; i < PLACES; i++) {
            probe_plant(&probe, i * (probe.trial.count - 1) / (PLACES - 1), rank, NAN);
            run(&probe, BAD_INPUT);
        }
    }
    probe_close(&probe);
}

static void *sum_on(void *comm)
{
    int zeros[4 * KIB] = {0};
    MPI_Allreduce(MPI_IN_PLACE, zeros, LENGTH(zeros), MPI_INT, MPI_SUM, *(MPI_Comm *)comm);
    return NULL;
}

/* A thread of rank 0 waits in another call, and holds the staging area. The look that was planned
 * for the way through that area must still take place. */
BEHAVIOUR(a_call_without_staging_is_checked)
{
    MPI_Comm other = new_communicator(false);
    struct probe probe;
    probe_open(&probe, new_communicator(false), LARGEST);
    set_shape(&probe, mpi_type_of(MPI_FLOAT), sizes[3], false);
    probe.trial.route = NULL;
    sum_on(&other);
    /* The thread may come too late. */
    for (bool busy = false; !busy;) {
        pthread_t thread;
        bool has_thread = job.rank == 0;
        if (has_thread && pthread_create(&thread, NULL, sum_on, &other) != 0)
            give_up("cannot start a thread");
        sleep_microseconds(10000);
        run(&probe, PASSES);
        busy = took("exchange");
        for (int rank = 0; busy && rank < job.ranks; rank++) {
            probe_plant(&probe, probe.trial.count - 1, rank, NAN);
            run(&probe, BAD_INPUT);
        }
        if (has_thread)
            pthread_join(thread, NULL);
        else
            sum_on(&other);
    }
    probe_close(&probe);
    PMPI_Comm_free(&other);
}

static void run_with_several_holders(struct probe *probe)
{
    size_t count = probe->trial.count;
    int last = probe->trial.ranks - 1;
    probe_plant(probe, 0, last, NAN);
    probe_plant(probe, count / 3, last - 1, INFINITY);
    probe_plant(probe, count / 2, last - 1, NAN);
    probe_plant(probe, count - 1, last - 1, NAN);
    run(probe, BAD_INPUT);
}

/* The ranks are reversed, so the message has to give world ranks too. */
BEHAVIOUR(the_first_of_several_holders_speaks)
{
    at_every_size(new_communicator(true), run_with_several_holders);
}

static void run_with_infinity(struct probe *probe)
{
    if (fold_traits(probe->trial.type->fold)->family != FOLD_FAMILY_COMPLEX)
        set_shape(probe, probe->trial.type,
                  probe->trial.count * fold_traits(probe->trial.type->fold)->size,
                  probe->trial.in_place);
    probe_plant(probe, any_place(probe), any_rank(probe), pick(probe, 2) ? INFINITY : -INFINITY);
    run(probe, if_finite(BAD_INPUT));
}

BEHAVIOUR(infinities_are_bad_only_under_finite)
{
    at_every_size(new_communicator(false), run_with_infinity);
}

static void plant_two(struct probe *probe, size_t at, long double first, long double last)
{
    probe_plant(probe, at, 0, first);
    probe_plant(probe, at, probe->trial.ranks - 1, last);
}

static void run_with_bad_folds(struct probe *probe)
{
    struct trial *trial = &probe->trial;
    long double largest = largest_of(trial->type);
    bool product = fold_traits(trial->type->fold)->family != FOLD_FAMILY_COMPLEX && pick(probe, 2);
    trial->op = product ? FOLD_PROD : FOLD_SUM;
    plant_two(probe, pick(probe, trial->count), largest, product ? -2 : largest);
    if (job_check() == FOLD_CHECK_NAN) {
        run(probe, PASSES);
        plant_two(probe, pick(probe, trial->count), INFINITY, product ? 0 : -INFINITY);
    }
    probe->plant[1] = probe->plant[0];
    probe->plant[1].at = trial->count - 1;
    probe->plants += probe->plant[0].at != probe->plant[1].at;
    run(probe, BAD_RESULT);
}

BEHAVIOUR(what_the_fold_makes_is_told_apart)
{
    at_every_size(new_communicator(false), run_with_bad_folds);
}

/* Too large for the quick look, and in place a second fold would show. */
static void run_with_huge_values(struct probe *probe)
{
    size_t at = any_place(probe);
    for (int rank = 0; rank < probe->trial.ranks; rank++)
        probe_plant(probe, at, rank, 0);
    long double largest = largest_of(probe->trial.type);
    plant_two(probe, at, largest, -largest / 2);
    run(probe, PASSES);
}

BEHAVIOUR(huge_finite_values_pass)
{
    at_every_size(new_communicator(false), run_with_huge_values);
}

/* The ranks' buffers lie on the host and the GPU by turns. */
BEHAVIOUR(host_and_gpu_ranks_are_checked_together)
{
    enum test_memory memory = job.memory;
    job.memory = job.rank % 2 == 0 ? memory : TEST_HOST;
    at_every_size(new_communicator(false), run_with_nan_then_without);
    job.memory = memory;
}

static void run_with_unseen_nan(struct probe *probe)
{
    probe_plant(probe, any_place(probe), any_rank(probe), NAN);
    run(probe, PASSES);
}

BEHAVIOUR(checks_are_off_by_default)
{
    at_every_size(new_communicator(false), run_with_unseen_nan);
}

/* The default handler ends the job, but not before the message is out. */
BEHAVIOUR(a_nan_in_an_allreduce_is_fatal_by_default)
{
    float values[5] = {0};
    values[3] = job.rank == 1 ? NAN : 0;
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Allreduce(MPI_IN_PLACE, values, 5, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static int count_warnings(int calls, const char **last)
{
    listen_begin();
    for (int i = 0; i < calls; i++) {
        double value = job.rank == 1 ? NAN : 0;
        int status = MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        expect(status == MPI_SUCCESS && isnan(value), "status %d, sum %g", status, value);
    }
    int count = 0;
    for (const char *at = listen_end(); (at = strstr(at, "allfold: MPI_")) != NULL; at++, count++)
        *last = at;
    return count;
}

/* Comes first in its job. The clock goes back, so that a slow machine earns no further warning. */
BEHAVIOUR(warnings_are_rate_limited)
{
    const char *last = "";
    bool holds = job.rank == 1;
    skip_seconds(1000);
    int warnings = count_warnings(5, &last);
    expect(warnings == (holds ? 5 : 0), "%d warnings of the first 5", warnings);
    skip_seconds(-500);
    warnings = count_warnings(20, &last);
    expect(warnings == 0, "%d more warnings", warnings);
    skip_seconds(511);
    warnings = count_warnings(1, &last);
    expect(warnings == holds, "%d warnings after a pause", warnings);
    if (holds)
        expect(strstr(last, "call 26 on MPI_COMM_WORLD") != NULL &&
                   strstr(last, "; warnings held back since the last: 20\n") != NULL,
               "the warning is %s", last);
}
