/* Under ALLFOLD_ROUTE=mpi, with an MPI that says that it is CUDA-aware. */
#include <dlfcn.h>
#include <string.h>

#include "tests/mpi/trial.h"

/* Open MPI folds on the CPU in some calls, whatever it says. */
#ifdef OPEN_MPI
static const bool has_blind_spots = true;
#else
static const bool has_blind_spots = false;
#endif

static void expect_staged(const char *call, bool staged)
{
    expect(took("mpi") && (strstr(last_detail(), "staged") != NULL) == staged,
           "%s should%s be staged: %s (%s)", call, staged ? "" : " not", last_route(),
           last_detail());
}

static void try_collectives(struct trial *trial, size_t count, bool in_place)
{
    static const char *const names[TRIAL_KINDS] = {
        "MPI_Allreduce",      "MPI_Reduce", "MPI_Reduce_scatter_block",
        "MPI_Reduce_scatter", "MPI_Scan",   "MPI_Exscan"};
    for (enum trial_kind kind = TRIAL_ALLREDUCE; kind < TRIAL_KINDS; kind++) {
        trial->count = count;
        trial->in_place = in_place;
        trial_share(trial, kind);
        trial_run(trial);
        expect_staged(names[kind], has_blind_spots && kind >= TRIAL_EQUAL_BLOCKS);
    }
}

static void try_nonblocking(struct trial *trial)
{
    MPI_Request request;
    trial->in_place = false;
    trial_share(trial, TRIAL_ALLREDUCE);
    trial_prepare(trial);
    MPI_Iallreduce(buffer_data(&trial->send), buffer_data(&trial->receive), (int)trial->count,
                   MPI_UNSIGNED, MPI_SUM, trial->comm, &request);
    expect_staged("MPI_Iallreduce", has_blind_spots);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    trial_check_result(trial);
}

static void try_local(void)
{
    int values[] = {3, 4};
    int *memory = test_memory_allocate(job.memory, sizeof values);
    test_memory_write(job.memory, memory, values, sizeof values);
    MPI_Reduce_local(memory, memory + 1, 1, MPI_INT, MPI_SUM);
    expect_staged("MPI_Reduce_local", has_blind_spots);
    test_memory_read(job.memory, values, memory, sizeof values);
    expect(values[0] == 3 && values[1] == 7, "3 + 4 leaves %d and %d", values[0], values[1]);
    test_memory_free(job.memory, memory, sizeof values);
}

BEHAVIOUR(an_aware_mpi_gets_what_it_can_fold)
{
    int (*is_aware)(void);
    *(void **)&is_aware = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    if (is_aware == NULL || !is_aware())
        skip_job("needs a CUDA-aware MPI");
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 2 * MIB);
    trial.type = mpi_type_of(MPI_UNSIGNED); /* its sums do not depend on the MPI's order */
    for (size_t count = 30; count <= 300000; count *= 100) {
        try_collectives(&trial, count, false);
        try_collectives(&trial, count, true);
        try_nonblocking(&trial);
    }
    try_local();
    trial_close(&trial);
}

enum { LATE_SUMS = 8 };

/* Each input is still on its way into the buffer. */
static void sum_late_inputs(int expected_by_the_mpi)
{
    int by_the_mpi = 0;
    struct buffer buffer = buffer_allocate(job.memory, 2 * sizeof(int));
    int *data = buffer_data(&buffer);
    for (int call = 1; call <= LATE_SUMS; call++) {
        int values[2] = {0, call};
        test_memory_write(job.memory, data, values, sizeof values);
        test_gpu_copy_late(&data[0], &data[1], sizeof *data);
        MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        by_the_mpi += took("mpi") && strstr(last_detail(), "staged") == NULL;
        test_memory_read(job.memory, values, data, sizeof values);
        expect(values[0] == job.ranks * call, "sum %d is %d, by %s", call, values[0], last_route());
    }
    expect(by_the_mpi == expected_by_the_mpi, "the MPI has got the buffer in %d calls", by_the_mpi);
    buffer_free(&buffer);
}

BEHAVIOUR(a_call_that_is_passed_on_waits_for_the_default_stream)
{
    sum_late_inputs(LATE_SUMS);
}

/* Under ALLFOLD_COMPARE instead. */
BEHAVIOUR(either_turn_waits_for_the_default_stream)
{
    sum_late_inputs(LATE_SUMS / 2);
}
