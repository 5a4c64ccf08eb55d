/* Checks of the allreduces that no route checks: those that go to the MPI, or have a user's
 * operator. */
#include "tests/checks/report.h"
#include "tests/mpi/buffer.h"

#include <math.h>
#include <string.h>

enum { COUNT = 40, PLACE = 17 };

struct call {
    const char *what;
    int count;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm comm;
};

static const char *route_of(const struct call *call)
{
    if (call->op == MPI_SUM)
        return "mpi";
    return job.memory == TEST_HOST ? "host" : "gpu-via-host";
}

/* Every rank gives ones, but for `value` at PLACE. Returns the result there. */
static double run(const struct call *call, double value, const char *message, enum verdict verdict)
{
    double data[2][COUNT];
    for (int i = 0; i < COUNT; i++) {
        data[0][i] = i == PLACE ? value : 1;
        data[1][i] = NAN;
    }
    struct buffer buffer = buffer_allocate(job.memory, sizeof data);
    double *send = buffer_data(&buffer);
    test_memory_write(job.memory, send, data, sizeof data);
    report_begin();
    int status = MPI_Allreduce(send, send + COUNT, call->count, call->type, call->op, call->comm);
    report_end(message, call->what);
    expect_status(status, verdict, call->what);
    test_memory_read(job.memory, data, send, sizeof data);
    buffer_free(&buffer);
    if (status == MPI_SUCCESS)
        expect(took(route_of(call)), "%s: the route is %s", call->what, last_route());
    return data[1][PLACE];
}

static struct words held(const struct call *call, int number, const char *more)
{
    return words_of("MPI_Allreduce call %d on checked: NaN in the send buffer of %s: first at "
                    "element 17 of 40 (MPI_DOUBLE), 1 in all%s",
                    number, holder_words(call->comm, job.memory).text, more);
}

