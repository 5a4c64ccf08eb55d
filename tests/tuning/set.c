/* allfold_set. */
#include "mpi/allfold.h"
#include "tests/mpi/stand_in.h"
#include "tests/mpi/trial.h"

#include <string.h>

static void expect_way(size_t bytes, const char *detail)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, bytes);
    trial_run(&trial);
    expect(strcmp(last_detail(), detail) == 0, "%zu bytes take %s, not %s", bytes, last_detail(),
           detail);
    trial_close(&trial);
}

/* Whether or not the ranks share cores. */
static void set_whole_up_to(const char *value)
{
    allfold_set("ALLFOLD_HOST_WHOLE_UP_TO", value);
    allfold_set("ALLFOLD_HOST_WHOLE_TOTAL_UP_TO", value);
    allfold_set("ALLFOLD_HOST_CROWDED_WHOLE_TOTAL_UP_TO", value);
}

/* Two ranks, started with those three at 2K. */
BEHAVIOUR(a_threshold_moves_and_returns)
{
    expect_way(2 * KIB, "whole");
    expect_way(2 * KIB + 4, "sliced");
    set_whole_up_to(" 0.25 MiB");
    expect_way(256 * KIB, "whole");
    expect_way(256 * KIB + 4, "sliced");
    set_whole_up_to(NULL);
    expect_way(4 * KIB, "whole");
    expect_way(256 * KIB, "sliced");
}

static void expect_refusal(const char *name, const char *value)
{
    int class = MPI_SUCCESS;
    PMPI_Error_class(allfold_set(name, value), &class);
    expect(is_argument_error(class) && handled_errors() == 1, "%s=%s is not refused",
           name != NULL ? name : "NULL", value);
}

BEHAVIOUR(a_bad_change_fails_on_all_ranks_and_changes_nothing)
{
    const char *const names[] = {"ALLFOLD_HOST_WHOLE_UP_TO",
                                 "ALLFOLD_HOST_CROWDED_WHOLE_TOTAL_UP_TO"};
    set_whole_up_to("2K");
    for (size_t i = 0; i < LENGTH(names); i++) {
        expect_refusal(names[i], job.rank == 1 ? "lots" : "1K");
        expect_refusal(names[i], job.rank == 1 ? "0" : "1K");
    }
    expect_refusal(names[job.rank % 2], "1K");
    expect_refusal("ALLFOLD_GPU_THREADS", "100");
    expect_refusal("ALLFOLD_CHECK", "nan");
    expect_refusal("ALLFOLD_ROUTE", "mpi");
    expect_refusal("ALLFOLD_REPORT_FILE", "x");
    expect_refusal(NULL, "1");
    expect_way(2 * KIB, "whole");
}

/* One rank launches, so the others' last launch is an older one, or none. */
static void expect_launch(unsigned blocks, unsigned threads)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, MIB - 4);
    trial_run(&trial);
    trial_close(&trial);
    const struct fake_cuda_shape shape = STAND_IN(fake_cuda_last_shape)();
    int seen = shape.blocks == blocks && shape.threads == threads;
    PMPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    expect(seen, "no rank has launched %u blocks of %u threads", blocks, threads);
}

BEHAVIOUR(the_launch_shape_reaches_the_driver)
{
    expect_launch(256, 256);
    allfold_set("ALLFOLD_GPU_THREADS", "1024");
    expect_launch(64, 1024);
    allfold_set("ALLFOLD_GPU_BYTES_PER_THREAD", "64");
    expect_launch(16, 1024);
    allfold_set("ALLFOLD_GPU_MOST_BLOCKS", "3");
    expect_launch(3, 1024);
}
