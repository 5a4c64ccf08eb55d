/* Derived datatypes. Every hole holds a NaN. */
#include "tests/checks/report.h"
#include "tests/mpi/buffer.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

enum { DOUBLES = 64, COUNT = 3, MOST_VALUES = 4, HOLDER = 1 };

/* A datatype, and where its values lie, in doubles. */
struct shape {
    const char *name;
    MPI_Datatype type;
    int extent, values;
    int places[MOST_VALUES];
};

static MPI_Datatype committed(MPI_Datatype type)
{
    PMPI_Type_commit(&type);
    return type;
}

static int make_shapes(struct shape *shapes)
{
    MPI_Datatype run, vector, backwards, nested, resized, shifted;
    PMPI_Type_contiguous(3, MPI_DOUBLE, &run);
    PMPI_Type_vector(2, 2, 3, MPI_DOUBLE, &vector);
    PMPI_Type_indexed(2, (int[]){1, 1}, (int[]){1, 0}, MPI_DOUBLE, &backwards);
    PMPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 32},
                            (MPI_Datatype[]){run, MPI_DOUBLE}, &nested);
    PMPI_Type_create_resized(MPI_DOUBLE, 0, 32, &resized);
    PMPI_Type_create_hindexed(1, (int[]){2}, (MPI_Aint[]){24}, MPI_DOUBLE, &shifted);
    const struct shape made[] = {{"contiguous", committed(run), 3, 3, {0, 1, 2}},
                                 {"a vector", committed(vector), 5, 4, {0, 1, 3, 4}},
                                 {"backwards", committed(backwards), 2, 2, {1, 0}},
                                 {"a nested struct", committed(nested), 5, 4, {0, 1, 2, 4}},
                                 {"resized", committed(resized), 4, 1, {0}},
                                 {"shifted", committed(shifted), 2, 2, {3, 4}}};
    memcpy(shapes, made, sizeof made);
    return LENGTH(made);
}

/* Ones, but for a NaN as the value with index `bad`. */
static void fill(const struct shape *shape, int bad, void *buffer)
{
    double data[DOUBLES];
    for (int i = 0; i < DOUBLES; i++)
        data[i] = NAN;
    for (int i = 0; i < COUNT * shape->values; i++)
        data[i / shape->values * shape->extent + shape->places[i % shape->values]] =
            i == bad ? NAN : 1;
    test_memory_write(job.memory, buffer, data, sizeof data);
}