/* Each rank in turn holds a NaN, and then none does. Returns the calls made. */
static int run_with_each_holder(const struct call *call, int sum)
{
    for (int holder = 0; holder < job.ranks; holder++) {
        bool holds = job.rank == holder;
        run(call, holds ? NAN : 1, holds ? held(call, holder + 1, "").text : "", BAD_INPUT);
    }
    double result = run(call, 1, "", PASSES);
    expect(result == sum, "%s: the sum is %g, not %d", call->what, result, sum);
    return job.ranks + 1;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void add_doubles(void *input, void *sum, int *count, MPI_Datatype *type)
{
    int size;
    PMPI_Type_size(*type, &size);
    for (int i = 0; i < *count * size / (int)sizeof(double); i++)
        ((double *)sum)[i] += ((const double *)input)[i];
}

BEHAVIOUR(the_inputs_of_a_users_operator_are_checked)
{
    struct call call = {"a user's operator", COUNT, MPI_DOUBLE, MPI_OP_NULL,
                        new_communicator(true)};
    PMPI_Op_create(add_doubles, 1, &call.op);
    run_with_each_holder(&call, job.ranks);
    if (job_check() == FOLD_CHECK_NAN)
        expect(isnan(run(&call, job.rank == 0 ? INFINITY : -INFINITY, "", PASSES)),
               "the operator should make a NaN");
    PMPI_Op_free(&call.op);
    PMPI_Comm_free(&call.comm);
}

/* Rank 1 spells the type signature in other ways. */
BEHAVIOUR(a_users_operator_may_get_different_datatypes)
{
    struct call call = {"different datatypes", COUNT, MPI_DOUBLE, MPI_OP_NULL,
                        new_communicator(false)};
    PMPI_Op_create(add_doubles, 1, &call.op);
    MPI_Datatype spellings[2];
    PMPI_Type_dup(MPI_DOUBLE, &spellings[0]);
    PMPI_Type_contiguous(1, MPI_DOUBLE, &spellings[1]);
    PMPI_Type_commit(&spellings[1]);
    for (int i = 0; i < 2; i++) {
        call.type = job.rank == 1 ? spellings[i] : MPI_DOUBLE;
        double sum = run(&call, 1, "", PASSES);
        expect(sum == job.ranks, "the sum is %g", sum);
        bool holds = job.rank == 0;
        run(&call, holds ? NAN : 1, holds ? held(&call, 2 * i + 2, "").text : "", BAD_INPUT);
        PMPI_Type_free(&spellings[i]);
    }
    PMPI_Op_free(&call.op);
    PMPI_Comm_free(&call.comm);
}

/* The NaN is still on its way into the buffer. The call fails before the MPI can touch that. */
BEHAVIOUR(a_check_waits_for_the_default_stream)
{
    struct call call = {"a late NaN", COUNT, MPI_DOUBLE, MPI_OP_NULL, new_communicator(false)};
    PMPI_Op_create(add_doubles, 1, &call.op);
    double data[3][COUNT] = {{0}};
    data[2][PLACE] = job.rank == 1 ? NAN : 0;
    struct buffer buffer = buffer_allocate(job.memory, sizeof data);
    double(*rows)[COUNT] = buffer_data(&buffer);
    test_memory_write(job.memory, rows, data, sizeof data);
    test_gpu_copy_late(rows[0], rows[2], sizeof data[0]);
    report_begin();
    int status = MPI_Allreduce(rows[0], rows[1], COUNT, call.type, call.op, call.comm);
    report_end(job.rank == 1 ? held(&call, 1, "").text : "", call.what);
    expect_status(status, BAD_INPUT, call.what);
    buffer_free(&buffer);
    PMPI_Op_free(&call.op);
    PMPI_Comm_free(&call.comm);
}

/* Three ranks: 0 and 2 in one group, and 1 in the other. */
BEHAVIOUR(both_groups_of_an_intercommunicator_fail)
{
    struct call call = {"an intercommunicator", COUNT, MPI_DOUBLE, MPI_SUM,
                        new_intercommunicator()};
    int calls = run_with_each_holder(&call, job.rank == 1 ? 2 : 1);

    struct words message =
        held(&call, ++calls, "; more ranks hold bad values, the last being rank 0 = world rank 1");
    run(&call, job.rank < 2 ? NAN : 1, job.rank == 0 ? message.text : "", BAD_INPUT);

    /* Only rank 1 would receive it. */
    bool finite = job_check() == FOLD_CHECK_FINITE;
    const double values[2][3] = {{INFINITY, 1, -INFINITY}, {1e308, 1, 1e308}};
    message = words_of("MPI_Allreduce call %d on checked: %s made by the fold (MPI_SUM), from send "
                       "buffers that hold none: first at element 17 of 40 (MPI_DOUBLE), 1 in all",
                       ++calls, finite ? "infinity" : "NaN");
    run(&call, values[finite][job.rank], job.rank == 1 ? message.text : "", BAD_RESULT);
    PMPI_Comm_free(&call.comm);
}

BEHAVIOUR(the_bits_of_a_nan_pass_in_other_types)
{
    const MPI_Datatype types[] = {MPI_INT, MPI_UINT64_T, MPI_UINT16_T, MPI_BYTE, MPI_LONG_INT};
    for (size_t i = 0; i < LENGTH(types); i++) {
        unsigned char data[COUNT * 16];
        memset(data, 0xff, sizeof data);
        MPI_Op op = types[i] == MPI_LONG_INT ? MPI_MINLOC : MPI_BOR;
        report_begin();
        int status = MPI_Allreduce(MPI_IN_PLACE, data, COUNT, types[i], op, MPI_COMM_WORLD);
        expect_status(status, PASSES, "MPI_Allreduce");
        expect_status(MPI_Bcast(data, COUNT, types[i], 0, MPI_COMM_WORLD), PASSES, "MPI_Bcast");
        report_end("", "integers");
    }
}

static int class_of(int status)
{
    int class;
    PMPI_Error_class(status, &class);
    return class;
}

/* Makes the call through the MPI and through Allfold. */
#define EXPECT_MPIS_ERROR(name, ...)                                                   \
    do {                                                                               \
        int theirs = class_of(PMPI_##name(__VA_ARGS__));                               \
        int handled = handled_errors();                                                \
        int ours = class_of(MPI_##name(__VA_ARGS__));                                  \
        expect(theirs != MPI_SUCCESS && ours == theirs && handled_errors() == handled, \
               "%s(%s): class %d, not %d", #name, #__VA_ARGS__, ours, theirs);         \
    } while (0)

/* NOLINTNEXTLINE(readability-function-cognitive-complexity): a list */
BEHAVIOUR(invalid_arguments_still_get_the_mpis_error)
{
    double nans[4] = {NAN, NAN, NAN, NAN};
    double out[4 * 8];
    const int negative[8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const int zeros[8] = {0};
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request request;
    report_begin();
    EXPECT_MPIS_ERROR(Allreduce, nans, nans, 4, MPI_DOUBLE, MPI_SUM, world);
    EXPECT_MPIS_ERROR(Allreduce, nans, MPI_IN_PLACE, 4, MPI_DOUBLE, MPI_SUM, world);
    /* The MPI rejects these without the other ranks. */
    if (job.rank == 0) {
#ifndef MPICH /* which does not look at the count */
        EXPECT_MPIS_ERROR(Allreduce, nans, out, -1, MPI_DOUBLE, MPI_SUM, world);
#endif
        EXPECT_MPIS_ERROR(Allreduce, nans, out, 4, MPI_DOUBLE, MPI_BAND, world);
        EXPECT_MPIS_ERROR(Allreduce, nans, out, 4, MPI_DOUBLE, MPI_OP_NULL, world);
        EXPECT_MPIS_ERROR(Allreduce, nans, out, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_NULL);
        EXPECT_MPIS_ERROR(Bcast, nans, -1, MPI_DOUBLE, 0, world);
        EXPECT_MPIS_ERROR(Bcast, nans, 4, MPI_DOUBLE, job.ranks, world);
        EXPECT_MPIS_ERROR(Bcast, nans, 4, MPI_DOUBLE, 0, MPI_COMM_NULL);
        EXPECT_MPIS_ERROR(Reduce, nans, out, 4, MPI_DATATYPE_NULL, MPI_SUM, 0, world);
        EXPECT_MPIS_ERROR(Ibcast, nans, -4, MPI_DOUBLE, 0, world, &request);
        EXPECT_MPIS_ERROR(Scatterv, nans, negative, zeros, MPI_DOUBLE, out, 0, MPI_DOUBLE, 0,
                          world);
    }
    report_end("", "invalid calls");
    if (job.rank != 0)
        return;
    /* These have a NaN to report as well. */
    report_begin();
    EXPECT_MPIS_ERROR(Reduce, nans, out, 4, MPI_DOUBLE, MPI_BAND, 0, world);
    EXPECT_MPIS_ERROR(Gather, nans, 4, MPI_DOUBLE, out, 4, MPI_DOUBLE, job.ranks, world);
    listen_end();
}
