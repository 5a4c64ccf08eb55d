/* What only the stand-in driver can show: the driver calls that Allfold makes, and their failure.
 */
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "tests/faults/imports.h"
#include "tests/mpi/nodes.h"
#include "tests/mpi/stand_in.h"
#include "tests/mpi/trial.h"
#include "tests/support/gpu_driver.h"

static const void *spared; /* the receive buffer of a call that the MPI only pretends to make */

/* A buffer that the driver cannot place is left to the MPI, which would fault on the stand-in's
 * memory. */
static int spare(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                 MPI_Comm comm)
{
    return recvbuf == spared ? MPI_SUCCESS
                             : PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

static void spare_calls_on(const void *recvbuf)
{
    spared = recvbuf;
    import_replace_next("MPI_Allreduce", (any_function *)spare);
}

/* Needs ALLFOLD_ROUTE=gpu-direct. A rank may start to execute, and so to map, at any call. */
BEHAVIOUR(direct_calls_map_once_and_stage_nothing)
{
    const char *const unwanted[] = {"cuMemAlloc*", "cuMemcpy*", "cuCtxSynchronize"};
    struct buffer whole = buffer_allocate(job.memory, 8 * MIB);
    struct trial trial;
    trial_init(&trial, MPI_COMM_WORLD);
    long opens = calls_of("cuIpcOpenMemHandle");
    for (size_t call = 0; call < 30; call++) {
        trial.send = buffer_inside(&whole, call * 100 * KIB, 64 * KIB);
        trial.receive = buffer_inside(&whole, 4 * MIB + call * 100 * KIB, 64 * KIB);
        trial.count = random_size(&trial.seed, 16 * KIB);
        trial_prepare(&trial);
        long before[LENGTH(unwanted)];
        for (size_t i = 0; i < LENGTH(unwanted); i++)
            before[i] = calls_of(unwanted[i]);
        int status = trial_call(&trial);
        for (size_t i = 0; i < LENGTH(unwanted); i++)
            expect(calls_of(unwanted[i]) == before[i], "call %zu used %s", call, unwanted[i]);
        trial_check(&trial, status);
    }
    opens = over_ranks(calls_of("cuIpcOpenMemHandle") - opens, MPI_MAX);
    expect(opens == job.ranks - 1, "a rank opened %ld handles", opens);
    buffer_free(&whole);
}

/* Returns all ranks' plain launches. */
static long launches_in(int calls)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, KIB);
    const long before = calls_of("cuLaunchKernel");
    for (int call = 0; call < calls; call++) {
        trial.count = 1 + (size_t)call / 2 % 7;
        trial_run(&trial);
    }
    trial_close(&trial);
    return over_ranks(calls_of("cuLaunchKernel") - before, MPI_SUM);
}

/* Needs ALLFOLD_ROUTE=gpu-direct. */
BEHAVIOUR(folds_become_graphs_if_the_driver_lets_them)
{
    const char *const steps[] = {"cuGraphCreate", "cuGraphAddKernelNode", "cuGraphInstantiate*",
                                 "cuGraphLaunch", "cuGraphExecKernelNodeSetParams"};
    const int calls = 70 * job.ranks;
    for (size_t i = 0; i < LENGTH(steps); i++) {
        STAND_IN(fake_cuda_fail)(steps[i]);
        const long plain = launches_in(calls);
        expect(plain >= calls - job.ranks, "%ld plain launches without %s", plain, steps[i]);
        expect(over_ranks(calls_of(steps[i]), MPI_SUM) > 0, "%s is never tried", steps[i]);
    }
    STAND_IN(fake_cuda_fail)("");
    const long plain = launches_in(2 * calls);
    expect(plain < calls, "%ld of %d launches are plain", plain, 2 * calls);
}

/* After that. The driver would keep 10 KiB of each for good. */
BEHAVIOUR(graphs_are_destroyed_before_a_reset)
{
    const long before = calls_of("cuGraphExecDestroy");
    const long held = (long)STAND_IN(fake_cuda_held)("graphs");
    expect(over_ranks(held, MPI_SUM) > 0, "there is none");
    test_gpu_reset();
    expect((calls_of("cuGraphExecDestroy") > before) == (held > 0) &&
               STAND_IN(fake_cuda_held)("graphs") == 0,
           "one of %ld is left", held);
}

/* Another rank's kernel may fill the card, while this one's context is idle. */
BEHAVIOUR(under_mps_the_host_copies_managed_memory)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 4 * KIB);
    trial_prepare(&trial);
    const long before = calls_of("cuMemcpy*");
    const int status = trial_call(&trial);
    expect(calls_of("cuMemcpy*") == before, "the driver has copied it");
    trial_check(&trial, status);
    trial_close(&trial);
}

