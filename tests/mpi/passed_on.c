/* Calls that Allfold leaves to the MPI end exactly as they do without it. */
#include <string.h>

#include "tests/mpi/trial.h"

enum { INTS = 64 };

struct arguments {
    const char *what;
    int count;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm comm;
    enum { APART, ALIASED, RECEIVE_IN_PLACE, NULL_SEND, NULL_RECEIVE } buffers;
};

struct outcome {
    int class, handled;
    int received[INTS];
};

typedef int allreduce_function(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);

static struct outcome outcome_of(allreduce_function *allreduce, const struct arguments *call)
{
    struct outcome outcome = {0};
    int input[INTS];
    for (int i = 0; i < INTS; i++)
        input[i] = 3 * job.rank + i % 7 + 1;
    const void *send = call->buffers == ALIASED ? outcome.received : input;
    void *receive = call->buffers == RECEIVE_IN_PLACE ? MPI_IN_PLACE : outcome.received;
    int status = allreduce(call->buffers == NULL_SEND ? NULL : send,
                           call->buffers == NULL_RECEIVE ? NULL : receive, call->count, call->type,
                           call->op, call->comm);
    PMPI_Error_class(status, &outcome.class);
    outcome.handled = handled_errors();
    return outcome;
}

/* A call that Allfold takes comes first, so that the route cannot be left over. */
static void check_passed_on(const struct arguments *call, bool valid)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, sizeof(float));
    trial_run(&trial);
    trial_close(&trial);

    struct outcome theirs = outcome_of(PMPI_Allreduce, call);
    struct outcome ours = outcome_of(MPI_Allreduce, call);
    /* MPICH 5.0 returns success once a handler of ours has run. */
    expect((theirs.class == MPI_SUCCESS && theirs.handled == 0) == valid,
           "%s: the MPI itself gives class %d", call->what, theirs.class);
    expect(took("mpi") && last_detail()[0] != '\0', "%s: the route is %s (%s)", call->what,
           last_route(), last_detail());
    expect(ours.class == theirs.class && ours.handled == theirs.handled,
           "%s: class %d and %d handler calls, not %d and %d", call->what, ours.class, ours.handled,
           theirs.class, theirs.handled);
    expect(memcmp(ours.received, theirs.received, sizeof ours.received) == 0,
           "%s: the result differs from the MPI's", call->what);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void add_ints(void *input, void *sum, int *count, MPI_Datatype *type)
{
    int size;
    PMPI_Type_size(*type, &size);
    for (int i = 0; i < *count * size / (int)sizeof(int); i++)
        ((int *)sum)[i] += ((const int *)input)[i];
}

BEHAVIOUR(other_calls_go_to_mpi)
{
    MPI_Op add;
    PMPI_Op_create(add_ints, 1, &add);
    MPI_Datatype triple;
    PMPI_Type_contiguous(3, MPI_INT, &triple);
    PMPI_Type_commit(&triple);
    MPI_Comm half;
    MPI_Comm between;
    PMPI_Comm_split(MPI_COMM_WORLD, job.rank % 2, 0, &half);
    PMPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - job.rank % 2, 0, &between);

    const struct arguments calls[] = {
        {"a user's operator between groups", INTS / 3, triple, add, between, APART},
        {"an intercommunicator", INTS, MPI_INT, MPI_SUM, between, APART},
        {"an intercommunicator again", 1, MPI_INT, MPI_MAX, between, APART}};
    for (size_t i = 0; i < LENGTH(calls); i++)
        check_passed_on(&calls[i], true);

    PMPI_Comm_free(&between);
    PMPI_Comm_free(&half);
    PMPI_Type_free(&triple);
    PMPI_Op_free(&add);
}

BEHAVIOUR(invalid_arguments_get_the_mpis_error)
{
    const struct arguments calls[] = {
#if !defined(MPICH) || MPICH_NUMVERSION < 50000000 /* MPICH 5.0 crashes, without Allfold too */
        {"a null type", 2, MPI_DATATYPE_NULL, MPI_SUM, MPI_COMM_WORLD, APART},
#endif
        {"a null operator", 2, MPI_INT, MPI_OP_NULL, MPI_COMM_WORLD, APART},
        {"a null communicator", 2, MPI_INT, MPI_SUM, MPI_COMM_NULL, APART},
        {"BAND of floats", 2, MPI_FLOAT, MPI_BAND, MPI_COMM_WORLD, APART},
        {"MINLOC of ints", 2, MPI_INT, MPI_MINLOC, MPI_COMM_WORLD, APART},
        {"SUM of pairs", 2, MPI_DOUBLE_INT, MPI_SUM, MPI_COMM_WORLD, APART},
        {"SUM of Fortran's pairs", 2, MPI_2REAL, MPI_SUM, MPI_COMM_WORLD, APART},
        {"MAXLOC of chars", 2, MPI_CHAR, MPI_MAXLOC, MPI_COMM_WORLD, APART},
        {"MAX of wide chars", 2, MPI_WCHAR, MPI_MAX, MPI_COMM_WORLD, APART},
        {"SUM of bools", 2, MPI_C_BOOL, MPI_SUM, MPI_COMM_WORLD, APART},
        {"MAX of complex numbers", 2, MPI_C_FLOAT_COMPLEX, MPI_MAX, MPI_COMM_WORLD, APART},
        {"one buffer twice", 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, ALIASED},
        {"receiving into MPI_IN_PLACE", 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, RECEIVE_IN_PLACE},
#ifdef MPICH /* Open MPI does not look, and crashes */
        {"a null send buffer", 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, NULL_SEND},
        {"a null receive buffer", 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, NULL_RECEIVE},
#else /* MPICH does not look, and aborts */
        {"a negative count", -1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, APART},
#endif
    };
    for (size_t i = 0; i < LENGTH(calls); i++)
        check_passed_on(&calls[i], false);
}

/* For ALLFOLD_DISABLE. Sums of integers do not depend on the MPI's order. */
BEHAVIOUR(integer_sums)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, MIB);
    trial.type = mpi_type_of(MPI_UNSIGNED);
    for (trial.count = 1; trial.count <= MIB / sizeof(unsigned); trial.count *= 8)
        trial_run(&trial);
    trial_close(&trial);
}
