/* What sliced calls deliver, on the stand-in's GPUs or on parts of a real one. */
#include <math.h>
#include <string.h>

#include "tests/slices/slices.h"

void expect_detail(const char *detail)
{
    expect(strcmp(last_detail(), detail) == 0, "the detail is '%s', not '%s'", last_detail(),
           detail);
}

BEHAVIOUR(large_messages_are_sliced)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest + 64);
    for (unsigned call = 0; call < job.steps; call++) {
        trial_shuffle(&trial, call == 0 ? job.largest
                                        : SLICED_FROM +
                                              random_size(&trial.seed, job.largest - SLICED_FROM));
        trial.count++;
        trial_run(&trial);
        if (fold_type_on_device(trial.type->fold))
            expect_detail(SLICED);
    }
    trial_close(&trial);
}

BEHAVIOUR(small_messages_have_one_executor)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, SLICED_FROM);
    const size_t counts[] = {1, trial.count - 1, trial.count, 1000};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        trial.count = counts[i];
        trial_run(&trial);
        expect_detail(trial.count * sizeof(float) < SLICED_FROM ? WHOLE : SLICED);
    }
    trial_close(&trial);
}

/* Needs ALLFOLD_CHECK. The slices without the NaN pass, and must wait for the one that does not. */
BEHAVIOUR(a_nan_in_one_slice_leaves_all_inputs)
{
    enum { PLACES = 4 };
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, SLICED_FROM);
    for (size_t call = 0; call < (size_t)2 * PLACES; call++) {
        trial.in_place = call % 2 == 1;
        trial_prepare(&trial);
        float *place = (float *)buffer_data(trial.in_place ? &trial.receive : &trial.send) +
                       call / 2 * (trial.count - 1) / (PLACES - 1);
        float good = 0;
        test_memory_read(job.memory, &good, place, sizeof good);
        if (job.rank == (int)call % job.ranks)
            test_memory_write(job.memory, place, &(float){NAN}, sizeof good);
        trial_check_failed(&trial, trial_call(&trial));
        test_memory_write(job.memory, place, &good, sizeof good);
        if (trial.in_place) /* else the receive buffer is undefined */
            trial_check_untouched(&trial);
        trial_check(&trial, trial_call(&trial));
        expect_detail(SLICED);
    }
    trial_close(&trial);
}

/* Needs more ranks than a kernel takes. */
BEHAVIOUR(many_ranks_fold_slices_in_passes)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, SLICED_FROM);
    trial.type = mpi_type_of(MPI_DOUBLE);
    trial.count = SLICED_FROM / sizeof(double);
    for (int call = 0; call < 2; call++) {
        trial.in_place = call == 1;
        trial_run(&trial);
        expect_detail(SLICED);
    }
    trial_close(&trial);
}

/* With route=gpu-via-host and a reason. The second communicator finds the links judged already. */
BEHAVIOUR(all_sizes_take_the_route)
{
    MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_NULL};
    PMPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (size_t i = 0; i < LENGTH(comms); i++) {
        struct trial trial;
        trial_open(&trial, comms[i], SLICED_FROM);
        for (trial.in_place = i == 0; trial.count > 0; trial.count /= 256)
            trial_run(&trial);
        trial_close(&trial);
    }
    PMPI_Comm_free(&comms[1]);
}

/* Ranks 0 and 1, 2 and 3, and so on, whatever is wrong between the pairs. */
BEHAVIOUR(neighbours_still_work_directly)
{
    MPI_Comm pair;
    PMPI_Comm_split(MPI_COMM_WORLD, job.rank / 2, 0, &pair);
    struct trial trial;
    trial_open(&trial, pair, SLICED_FROM);
    trial.route = NULL;
    trial_run(&trial);
    expect_detail(SLICED);
    trial_close(&trial);
    PMPI_Comm_free(&pair);
}
