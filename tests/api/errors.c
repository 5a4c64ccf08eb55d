/* What allfold.h refuses, and its statistics. */
#include "tests/api/api.h"

#include "config.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

BEHAVIOUR(unsupported_pairs_are_named)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    double in[2] = {1, 2}, out[2] = {7, 7};
    expect_error(allfold_allreduce(in, out, 1, ALLFOLD_INT32, ALLFOLD_AVG, comm),
                 "ALLFOLD_AVG to ALLFOLD_INT32");
    expect_error(allfold_allreduce(in, out, 1, ALLFOLD_COMPLEX_FLOAT64, ALLFOLD_MIN, comm),
                 "ALLFOLD_MIN to ALLFOLD_COMPLEX_FLOAT64");
    expect_error(allfold_allreduce(in, out, 1, ALLFOLD_FLOAT16, ALLFOLD_SUM_OF_SQUARES, comm),
                 "ALLFOLD_SUM_OF_SQUARES to ALLFOLD_FLOAT16");
    expect_error(allfold_allreduce(in, out, 1, (allfold_type)ALLFOLD_SUM, (allfold_op)1, comm),
                 "an unknown operator to an unknown type");
    expect_error(allfold_weighted_sum(in, out, 1, ALLFOLD_UINT8, 2, comm),
                 "allfold_weighted_sum does not take ALLFOLD_UINT8");
    expect_error(allfold_total(in, 1, ALLFOLD_FLOAT64, ALLFOLD_PROD, out, comm),
                 "allfold_total does not apply ALLFOLD_PROD to ALLFOLD_FLOAT64");
    expect_error(allfold_total(in, 1, ALLFOLD_COMPLEX_FLOAT32, ALLFOLD_SUM, out, comm),
                 "ALLFOLD_SUM to ALLFOLD_COMPLEX_FLOAT32");
    expect(out[0] == 7 && out[1] == 7, "a buffer has been written");
}

BEHAVIOUR(one_ranks_bad_buffer_fails_all)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    double in = 1, out = 7;
    const double *own = job.rank == 1 ? NULL : &in;
    expect_error(allfold_allreduce(own, &out, 1, ALLFOLD_BFLOAT16, ALLFOLD_SUM, comm), "null");
    expect_error(allfold_weighted_sum(own, &out, 1, ALLFOLD_FLOAT64, 1, comm), "null");
    expect_error(allfold_total(own, 1, ALLFOLD_FLOAT64, ALLFOLD_MIN, &out, comm), "null");
    expect_error(allfold_total(own, 1, ALLFOLD_FLOAT64, ALLFOLD_MAX, &out, comm), "null");
    expect_error(allfold_allreduce(&in, &out, -1, ALLFOLD_FLOAT16, ALLFOLD_SUM, comm), "negative");
    expect(out == 7, "a buffer has been written");
    expect(allfold_allreduce(NULL, NULL, 0, ALLFOLD_FLOAT32, ALLFOLD_AVG, comm) == MPI_SUCCESS &&
               allfold_weighted_sum(NULL, NULL, 0, ALLFOLD_FLOAT16, 1, comm) == MPI_SUCCESS,
           "a count of 0 needs buffers");
}

BEHAVIOUR(scaled_and_plain_sums_mismatch)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    float in = 1, out = 7;
    expect_error(job.rank == 0 ? allfold_weighted_sum(&in, &out, 1, ALLFOLD_FLOAT32, 2, comm)
                               : allfold_allreduce(&in, &out, 1, ALLFOLD_FLOAT32,
                                                   job.rank == 1 ? ALLFOLD_AVG : ALLFOLD_SUM, comm),
                 "different");
    expect_error(allfold_allreduce(&in, &out, 1, job.rank ? ALLFOLD_FLOAT16 : ALLFOLD_BFLOAT16,
                                   ALLFOLD_SUM, comm),
                 "different");
    expect(out == 7, "a buffer has been written");
}

