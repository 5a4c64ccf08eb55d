/* GPU buffers in calls that go to the MPI end as host buffers do without Allfold. */
#include <stdlib.h>
#include <string.h>

#include "tests/mpi/trial.h"

enum function { ALLREDUCE, IALLREDUCE, REDUCE_LOCAL };
enum buffers { APART, IN_PLACE, ALIASED, RECEIVE_IN_PLACE };

struct arguments {
    const char *what;
    int count;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm comm;
    enum buffers buffers;
    size_t ints; /* in each buffer, whose address is that of the one in the middle */
};

struct outcome {
    int class, handled;
    int *ints; /* both buffers */
};

static int *allocate(size_t ints)
{
    return test_memory_allocate(TEST_HOST, ints * sizeof(int));
}

static int call(enum function function, bool ours, const struct arguments *a, const void *send,
                void *receive)
{
    if (function == ALLREDUCE)
        return (ours ? MPI_Allreduce : PMPI_Allreduce)(send, receive, a->count, a->type, a->op,
                                                       a->comm);
    if (function == REDUCE_LOCAL)
        return (ours ? MPI_Reduce_local : PMPI_Reduce_local)(send, receive, a->count, a->type,
                                                             a->op);
    MPI_Request request = MPI_REQUEST_NULL;
    int error = (ours ? MPI_Iallreduce : PMPI_Iallreduce)(send, receive, a->count, a->type, a->op,
                                                          a->comm, &request);
    return error != MPI_SUCCESS ? error : MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static struct outcome outcome_of(enum function function, bool ours, const struct arguments *a)
{
    enum test_memory kind = ours ? job.memory : TEST_HOST;
    size_t bytes = 2 * a->ints * sizeof(int);
    struct outcome outcome = {.ints = allocate(2 * a->ints)};
    for (size_t i = 0; i < 2 * a->ints; i++)
        outcome.ints[i] = (int)(i % 9973) * (job.rank + 2) + 1;
    int *memory = test_memory_allocate(kind, bytes);
    test_memory_write(kind, memory, outcome.ints, bytes);

    int *input = memory + a->ints / 2;
    int *output = input + a->ints;
    const void *sends[] = {input, MPI_IN_PLACE, output, input};
    int error = call(function, ours, a, sends[a->buffers],
                     a->buffers == RECEIVE_IN_PLACE ? MPI_IN_PLACE : output);
    PMPI_Error_class(error, &outcome.class);
    outcome.handled = handled_errors();
    test_memory_read(kind, outcome.ints, memory, bytes);
    test_memory_free(kind, memory, bytes);
    return outcome;
}

static void compare(enum function function, const struct arguments *a, bool valid)
{
    start_gpu();
    struct outcome theirs = outcome_of(function, false, a);
    struct outcome ours = outcome_of(function, true, a);
    expect((theirs.class == MPI_SUCCESS) == valid, "%s in function %d: the MPI gives class %d",
           a->what, function, theirs.class);
    /* The job's route is that of a user's operator, but for very large elements with a request. */
    const bool is_served =
        (function == ALLREDUCE || a->ints < KIB) && strcmp(job.route, "gpu-via-host") == 0;
    expect(is_served ? took(job.route)
                     : took("mpi") && (!valid || strstr(last_detail(), "staged") != NULL),
           "%s in function %d: the route is %s (%s)", a->what, function, last_route(),
           last_detail());
    expect(ours.class == theirs.class && ours.handled == theirs.handled,
           "%s in function %d: class %d and %d handler calls, not %d and %d", a->what, function,
           ours.class, ours.handled, theirs.class, theirs.handled);
    size_t same = 0;
    while (same < 2 * a->ints && ours.ints[same] == theirs.ints[same])
        same++;
    expect(same == 2 * a->ints, "%s in function %d, buffers %d: int %zu differs from the MPI's",
           a->what, function, a->buffers, same);
    free(ours.ints);
    free(theirs.ints);
}

/* For any layout of ints. The order of the operands shows. */
/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void combine(void *left, void *right, int *count, MPI_Datatype *type)
{
    int bytes;
    PMPI_Type_size(*type, &bytes);
    bytes *= *count;
    size_t ints = (size_t)bytes / sizeof(int);
    int *packed = allocate(2 * ints);
    int position = 0;
    PMPI_Pack(left, *count, *type, packed, 2 * bytes, &position, MPI_COMM_SELF);
    PMPI_Pack(right, *count, *type, packed, 2 * bytes, &position, MPI_COMM_SELF);
    for (size_t i = 0; i < ints; i++) /* the low half is a sum, the high half the left one's */
        packed[i] = (packed[i] & ~0xff) | ((packed[i] + packed[ints + i]) & 0xff);
    position = 0;
    PMPI_Unpack(packed, bytes, &position, right, *count, *type, MPI_COMM_SELF);
    free(packed);
}

static MPI_Datatype vector(int count, int blocklength, int stride)
{
    MPI_Datatype type;
    PMPI_Type_vector(count, blocklength, stride, MPI_INT, &type);
    PMPI_Type_commit(&type);
    return type;
}

/* Frees `inner`. */
static MPI_Datatype resized(MPI_Datatype inner, int ints)
{
    MPI_Datatype type;
    PMPI_Type_create_resized(inner, 0, ints * (MPI_Aint)sizeof(int), &type);
    PMPI_Type_commit(&type);
    PMPI_Type_free(&inner);
    return type;
}

static MPI_Datatype uneven(int first)
{
    MPI_Datatype type;
    PMPI_Type_indexed(4, (int[]){1, 3, 1, 1}, (int[]){first, first + 2, first + 9, first + 11},
                      MPI_INT, &type);
    PMPI_Type_commit(&type);
    return type;
}

static void compare_layout(const char *what, int count, MPI_Datatype type, size_t ints,
                           MPI_Comm comm)
{
    struct arguments a = {what, count, type, MPI_OP_NULL, comm, APART, ints};
    PMPI_Op_create(combine, 0, &a.op);
    for (enum function function = ALLREDUCE; function <= IALLREDUCE; function++)
        for (a.buffers = APART; a.buffers <= IN_PLACE; a.buffers++)
            compare(function, &a, true);
    PMPI_Op_free(&a.op);
    if (type != MPI_INT)
        PMPI_Type_free(&type);
}

BEHAVIOUR(any_datatype_is_staged)
{
    compare_layout("ints", 33, MPI_INT, 256, MPI_COMM_WORLD);
    compare_layout("one vector", 1, vector(9, 2, 5), 256, MPI_COMM_WORLD);
    compare_layout("a few vectors", 3, vector(9, 2, 3), 256, MPI_COMM_WORLD);
    compare_layout("many vectors", 20, vector(2, 1, 3), 256, MPI_COMM_WORLD);
    compare_layout("uneven blocks", 5, uneven(7), 256, MPI_COMM_WORLD);
    compare_layout("blocks before the address", 5, uneven(-30), 256, MPI_COMM_WORLD);
    /* Only alone, where the MPI needs no buffers of its own for such a layout. */
    compare_layout("columns", 3, resized(vector(6, 1, 5), 1), 256, MPI_COMM_SELF);
    compare_layout("a negative extent", 7, resized(uneven(0), -14), 256, MPI_COMM_SELF);
}

/* Each is more than one copy can hold. */
BEHAVIOUR(large_datatypes_are_staged)
{
    compare_layout("many rows", 1, vector(1100, 251, 260), 600000, MPI_COMM_SELF);
    compare_layout("wide rows", 1, vector(2, 270001, 270007), 1100000, MPI_COMM_SELF);
}

static void *seen[2];

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void note_operands(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    seen[0] = left;
    seen[1] = right;
}

BEHAVIOUR(a_users_local_operator_gets_the_programs_pointers)
{
    start_gpu();
    int *memory = test_memory_allocate(job.memory, 2 * sizeof(int));
    MPI_Op op;
    PMPI_Op_create(note_operands, 0, &op);
    MPI_Reduce_local(memory, memory + 1, 1, MPI_INT, op);
    expect(took("mpi") && seen[0] == memory && seen[1] == memory + 1, "it got other pointers");
    PMPI_Op_free(&op);
    test_memory_free(job.memory, memory, 2 * sizeof(int));
}

BEHAVIOUR(an_intercommunicator_is_staged)
{
    MPI_Comm half;
    struct arguments a = {"an intercommunicator", 9, MPI_INT, MPI_SUM, MPI_COMM_NULL, APART, 64};
    PMPI_Comm_split(MPI_COMM_WORLD, job.rank % 2, 0, &half);
    PMPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - job.rank % 2, 0, &a.comm);
    compare(ALLREDUCE, &a, true);
    compare(IALLREDUCE, &a, true);
    PMPI_Comm_free(&a.comm);
    PMPI_Comm_free(&half);
}

