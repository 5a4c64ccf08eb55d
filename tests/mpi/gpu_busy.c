/* Calls beside kernels of the program's that wait for the host. The MPI would not wait for them. */
#include <string.h>

#include "tests/mpi/stand_in.h"
#include "tests/support/gpu_driver.h"
#include "tests/support/resident.h"

#define ANY_GPU_ROUTE "gpu-direct|" STAGED_ROUTES

static void release(struct resident *resident)
{
    expect(resident_release(resident), "a call has waited for the kernel");
}

/* Under MPS one rank's kernel fills the card for all, and a second could not begin. */
static bool fills_when_all_are_busy(void)
{
    return job.rank == 0 || !test_gpu_is_under_mps();
}

/* A busy GPU sends a few more calls through the host. */
static void run_until_on_route(struct trial *trial)
{
    trial->route = ANY_GPU_ROUTE;
    for (int call = 0; call < 300 && (call == 0 || !took(job.route)); call++)
        trial_run(trial);
    expect(took(job.route), "the calls stay on %s: %s", last_route(), last_detail());
}

/* Must come first: the module, mappings, workspaces and link tests are all still to come. */
BEHAVIOUR(set_up_waits_for_no_kernel)
{
    const size_t sizes[] = {8, 3 * MIB, 64 * KIB, 6 * MIB};
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 6 * MIB);
    trial.route = ANY_GPU_ROUTE;
    const struct trial floats = trial;
    for (int warm = 0; warm < 2; warm++) {
        struct resident resident = resident_launch(false);
        for (size_t i = 0; i < 3 * LENGTH(sizes); i++) {
            trial_shuffle(&trial, sizes[i % LENGTH(sizes)]); /* each kernel loads by itself */
            trial_run(&trial);
        }
        release(&resident);
        /* A small workspace, which the next round would like to replace. */
        trial.type = floats.type;
        trial.op = floats.op;
        trial.count = 3 * MIB / sizeof(float);
        run_until_on_route(&trial);
    }
    trial_close(&trial);
}

/* Enough for all ranks that execute to launch their folds as graphs from then on. */
BEHAVIOUR(folds_of_any_kind_follow_each_other)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 64 * KIB);
    run_until_on_route(&trial);
    trial.route = ANY_GPU_ROUTE;
    for (int call = 0; call < 200 * job.ranks; call++) {
        if (call % 3 == 0)
            trial_shuffle(&trial, random_size(&trial.seed, 64 * KIB));
        trial_run(&trial);
    }
    trial_close(&trial);
}

/* What was taken back runs once the kernel has ended, and must then leave the result alone. */
static void call_beside_kernel(struct trial *trial, bool busy)
{
    struct resident resident = {0};
    trial_prepare(trial);
    wait_for_all(); /* under MPS a full card would hold up the others' preparation */
    if (busy)
        resident = resident_launch(true);
    wait_for_all();
    trial_check_route(trial, trial_call(trial));
    wait_for_all();
    if (busy)
        release(&resident);
    wait_for_all();
    trial_check_result(trial);
}

static void open_variant(struct trial *trial, int variant)
{
    trial_open(trial, MPI_COMM_WORLD, job.largest);
    trial->seed += (uint64_t)variant;
    trial->in_place = variant % 2 == 0;
    if (variant / 2 != TRIAL_ALLREDUCE)
        trial_share(trial, (enum trial_kind)(variant / 2));
}

BEHAVIOUR(a_full_gpu_is_passed_by)
{
    for (int variant = 0; variant < 2 * TRIAL_KINDS; variant++) {
        struct trial trial;
        open_variant(&trial, variant);
        run_until_on_route(&trial);
        call_beside_kernel(&trial, fills_when_all_are_busy());
        expect(strstr(last_detail(), "fill a GPU") || strstr(last_detail(), "full GPU"),
               "the detail is %s", last_detail());
        run_until_on_route(&trial);
        call_beside_kernel(&trial, job.rank == variant % job.ranks);
        trial_close(&trial);
    }
}

BEHAVIOUR(small_calls_need_no_multiprocessor)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 100 * KIB);
    for (size_t bytes = 1; bytes <= 100 * KIB; bytes = bytes * 7 + 32) {
        trial_shuffle(&trial, bytes);
        call_beside_kernel(&trial, fills_when_all_are_busy());
    }
    trial_close(&trial);
}

/* On the stand-in: before each of one rank's launches in turn. */
BEHAVIOUR(a_gpu_may_fill_at_any_launch)
{
    for (int variant = 0; variant < 2 * TRIAL_KINDS; variant++) {
        struct trial trial;
        open_variant(&trial, variant);
        for (unsigned nth = 2; nth <= job.steps; nth++) {
            bool busy = job.rank == variant % job.ranks;
            run_until_on_route(&trial);
            STAND_IN(fake_cuda_delay_resident)(busy ? nth : 0);
            call_beside_kernel(&trial, busy);
            STAND_IN(fake_cuda_delay_resident)(0);
        }
        trial_close(&trial);
    }
}

BEHAVIOUR(a_local_fold_passes_a_full_gpu_by)
{
    enum { COUNT = 1000 };
    int values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i;
    start_gpu();
    int *in = test_memory_allocate(TEST_DEVICE, sizeof values);
    int *inout = test_memory_allocate(TEST_DEVICE, sizeof values);
    test_memory_write(TEST_DEVICE, in, values, sizeof values);
    test_memory_write(TEST_DEVICE, inout, values, sizeof values);
    MPI_Reduce_local(in, inout, COUNT, MPI_INT, MPI_SUM);
    struct resident resident = {0};
    wait_for_all();
    if (fills_when_all_are_busy())
        resident = resident_launch(true);
    wait_for_all();
    for (int call = 0; call < 2; call++)
        MPI_Reduce_local(in, inout, COUNT, MPI_INT, MPI_SUM);
    expect(took("gpu-via-host"), "the route is %s", last_route());
    wait_for_all();
    if (fills_when_all_are_busy())
        release(&resident);
    wait_for_all();
    MPI_Reduce_local(in, inout, COUNT, MPI_INT, MPI_SUM);
    test_memory_read(TEST_DEVICE, values, inout, sizeof values);
    for (int i = 0; i < COUNT; i++)
        expect(values[i] == 5 * i, "element %d is %d", i, values[i]);
    test_memory_free(TEST_DEVICE, in, sizeof values);
    test_memory_free(TEST_DEVICE, inout, sizeof values);
}

/* On the stand-in. 0 is the default, and the lowest. */
BEHAVIOUR(launches_go_before_the_programs)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, MIB);
    trial_run_until_direct(&trial);
    int priority = STAND_IN(fake_cuda_last_shape)().priority;
    PMPI_Allreduce(MPI_IN_PLACE, &priority, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    expect(priority <= -5, "the priority is %d", priority);
    trial_close(&trial);
}

/* Must come first, so that set-up falls into the first capture. */
BEHAVIOUR(a_global_capture_and_the_calls_both_work)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, MIB);
    trial.route = ANY_GPU_ROUTE;
    for (int warm = 0; warm < 2; warm++) {
        CUstream stream = NULL;
        CUgraph graph = NULL;
        trial_prepare(&trial);
        CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        for (int call = 0; call < 20; call++)
            trial_check_route(&trial, trial_call(&trial));
        expect(!warm || took(job.route), "the route is %s", last_route());
        expect(cuda.cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS, "the capture has ended");
        trial_check_result(&trial);
        run_until_on_route(&trial);
    }
    trial_close(&trial);
}
