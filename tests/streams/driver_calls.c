/* What only the stand-in driver can show: what is held, and driver calls that fail. */
#include <stdio.h>

#include "tests/mpi/stand_in.h"
#include "tests/streams/call.h"
#include "tests/streams/hold.h"

struct holdings {
    uint64_t mappings;
    size_t free_bytes;
};

static struct holdings holdings(void)
{
    expect(allfold_release(MPI_COMM_WORLD) == MPI_SUCCESS, "the release failed");
    wait_for_all();
    return (struct holdings){STAND_IN(fake_cuda_held)("mappings") +
                                 STAND_IN(fake_cuda_held)("imports"),
                             test_gpu_free_bytes()};
}

/* A thread of Allfold's may give things back, a little later. */
static void expect_holdings(struct holdings before)
{
    struct holdings now;
    bool more;
    int tries = 0;
    do {
        sleep_microseconds(10000);
        now = holdings();
        more = now.mappings > before.mappings || now.free_bytes < before.free_bytes;
    } while (over_ranks(more, MPI_LOR) && ++tries < 300);
    expect(!more, "%d mappings and %lld bytes more are held", (int)(now.mappings - before.mappings),
           (long long)before.free_bytes - (long long)now.free_bytes);
}

static void use_a_communicator(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct call call;
    call_open(&call, comm, LARGE);
    call_run(&call);
    const struct graph graph = call_capture(&call);
    MPI_Comm_free(&comm);
    call_replay(&call, graph);
    graph_destroy(graph);
    call_close(&call);
}

BEHAVIOUR(nothing_outlasts_its_graph_and_communicator)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    call_run(&call);
    const struct holdings before = holdings();
    struct graph graphs[3];
    for (size_t i = 0; i < LENGTH(graphs); i++)
        graphs[i] = call_capture(&call);
    expect(holdings().free_bytes < before.free_bytes, "the graphs hold no memory");
    for (size_t i = 0; i < LENGTH(graphs); i++) {
        call_replay(&call, graphs[i]);
        graph_destroy(graphs[i]);
    }
    expect_holdings(before);
    for (int i = 0; i < 5; i++)
        use_a_communicator();
    expect_holdings(before);
    call_close(&call);
}

BEHAVIOUR(the_channels_run_out_with_an_error)
{
    static struct graph graphs[257];
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    call_run(&call);
    const struct holdings before = holdings();
    size_t made = 0;
    int error = MPI_SUCCESS;
    while (error == MPI_SUCCESS && made < LENGTH(graphs)) {
        capture_begin(call.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        error = call_enqueue(&call);
        graphs[made++] = capture_end(call.stream);
    }
    expect(made > 250, "only %zu graphs can be made", made - 1);
    expect_error(error, "no channel left");
    call_replay(&call, graphs[0]);
    while (made > 0)
        graph_destroy(graphs[--made]);
    expect_holdings(before);
    graphs[0] = call_capture(&call);
    call_replay(&call, graphs[0]);
    graph_destroy(graphs[0]);
    call_close(&call);
}

BEHAVIOUR(a_warm_call_sets_nothing_up)
{
    const char *const unwanted[] = {"cuMemAlloc*", "cuIpc*", "cuModule*", "cu*Synchronize",
                                    "cuMemHostRegister"};
    const size_t sizes[] = {SMALL, LARGE};
    for (size_t size = 0; size < LENGTH(sizes); size++) {
        struct call call;
        call_open(&call, MPI_COMM_WORLD, sizes[size]);
        call_run(&call);
        for (size_t i = 0; i < LENGTH(unwanted); i++) {
            call_prepare(&call);
            const uint64_t before = STAND_IN(fake_cuda_calls)(unwanted[i]);
            call_start(&call);
            expect(STAND_IN(fake_cuda_calls)(unwanted[i]) == before, "it calls %s", unwanted[i]);
            call_finish(&call);
        }
        call_close(&call);
    }
}

/* The channel of the freed communicator cannot be closed while the stream is held. */
BEHAVIOUR(a_context_that_is_never_idle_maps_new_buffers)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct call old, call;
    call_open(&old, comm, LARGE);
    call_open(&call, MPI_COMM_WORLD, LARGE);
    call_run(&old);
    old.comm = MPI_COMM_WORLD;
    call_run(&old);
    call_prepare(&call);
    hold_begin(call.stream);
    MPI_Comm_free(&comm);
    for (int i = 0; i < 40; i++)
        call_start(&call);
    expect(strcmp(last_detail(), "mapped") == 0, "the last call is %s", last_detail());
    hold_end();
    call_finish(&call);
    call_close(&old);
    call_close(&call);
}