BEHAVIOUR(errors_stay_the_mpis_own)
{
    const struct arguments calls[] = {
        {"a null type", 2, MPI_DATATYPE_NULL, MPI_SUM, MPI_COMM_WORLD, APART, 64},
        {"a null operator", 2, MPI_INT, MPI_OP_NULL, MPI_COMM_WORLD, APART, 64},
        {"BAND of floats", 2, MPI_FLOAT, MPI_BAND, MPI_COMM_WORLD, APART, 64},
        {"a null communicator", 2, MPI_INT, MPI_SUM, MPI_COMM_NULL, APART, 64},
        {"one buffer twice", 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, ALIASED, 64},
        {"receiving into MPI_IN_PLACE", 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, RECEIVE_IN_PLACE, 64}};
    /* MPICH 5.0 returns success once a handler of ours has run, and crashes on a null type. */
    struct outcome probe = outcome_of(ALLREDUCE, false, &calls[1]);
    free(probe.ints);
    if (probe.class == MPI_SUCCESS) {
        expect(probe.handled == 1, "the MPI takes a null operator");
        for (enum function function = ALLREDUCE; function <= IALLREDUCE; function++) {
            compare(function, &calls[1], true);
            compare(function, &calls[2], true);
        }
        return;
    }
    for (size_t i = 0; i < LENGTH(calls); i++) {
        compare(ALLREDUCE, &calls[i], false);
        compare(IALLREDUCE, &calls[i], false);
    }
    compare(REDUCE_LOCAL, &calls[1], false);
    compare(REDUCE_LOCAL, &calls[2], false);
}

/* The program may use the holes while the call is under way, and free the type. */
BEHAVIOUR(holes_are_never_written)
{
    enum { INTS = 16 };
    int ints[INTS] = {0};
    start_gpu();
    int *memory = test_memory_allocate(job.memory, sizeof(ints));
    test_memory_write(job.memory, memory, ints, sizeof(ints));
    MPI_Datatype even = vector(INTS / 2, 1, 2);
    MPI_Op op;
    MPI_Request request;
    PMPI_Op_create(combine, 0, &op);
    MPI_Iallreduce(MPI_IN_PLACE, memory, 1, even, op, MPI_COMM_WORLD, &request);
    MPI_Type_free(&even);
    test_memory_write(job.memory, memory + 5, &(int){77}, sizeof(int));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(took(job.route), "the route is %s (%s)", last_route(), last_detail());
    test_memory_read(job.memory, ints, memory, sizeof(ints));
    expect(ints[5] == 77, "a hole holds %d", ints[5]);
    PMPI_Op_free(&op);
    test_memory_free(job.memory, memory, sizeof(ints));
}