/* With a link, or a module, that will never work. */
BEHAVIOUR(a_lasting_failure_is_tried_once)
{
    const char *const set_up[] = {"cuMemAlloc", "cuIpcOpenMemHandle", "cuModuleLoadData"};
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 64);
    for (int call = 0; call < 600; call++) {
        long before = 0;
        for (size_t i = 0; i < LENGTH(set_up); i++)
            before += calls_of(set_up[i]);
        trial_run(&trial);
        for (size_t i = 0; i < LENGTH(set_up); i++)
            before -= calls_of(set_up[i]);
        expect(call == 0 || before == 0, "call %d tries again", call);
    }
    trial_close(&trial);
}

/* Needs ALLFOLD_GPU_CACHE=0, or TEST_PAST_HOOKS. */
BEHAVIOUR(no_mapping_outlives_its_call)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, MIB);
    for (trial.count = 1; trial.count <= MIB / sizeof(float); trial.count *= 64) {
        trial_run(&trial);
        expect(STAND_IN(fake_cuda_held)("mappings") == 0, "a mapping is still open");
    }
    trial_close(&trial);
}

/* Once the result has crossed, only the node that cannot write it fails. */
static bool failed_together(int status, int failing_rank)
{
    bool failed = status != MPI_SUCCESS;
    bool near = job_spans_nodes() && node_of(job.rank) == node_of(failing_rank);
    long failures = over_ranks(failed, MPI_SUM);
    long off_the_node = over_ranks(failed != near, MPI_SUM);
    return failures % job.ranks == 0 || off_the_node == 0;
}

static void check_outcome(const struct trial *trial, int status, int failing_rank, long nth)
{
    long failed = over_ranks(status != MPI_SUCCESS, MPI_SUM);
    bool together = failed_together(status, failing_rank);
    long passed_on = over_ranks(took("mpi"), MPI_SUM);
    expect(together && passed_on % job.ranks == 0,
           "after driver call %ld of rank %d, %ld ranks fail and %ld go to MPI", nth, failing_rank,
           failed, passed_on);
    if (status != MPI_SUCCESS) {
        trial_check_failed(trial, status);
    } else if (took("mpi")) {
        /* Given copies on the host, the MPI does sum them, in an order of its own. */
        if (strstr(last_detail(), "staged") == NULL)
            trial_check_untouched(trial);
    } else {
        expect(took(job.route) || took("gpu-via-host"), "the route is %s", last_route());
        trial_check_result(trial);
    }
}

/* Returns how many were on the stack. One left by a failed pop would hide a pop too many. */
static int restart_contexts(void)
{
    int depth = 0;
    for (CUcontext popped; cuda.cuCtxPopCurrent(&popped) == CUDA_SUCCESS;)
        depth++;
    test_gpu_start(job.rank % job.devices);
    return depth;
}

/* Work on the GPU, and the loss of the context. Any other failure has a way round. */
static bool may_be_an_error(const char *function)
{
    const char *const patterns[] = {"cuLaunchKernel", "cuMemcpy*", "cu*Query", "cuEventRecord",
                                    "cuCtxGetId"};
    for (size_t i = 0; i < LENGTH(patterns); i++)
        if (fnmatch(patterns[i], function, 0) == 0)
            return true;
    return false;
}

struct failure {
    const char *pattern;
    bool lasts; /* as after a fault on a real card, all later calls fail too */
    enum trial_kind kind;
};

/* A first call in a new context, in which one rank's nth driver call that matches a pattern fails.
 * Returns whether that rank made so many. */