static struct words held(const char *name, int number, MPI_Comm comm, int bad, int values)
{
    if (bad < 0)
        return words_of("%s", "");
    return words_of("MPI_%s call %d on checked: NaN in the send buffer of %s: first at element %d "
                    "of %d (MPI_DOUBLE in a derived datatype), 1 in all",
                    name, number, holder_words(comm, job.memory).text, bad, values);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void fold_nothing(void *input, void *sum, int *count, MPI_Datatype *type)
{
    (void)input, (void)sum, (void)count, (void)type;
}

static void check_shape(const struct shape *shape, MPI_Op op, double *send, double *receive)
{
    MPI_Comm comm = new_communicator(false);
    MPI_Request request = MPI_REQUEST_NULL;
    const int values = COUNT * shape->values;
    for (int call = 1; call <= 2; call++) {
        const int bad = call == 2 && job.rank == HOLDER ? values - 2 : -1;
        const enum verdict verdict = call == 2 ? BAD_INPUT : PASSES;
        fill(shape, bad, send);
        report_begin();
        int status = MPI_Allreduce(send, receive, COUNT, shape->type, op, comm);
        report_end(held("Allreduce", call, comm, bad, values).text, shape->name);
        expect_status(status, verdict, shape->name);

        report_begin();
        MPI_Iallreduce(send, receive, COUNT, shape->type, op, comm, &request);
        status = MPI_Wait(&request, MPI_STATUS_IGNORE);
        report_end(held("Iallreduce", call, comm, bad, values).text, shape->name);
        expect_status(status, took("mpi") ? PASSES : verdict, shape->name);

        report_begin();
        status = MPI_Scan(send, receive, COUNT, shape->type, op, comm);
        report_end(held("Scan", call, comm, bad, values).text, shape->name);
        expect_status(status, PASSES, shape->name);

        report_begin();
        status = MPI_Bcast(send, COUNT, shape->type, HOLDER, comm);
        report_end(held("Bcast", call, comm, bad, values).text, shape->name);
        expect_status(status, PASSES, shape->name);
    }
    MPI_Comm_free(&comm);
}

BEHAVIOUR(derived_types_of_one_floating_type_are_checked)
{
    struct shape shapes[8];
    MPI_Op op = MPI_OP_NULL;
    struct buffer buffer = buffer_allocate(job.memory, sizeof(double[2][DOUBLES]));
    double *send = buffer_data(&buffer);
    PMPI_Op_create(fold_nothing, 1, &op);
    for (int i = make_shapes(shapes) - 1; i >= 0; i--) {
        check_shape(&shapes[i], op, send, send + DOUBLES);
        MPI_Type_free(&shapes[i].type);
    }
    MPI_Op_free(&op);
    buffer_free(&buffer);
}

BEHAVIOUR(absolute_addresses_are_checked)
{
    double values[3] = {1, NAN, job.rank == HOLDER ? NAN : 1};
    MPI_Comm comm = new_communicator(false);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    PMPI_Type_create_hindexed(2, (int[]){1, 1},
                              (MPI_Aint[]){(MPI_Aint)&values[0], (MPI_Aint)&values[2]}, MPI_DOUBLE,
                              &type);
    report_begin();
    MPI_Bcast(MPI_BOTTOM, 1, committed(type), HOLDER, comm);
    report_end(held("Bcast", 1, comm, job.rank == HOLDER ? 1 : -1, 2).text, "MPI_BOTTOM");
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
}

/* For two ranks: the first gets an integer with a NaN's bits, and the second two floats. */
BEHAVIOUR(each_block_has_its_own_datatype)
{
    const float sent[4] = {NAN, NAN, 1, job.rank == HOLDER ? NAN : 1};
    const MPI_Datatype types[] = {MPI_INT, MPI_FLOAT};
    const MPI_Datatype own = types[job.rank];
    MPI_Comm comm = new_communicator(false);
    report_begin();
    MPI_Alltoallw(sent, (int[]){1, 2}, (int[]){0, 8}, types, (float[4]){0},
                  (int[]){job.rank + 1, job.rank + 1}, (int[]){0, 8}, (MPI_Datatype[]){own, own},
                  comm);
    const struct words message = words_of(
        "MPI_Alltoallw call 1 on checked: NaN in the send buffer of %s: first at element 1 "
        "of 2 in block 1 (MPI_FLOAT), 1 in all",
        holder_words(comm, TEST_HOST).text);
    report_end(job.rank == HOLDER ? message.text : "", "MPI_Alltoallw");
    MPI_Comm_free(&comm);
}

/* For two ranks, each of which has one neighbour. */
BEHAVIOUR(a_block_for_no_neighbour_is_not_checked)
{
    const double sent[2] = {job.rank == 0 ? NAN : 1, job.rank == 1 ? NAN : 1};
    MPI_Comm line = MPI_COMM_NULL;
    PMPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
    report_begin();
    MPI_Neighbor_alltoall(sent, 1, MPI_DOUBLE, (double[2]){0}, 1, MPI_DOUBLE, line);
    report_end("", "MPI_Neighbor_alltoall");
    MPI_Comm_free(&line);

#ifndef OPEN_MPI /* which takes it for a rank */
    const int sides[2] = {job.rank == 0 ? MPI_PROC_NULL : 0, job.rank == 1 ? MPI_PROC_NULL : 1};
    const int weights[2] = {1, 1};
    PMPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, sides, weights, 2, sides, weights,
                                    MPI_INFO_NULL, 0, &line);
    report_begin();
    MPI_Neighbor_alltoall(sent, 1, MPI_DOUBLE, (double[2]){0}, 1, MPI_DOUBLE, line);
    report_end("", "MPI_Neighbor_alltoall in a graph");
    MPI_Comm_free(&line);
#endif
}

BEHAVIOUR(each_start_is_checked)
{
    int (*init)(void *, int, MPI_Datatype, int, MPI_Comm, MPI_Info, MPI_Request *) =
        dlsym(RTLD_DEFAULT, "MPI_Bcast_init");
    struct shape shapes[8];
    double data[DOUBLES];
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm comm = new_communicator(false);
    if (init == NULL)
        init = dlsym(RTLD_DEFAULT, "MPIX_Bcast_init");
    int number = make_shapes(shapes);
    init(data, COUNT, shapes[1].type, HOLDER, comm, MPI_INFO_NULL, &request);
#ifndef OPEN_MPI /* whose own second start would crash */
    for (; number > 0; number--)
        MPI_Type_free(&shapes[number - 1].type);
#endif
    for (int start = 0; start < 3; start++) {
        const int bad = start == 1 && job.rank == HOLDER ? 6 : -1;
        fill(&shapes[1], bad, data);
        report_begin();
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        report_end(held("Bcast_init", 1, comm, bad, 12).text, "a start");
    }
    MPI_Request_free(&request);
    for (; number > 0; number--)
        MPI_Type_free(&shapes[number - 1].type);
    MPI_Comm_free(&comm);
}

/* cases.sh has the line at exit, for two ranks. */
BEHAVIOUR(calls_of_each_coverage_are_made)
{
    double data[8] = {0};
    MPI_Datatype mixed, integers;
    PMPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8},
                            (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &mixed);
    PMPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8},
                            (MPI_Datatype[]){MPI_CHAR, MPI_INT}, &integers);
    MPI_Allreduce(MPI_IN_PLACE, data, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, data, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(data, 1, MPI_FLOAT, 0, MPI_COMM_WORLD);
    MPI_Bcast(data, 1, committed(integers), 0, MPI_COMM_WORLD);
    MPI_Bcast(data, 1, committed(mixed), 0, MPI_COMM_WORLD);
    MPI_Bcast(data, 8, MPI_PACKED, 0, MPI_COMM_WORLD);
    expect(MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, data, 1, mixed, MPI_COMM_WORLD) == MPI_SUCCESS,
           "a call that is skipped should take place");
    MPI_Type_free(&mixed);
    MPI_Type_free(&integers);
}
