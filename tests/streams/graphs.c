/* Calls in CUDA graphs, and what a graph keeps alive. */
#include "tests/streams/call.h"
#include "tests/support/resident.h"

static const size_t sizes[] = {SMALL, LARGE};

/* Put it first, and its first capture is also the first call in the context. */
BEHAVIOUR(a_first_call_is_captured_in_any_mode)
{
    const CUstreamCaptureMode modes[] = {CU_STREAM_CAPTURE_MODE_GLOBAL,
                                         CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                         CU_STREAM_CAPTURE_MODE_RELAXED};
    for (size_t i = 0; i < LENGTH(modes) * LENGTH(sizes); i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        struct call call;
        call_open(&call, comm, sizes[i % LENGTH(sizes)]);
        call_prepare(&call);
        capture_begin(call.stream, modes[i / LENGTH(sizes)]);
        call_start(&call);
        const struct graph graph = capture_end(call.stream);
        CUDA(cuStreamSynchronize(call.stream));
        call_check_untouched(&call);
        for (int replay = 0; replay < 3; replay++)
            call_replay(&call, graph);
        graph_destroy(graph);
        call_close(&call);
        MPI_Comm_free(&comm);
    }
}

BEHAVIOUR(any_call_is_replayed)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    CUstream own = call.stream;
    for (size_t i = 0; i < LENGTH(sizes) * COLLECTIVES; i++) {
        call_shuffle(&call, sizes[i / COLLECTIVES]);
        call.collective = (enum collective)(i % COLLECTIVES);
        call.stream = i % 3 == 0 ? CU_STREAM_PER_THREAD : own;
        const struct graph graph = call_capture(&call);
        call.stream = own;
        for (int replay = 0; replay < 3; replay++)
            call_replay(&call, graph);
        call_run(&call);
        call_replay(&call, graph);
        graph_destroy(graph);
    }
    call_close(&call);
}