static bool call_with_failure(struct failure failure, int failing_rank, long nth, int *status)
{
    const char *pattern = failure.pattern;
    char rule[32];
    snprintf(rule, sizeof rule, "%s:%ld%s", pattern, nth, failure.lasts ? "+" : "");
    test_gpu_reset();
    MPI_Comm comm;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct trial trial;
    trial_open(&trial, comm, job.largest);
    trial.in_place = failing_rank % 2 == 1;
    if (failure.kind != TRIAL_ALLREDUCE)
        trial_share(&trial, failure.kind);
    trial_prepare(&trial);

    long before = calls_of(pattern);
    STAND_IN(fake_cuda_fail)(job.rank == failing_rank ? rule : "");
    spare_calls_on(buffer_data(&trial.receive));
    *status = trial_call(&trial);
    spared = NULL;
    const char *failed = STAND_IN(fake_cuda_first_failure)();
    if (job.rank == failing_rank && !failure.lasts)
        expect(*status == MPI_SUCCESS || may_be_an_error(failed), "%s has no fallback", failed);
    STAND_IN(fake_cuda_fail)("");
    bool reached =
        over_ranks(job.rank == failing_rank && calls_of(pattern) - before >= nth, MPI_MAX);
    expect(restart_contexts() > 0, "after driver call %ld, the program's context is popped", nth);
    check_outcome(&trial, *status, failing_rank, nth);
    if (!reached)
        trial_check_route(&trial, *status);

    trial.route = NULL;                     /* the next call works, if need be by another way */
    if (!job_spans_nodes() || !took("mpi")) /* across nodes, the next go to the MPI too */
        trial_run(&trial);
    trial_close(&trial);
    PMPI_Comm_free(&comm);
    return reached;
}

static void fail_each_call(struct failure failure)
{
    start_gpu();
    for (int rank = 0; rank < job.ranks; rank++) {
        long nth = 1;
        for (int status; call_with_failure(failure, rank, nth, &status);)
            nth++;
        expect(nth > 1, "rank %d made no driver call", rank);
    }
}

/* Whichever driver call fails, all ranks get the right result, or an error, or go to MPI. */
BEHAVIOUR(ranks_fail_or_fall_back_together)
{
    fail_each_call((struct failure){.pattern = "cu*"});
}

/* These leave out cuPointerGetAttributes: only MPI_Allreduce is spared the MPI. */
BEHAVIOUR(a_gpu_that_dies_at_any_call_hangs_nobody)
{
    fail_each_call((struct failure){.pattern = "cu[!P]*", .lasts = true});
}

BEHAVIOUR(shares_fail_or_fall_back_together)
{
    fail_each_call((struct failure){.pattern = "cu[!P]*", .kind = TRIAL_REDUCE});
    fail_each_call((struct failure){.pattern = "cu[!P]*", .kind = TRIAL_LISTED_BLOCKS});
}

/* For calls that go through the host, and so have no other way to fall back to. */
BEHAVIOUR(a_failed_copy_is_an_error)
{
    const struct failure copies = {.pattern = "cuMemcpy*"};
    start_gpu();
    for (int rank = 0; rank < job.ranks; rank++) {
        long nth = 1;
        for (int status; call_with_failure(copies, rank, nth, &status); nth++)
            expect(job.rank != rank || status != MPI_SUCCESS, "copy %ld failed unnoticed", nth);
        expect(nth > 1, "rank %d made no copy", rank);
    }
}

/* A real MPI would crash, or wait for the rank that it has turned away. */
BEHAVIOUR(one_invalid_buffer_sends_all_ranks_to_the_mpi)
{
    const size_t counts[] = {2, 64 * KIB, MIB};
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 4 * MIB);
    for (size_t i = 0; i < LENGTH(counts) * (size_t)job.ranks; i++) {
        trial.count = counts[i % LENGTH(counts)];
        trial_prepare(&trial);
        spare_calls_on(buffer_data(&trial.receive));
        MPI_Allreduce((size_t)job.rank == i / LENGTH(counts) ? NULL : buffer_data(&trial.send),
                      buffer_data(&trial.receive), (int)trial.count, MPI_FLOAT, MPI_SUM,
                      trial.comm);
        spared = NULL;
        expect(took("mpi"), "count %zu: the route is %s", trial.count, last_route());
        trial_check_untouched(&trial);
        trial_run(&trial);
    }
    trial_close(&trial);
}

/* For three nodes. Each fold tells of trouble in its own way, which two nodes' must not undo. */
BEHAVIOUR(any_fold_tells_other_nodes_of_a_failed_copy)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, KIB);
    trial.count = 3;
    for (trial.type = mpi_types; trial.type < mpi_types + mpi_type_count; trial.type++)
        for (trial.op = 0; trial.op < FOLD_OP_COUNT; trial.op++) {
            if (!mpi_type_allows(trial.type, trial.op))
                continue;
            const int first_to_fail = job.ranks - 1 - (int)(reference_random(&trial.seed) % 2);
            trial_prepare(&trial);
            STAND_IN(fake_cuda_fail)(job.rank >= first_to_fail ? "cuMemcpyAsync" : "");
            const int status = trial_call(&trial);
            STAND_IN(fake_cuda_fail)("");
            trial_check_failed(&trial, status);
        }
    trial_close(&trial);
}