/* As a driver may answer of memory that the graph has yet to allocate. */
BEHAVIOUR(a_captured_buffer_may_be_unknown_to_the_driver)
{
    const size_t sizes[] = {SMALL, LARGE};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        struct call call;
        call_open(&call, MPI_COMM_WORLD, sizes[i]);
        call_move(&call, TEST_POOL, TEST_POOL);
        STAND_IN(fake_cuda_fail)("cuPointerGetAttributes");
        const struct graph graph = call_capture(&call);
        STAND_IN(fake_cuda_fail)("");
        call_replay(&call, graph);
        graph_destroy(graph);
        call_close(&call);
    }
}

#define LOOK_UP "cuModuleGetFunction"

/* A first call in a new context, in which one rank's nth driver call fails. Returns how far to move
 * on: 0 if that rank made fewer, and past the look-ups of kernels, which are all alike. */
static int call_with_failure(size_t block_bytes, bool captured, int failing_rank, int nth)
{
    char rule[32];
    snprintf(rule, sizeof rule, "cu[!P]*:%d", nth);
    test_gpu_reset();
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct call call;
    call_open(&call, comm, block_bytes);
    call_prepare(&call);
    if (captured)
        capture_begin(call.stream, CU_STREAM_CAPTURE_MODE_RELAXED);

    uint64_t look_ups = STAND_IN(fake_cuda_calls)(LOOK_UP);
    STAND_IN(fake_cuda_fail)(job.rank == failing_rank ? rule : "");
    int error = call_enqueue(&call);
    char failed[64];
    snprintf(failed, sizeof failed, "%s", STAND_IN(fake_cuda_first_failure)());
    STAND_IN(fake_cuda_fail)("");
    look_ups = STAND_IN(fake_cuda_calls)(LOOK_UP) - look_ups;
    test_gpu_start(job.rank % job.devices);
    if (captured) {
        const struct graph graph = capture_end(call.stream);
        CUDA(cuGraphLaunch(graph.instance, call.stream));
        CUDA(cuStreamSynchronize(call.stream));
        graph_destroy(graph);
    }
    CUDA(cuStreamSynchronize(call.stream));
    wait_for_all();
    const int later = allfold_stream_query(comm);
    error = error != MPI_SUCCESS ? error : later;
    expect((handled_errors() > 0) == (error != MPI_SUCCESS), "the handler misses an error");
    const int failures = (int)over_ranks(error != MPI_SUCCESS, MPI_SUM);
    expect(failures % job.ranks == 0, "after driver call %d of rank %d (%s), %d ranks fail", nth,
           failing_rank, failed, failures);
    if (failures == 0)
        call_check_result(&call);
    /* The failing rank has stopped at its failure, and the others have looked all up. */
    const int left = (int)over_ranks((long)look_ups, MPI_MAX) - (int)look_ups;
    const int step =
        (int)over_ranks(strcmp(failed, LOOK_UP) == 0 ? 1 + left : failed[0] != '\0', MPI_MAX);
    expect(step > 0 || failures == 0, "the call fails by itself");
    call_close(&call);
    MPI_Comm_free(&comm);
    return step;
}

/* All ranks get the right result, or all get an error, and no stream waits for ever. */
BEHAVIOUR(any_driver_call_may_fail)
{
    start_gpu();
    for (int round = 0; round < 4 * job.ranks; round++) {
        int nth = 1;
        for (int step = 1; step > 0; nth += step)
            step = call_with_failure(round & 1 ? LARGE : SMALL, round & 2, round / 4, nth);
        expect(nth > 1, "rank %d made no driver call", round / 4);
    }
}

/* On a time-sliced card only the executor launches kernels. steps= is how many ranks are that. */
BEHAVIOUR(a_pair_takes_turns_to_fold)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    call_run(&call);
    for (int i = 0, last = -1; i < 6; i++) {
        const uint64_t before = STAND_IN(fake_cuda_calls)("cuLaunchKernelEx");
        call_run(&call);
        const int folds = STAND_IN(fake_cuda_calls)("cuLaunchKernelEx") > before;
        expect((last < 0 || (folds != last) == (job.steps == 2)) && over_ranks(folds, MPI_SUM) == 1,
               "call %d: folds is %d", i, folds);
        last = folds;
    }
    call_close(&call);
}