static void wait_for_stream(CUstream waiter, CUstream other)
{
    CUevent event = NULL;
    CUDA(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CUDA(cuEventRecord(event, other));
    CUDA(cuStreamWaitEvent(waiter, event, 0));
    CUDA(cuEventDestroy(event));
}

enum { BRANCHES = 4 };

/* On one communicator, or on two in turn. Each pair has a small call and a large one. */
static void open_branches(struct call *calls, MPI_Comm other)
{
    for (size_t i = 0; i < BRANCHES; i++) {
        call_open(&calls[i], i % 2 == 0 ? MPI_COMM_WORLD : other, LARGE);
        call_shuffle(&calls[i], sizes[(i + i / 2) % 2]);
    }
}

/* Nothing of the program's orders the branches, so Allfold must, where they share a channel. */
BEHAVIOUR(a_capture_forks_and_joins)
{
    static struct call calls[BRANCHES];
    open_branches(calls, MPI_COMM_WORLD);
    CUstream origin = calls[0].stream;
    capture_begin(origin, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (size_t i = 1; i < BRANCHES; i++)
        wait_for_stream(calls[i].stream, origin);
    for (size_t i = 0; i < BRANCHES; i++)
        call_start(&calls[i]);
    for (size_t i = 1; i < BRANCHES; i++)
        wait_for_stream(origin, calls[i].stream);
    const struct graph graph = capture_end(origin);
    for (int replay = 0; replay < 5; replay++) {
        for (size_t i = 0; i < BRANCHES; i++)
            call_prepare(&calls[i]);
        CUDA(cuGraphLaunch(graph.instance, origin));
        for (size_t i = 0; i < BRANCHES; i++)
            call_finish(&calls[i]);
    }
    graph_destroy(graph);
    for (size_t i = 0; i < BRANCHES; i++)
        call_close(&calls[i]);
}

/* The last branch is not captured. All ranks launch in one order: a real driver may put two streams
 * in one queue. */
BEHAVIOUR(graphs_and_communicators_run_side_by_side)
{
    static struct call calls[BRANCHES];
    struct graph graphs[BRANCHES - 1];
    MPI_Comm other;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    open_branches(calls, other);
    for (size_t i = 0; i < LENGTH(graphs); i++)
        graphs[i] = call_capture(&calls[i]);
    call_run(&calls[BRANCHES - 1]);
    for (size_t round = 0; round < 8; round++) {
        for (size_t i = 0; i < BRANCHES; i++)
            call_prepare(&calls[i]);
        for (size_t turn = 0; turn < BRANCHES; turn++) {
            const size_t i = (round + turn) % BRANCHES;
            if (i < LENGTH(graphs))
                CUDA(cuGraphLaunch(graphs[i].instance, calls[i].stream));
            else
                call_start(&calls[i]);
        }
        for (size_t turn = 0; turn < BRANCHES; turn++)
            CUDA(cuStreamSynchronize(calls[(round + turn) % BRANCHES].stream));
        for (size_t i = 0; i < BRANCHES; i++)
            call_check_result(&calls[i]);
    }
    for (size_t i = 0; i < LENGTH(graphs); i++)
        graph_destroy(graphs[i]);
    for (size_t i = 0; i < BRANCHES; i++)
        call_close(&calls[i]);
    MPI_Comm_free(&other);
}

/* Other buffers on another communicator, to take whatever has been given up too early. They may
 * find the cache full, so their algorithm is open. */
static void use_other_buffers(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct call calls[3];
    for (size_t i = 0; i < LENGTH(calls); i++) {
        call_open(&calls[i], comm, MIB / 2);
        call_prepare(&calls[i]);
        expect(call_enqueue(&calls[i]) == MPI_SUCCESS && took(job.route), "another call failed");
        call_finish(&calls[i]);
    }
    for (size_t i = 0; i < LENGTH(calls); i++)
        call_close(&calls[i]);
    MPI_Comm_free(&comm);
}

/* Also for an ALLFOLD_GPU_CACHE of 8M. */
BEHAVIOUR(an_instance_outlives_all_else)
{
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        struct call call;
        call_open(&call, comm, sizes[i]);
        const struct graph graph = call_capture(&call);
        CUDA(cuGraphDestroy(graph.graph));
        use_other_buffers();
        call_replay(&call, graph);
        expect(allfold_release(comm) == MPI_SUCCESS, "the release failed");
        call_replay(&call, graph);
        MPI_Comm_free(&comm);
        use_other_buffers();
        expect(allfold_release(MPI_COMM_WORLD) == MPI_SUCCESS, "the release failed");
        call_replay(&call, graph);

        /* The driver lets a launch outlive the instance. */
        call_prepare(&call);
        CUDA(cuGraphLaunch(graph.instance, call.stream));
        CUDA(cuGraphExecDestroy(graph.instance));
        call_finish(&call);
        call_close(&call);
    }
}

/* The executor is the first to return from the call. */
BEHAVIOUR(a_release_follows_a_capture_at_once)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    for (unsigned round = 0; round < job.steps; round++) {
        capture_begin(call.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        const int error = call_enqueue(&call);
        const struct graph graph = capture_end(call.stream);
        expect(error == MPI_SUCCESS && strstr(last_detail(), "mapped"), "it is %s", last_detail());
        expect(allfold_release(call.comm) == MPI_SUCCESS, "the release failed");
        call_replay(&call, graph);
        graph_destroy(graph);
        sleep_microseconds(3000);
    }
    call_close(&call);
}

/* Each capture has other buffers and another operator, and its graph is destroyed at once. */
BEHAVIOUR(an_instance_is_updated_from_a_new_capture)
{
    static struct call calls[2];
    for (size_t size = 0; size < LENGTH(sizes); size++) {
        for (size_t i = 0; i < LENGTH(calls); i++)
            call_open(&calls[i], MPI_COMM_WORLD, sizes[size]);
        calls[1].op = ALLFOLD_MAX;
        struct graph graph = call_capture(&calls[0]);
        for (size_t round = 1; round <= 12; round++) {
            struct call *call = &calls[round % LENGTH(calls)];
            const struct graph next = call_capture(call);
            CUDA(cuGraphExecUpdate(graph.instance, next.graph, &(CUgraphExecUpdateResultInfo){0}));
            graph_destroy(next);
            expect(allfold_release(call->comm) == MPI_SUCCESS, "the release failed");
            sleep_microseconds(2000);
            call_replay(call, graph);
            call_replay(call, graph);
        }
        graph_destroy(graph);
        for (size_t i = 0; i < LENGTH(calls); i++)
            call_close(&calls[i]);
    }
}

/* Free memory is the card's, and a driver tells of a graph's end when it likes: so there is room
 * for some channels of each rank. */
static void expect_free(size_t before, size_t room_of_a_rank, int tries)
{
    const size_t least = before - room_of_a_rank * (size_t)job.ranks;
    wait_for_all();
    while (tries-- > 0 && test_gpu_free_bytes() < least)
        sleep_microseconds(10000);
    const size_t now = test_gpu_free_bytes();
    expect(now >= least, "%zu MiB less are free", (before - now) / MIB);
}

/* Nothing can be freed while the first rank, the last or all have a kernel running. */
BEHAVIOUR(graphs_come_and_go_beside_a_kernel)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    call_run(&call);
    for (int round = 0; round < 3; round++) {
        const bool is_busy = round == 2 || job.rank == round * (job.ranks - 1);
        struct resident resident = is_busy ? resident_launch(false) : (struct resident){0};
        wait_for_all();
        const size_t free_bytes = test_gpu_free_bytes();
        for (size_t step = 0; step < 40; step++) {
            struct graph graphs[4];
            const size_t count = 1 + step % LENGTH(graphs);
            call_use(&call, ALLFOLD_FLOAT32, sizes[step % 3 == 0]);
            for (size_t i = 0; i < count; i++)
                graphs[i] = call_capture(&call);
            for (size_t i = 0; i < count; i++) {
                call_replay(&call, graphs[i]);
                graph_destroy(graphs[i]);
            }
        }
        expect_free(free_bytes, 48 * MIB, 0);
        wait_for_all();
        expect(!is_busy || resident_release(&resident), "something waited for the kernel");
        expect_free(free_bytes, 4 * MIB, 300);
    }
    call_close(&call);
}

/* More than a rank has channels. */
BEHAVIOUR(hundreds_of_graphs_come_and_go)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    size_t free_bytes = 0;
    for (size_t i = 0; i < 300; i++) {
        call_use(&call, ALLFOLD_FLOAT64, sizes[i % 8 == 0]);
        const struct graph graph = call_capture(&call);
        call_replay(&call, graph);
        graph_destroy(graph);
        if (i == 10)
            free_bytes = test_gpu_free_bytes();
    }
    expect_free(free_bytes, 16 * MIB, 300);
    call_close(&call);
}
