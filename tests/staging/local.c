/* MPI_Reduce_local. A trial of two ranks has the same answer: the second's input is `inoutbuf`. */
#include <fenv.h>

#include "tests/mpi/trial.h"

static void open_local(struct trial *trial, enum test_memory in, enum test_memory inout,
                       size_t bytes)
{
    trial_init(trial, MPI_COMM_SELF);
    trial->ranks = 2;
    trial->count = bytes / sizeof(float);
    trial->send = buffer_allocate(in, bytes);
    trial->receive = buffer_allocate(inout, bytes);
}

static void prepare(struct trial *trial)
{
    uint64_t seed = trial->seed;
    trial->rank = 0;
    trial->in_place = false;
    trial_prepare(trial);
    trial->seed = seed;
    trial->rank = 1;
    trial->in_place = true;
    const struct message left = trial->input;
    trial_prepare(trial);
    trial->input = left;
    trial->in_place = false;
}

static void call_and_check(const struct trial *trial)
{
    trial_check(trial,
                MPI_Reduce_local(buffer_data(&trial->send), buffer_data(&trial->receive),
                                 (int)trial->count, trial->type->handle, mpi_op_of(trial->op)));
}

static void run(struct trial *trial)
{
    prepare(trial);
    call_and_check(trial);
}

BEHAVIOUR(local_types_and_operators)
{
    struct trial trial;
    open_local(&trial, job.memory, job.memory, 4 * KIB);
    trial.values = REFERENCE_SPECIAL;
    for (trial.type = mpi_types; trial.type < mpi_types + mpi_type_count; trial.type++)
        for (trial.op = 0; trial.op < FOLD_OP_COUNT; trial.op++) {
            trial.count = 1 + reference_random(&trial.seed) % 100;
            /* A repeated fold takes a shorter way. */
            for (int call = 0; call < 2 && mpi_type_allows(trial.type, trial.op); call++)
                run(&trial);
        }
    trial_close(&trial);
}

static void run_sizes(enum test_memory in, enum test_memory inout)
{
    static const size_t sizes[] = {1, 4, 8, 24, 100, 129, 4 * KIB, 70001, 2 * MIB + 48};
    struct trial trial;
    open_local(&trial, in, inout, sizes[LENGTH(sizes) - 1]);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        trial_shuffle(&trial, sizes[i]);
        run(&trial);
    }
    trial.count = 0;
    run(&trial);
    trial_close(&trial);
}

BEHAVIOUR(local_sizes_and_offsets)
{
    run_sizes(job.memory, job.memory);
}

BEHAVIOUR(local_rounding_mode_is_ignored_and_kept)
{
    struct trial trial;
    open_local(&trial, job.memory, job.memory, 1000);
    for (int call = 0; call < 2; call++) {
        prepare(&trial);
        fesetround(FE_UPWARD);
        int error = MPI_Reduce_local(buffer_data(&trial.send), buffer_data(&trial.receive),
                                     (int)trial.count, MPI_FLOAT, MPI_SUM);
        expect(fegetround() == FE_UPWARD, "the rounding mode has changed");
        fesetround(FE_TONEAREST);
        trial_check(&trial, error);
    }
    trial_close(&trial);
}

BEHAVIOUR(local_host_and_gpu_mix)
{
    run_sizes(TEST_HOST, job.memory);
    run_sizes(job.memory, TEST_HOST);
}

BEHAVIOUR(local_default_stream_work_comes_first)
{
    struct trial trial;
    open_local(&trial, job.memory, job.memory, KIB);
    struct buffer late = buffer_allocate(job.memory, KIB);
    prepare(&trial);
    call_and_check(&trial); /* a kernel is loaded only while the context is idle */
    prepare(&trial);
    buffer_write(&late, &trial.input);
    buffer_write(&trial.send, &trial.blank);
    test_gpu_copy_late(trial.send.base, late.base, late.bytes);
    call_and_check(&trial);
    buffer_free(&late);
    trial_close(&trial);
}

#ifdef OPEN_MPI
/* Open MPI lets the two buffers be one. */
BEHAVIOUR(local_aliases_reach_the_mpi_on_the_host)
{
    struct buffer buffer = buffer_allocate(job.memory, sizeof(float));
    float value = 3;
    test_memory_write(job.memory, buffer_data(&buffer), &value, sizeof(value));
    int error = MPI_Reduce_local(buffer_data(&buffer), buffer_data(&buffer), 1, MPI_FLOAT, MPI_SUM);
    test_memory_read(job.memory, &value, buffer_data(&buffer), sizeof(value));
    expect(error == MPI_SUCCESS && value == 6 && took("mpi"), "got %g on %s", (double)value,
           last_route());
    buffer_free(&buffer);
}
#endif