BEHAVIOUR(intercommunicators_take_what_mpi_has)
{
    MPI_Comm half, inter;
    MPI_Comm_split(MPI_COMM_WORLD, job.rank > 0, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, job.rank == 0, 0, &inter);
    float in = 1, out = 0;
    allfold_allreduce(&in, &out, 1, ALLFOLD_FLOAT32, ALLFOLD_SUM, inter);
    expect(took("mpi") && out == (float)(job.rank == 0 ? job.ranks - 1 : 1), "the sum is %g", out);
    expect_error(allfold_allreduce(&in, &out, 1, ALLFOLD_FLOAT32, ALLFOLD_AVG, inter),
                 "intercommunicator");
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

/* Under ALLFOLD_CHECK=nan. */
BEHAVIOUR(checks_cover_the_interface)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    float in[2] = {1, job.rank == 1 ? NAN : 1}, out[2] = {7, 7};
    const int32_t narrow = job.rank == 1 ? -1 : 0; /* all bits set: a NaN in each */
    expect_error(allfold_allreduce(in, out, 2, ALLFOLD_FLOAT32, ALLFOLD_AVG, comm), "NaN");
    expect_error(allfold_weighted_sum(in, out, 2, ALLFOLD_FLOAT32, 1, comm), "NaN");
    for (size_t i = 0; i < LENGTH(elements); i++)
        if (family_of(elements[i]) == FOLD_FAMILY_NARROW)
            expect_error(allfold_allreduce(&narrow, out, 1, elements[i].name, ALLFOLD_SUM, comm),
                         "NaN");
    expect(out[0] == 7 && out[1] == 7, "a buffer has been written");
    allfold_weighted_sum(in, out, 1, ALLFOLD_FLOAT32, 2, comm);
    expect(out[0] == 2 * (float)job.ranks, "good values give %g", out[0]);
}

BEHAVIOUR(statistics_count_by_route)
{
    char name[32];
    snprintf(name, sizeof name, "calls.%s", job.route);
    MPI_Count calls = statistic(name), bytes = statistic("bytes"), passed = statistic("calls.mpi");
    uint16_t values[6] = {0};
    allfold_allreduce(MPI_IN_PLACE, values, 5, ALLFOLD_FLOAT16, ALLFOLD_AVG, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, values, 6, MPI_UINT16_T, MPI_SUM, MPI_COMM_WORLD);
    expect(statistic(name) == calls + 2 && statistic("calls.mpi") == passed, "calls miscounted");
    expect(statistic("bytes") == bytes + 22 && statistic("nanoseconds") > 0, "bytes miscounted");

    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    expect_error(allfold_statistic("calls.pigeon", &calls), "no statistic");
    expect_error(allfold_statistic("call", &calls), "no statistic");
    expect_error(allfold_check(values, 1, ALLFOLD_FLOAT16, (allfold_find)0, &calls, NULL), "what");
}

/* After calls on the job's route. */
BEHAVIOUR(statistics_say_what_is_held)
{
    const struct {
        const char *name;
        bool held;
        size_t most;
    } figures[] = {{"shared_bytes", job.rank == 0, 4 * MIB * (size_t)job.ranks},
                   {"pinned_bytes", job.memory != TEST_HOST, 4 * MIB},
                   {"workspace_bytes", strcmp(job.route, "gpu-workspace") == 0, 64 * MIB}};
    for (size_t i = 0; i < LENGTH(figures); i++) {
        MPI_Count bytes = statistic(figures[i].name);
        expect((bytes > 0) == figures[i].held && (size_t)bytes <= figures[i].most, "%s is %lld",
               figures[i].name, (long long)bytes);
    }
}

BEHAVIOUR(the_version_is_the_packages)
{
    expect(strcmp(allfold_version(), PACKAGE_VERSION) == 0, "it is %s", allfold_version());
}
