/* A rank calls in time, but its stream never gets to the call. cases.sh holds what the messages
 * must say. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/streams/call.h"
#include "tests/streams/hold.h"
#include "tests/timeout/culprit.h"

static void time_out(const char *name, size_t block_bytes, bool captured)
{
    struct call call;
    call_open(&call, duplicate(name), block_bytes);
    wait_for_all();
    call_run(&call);
    const struct graph graph = captured ? call_capture(&call) : (struct graph){0};
    wait_for_all();
    if (job.rank == CULPRIT)
        hold_begin(call.stream);
    for (int i = 0; i < 3; i++)
        if (captured)
            CUDA(cuGraphLaunch(graph.instance, call.stream));
        else
            call_start(&call);
    if (job.rank != CULPRIT)
        CUDA(cuStreamSynchronize(call.stream));
    wait_for_all();
    if (job.rank == CULPRIT)
        hold_end();
    CUDA(cuStreamSynchronize(call.stream));
    wait_for_all();

    expect_error(captured ? allfold_stream_query(call.comm) : call_enqueue(&call), "timed out");
    expect_error(call_enqueue(&call), "timed out");
    expect_error(MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, call.comm),
                 "timed out");
    if (captured)
        graph_destroy(graph);
    MPI_Comm_free(&call.comm);

    call.comm = MPI_COMM_WORLD;
    wait_for_all();
    call_run(&call);
    call_close(&call);
}

/* These four need ALLFOLD_TIMEOUT. */
BEHAVIOUR(a_small_call_times_out)
{
    time_out("small", SMALL, false);
}

BEHAVIOUR(a_large_call_times_out)
{
    time_out("large", LARGE, false);
}

BEHAVIOUR(a_graph_times_out)
{
    time_out("graph", LARGE, true);
}

/* Its channel is out of step, and must not serve the next graph. */
BEHAVIOUR(a_graph_is_replayed_unequally_often)
{
    struct call call;
    call_open(&call, duplicate("unequal"), SMALL);
    wait_for_all();
    const struct graph graph = call_capture(&call);
    call_replay(&call, graph);
    if (job.rank != CULPRIT)
        CUDA(cuGraphLaunch(graph.instance, call.stream));
    graph_destroy(graph);
    CUDA(cuStreamSynchronize(call.stream));
    wait_for_all();
    capture_begin(call.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    expect_error(call_enqueue(&call), "timed out");
    graph_destroy(capture_end(call.stream));
    call_close(&call);
    MPI_Comm_free(&call.comm);
}

/* For the stand-in alone, with TEST_UNREAPED on the culprit, and with a block of largest=. */
BEHAVIOUR(a_rank_dies_with_a_call_in_its_stream)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, job.largest);
    call_run(&call);
    if (job.rank == CULPRIT)
        hold_begin(call.stream);
    call_start(&call);
    wait_for_all();
    if (job.rank == CULPRIT)
        raise(SIGKILL);
    CUDA(cuStreamSynchronize(call.stream));
    if (call_enqueue(&call) != MPI_SUCCESS)
        dprintf(STDOUT_FILENO, "the stream has ended, and the next call has failed\n");
    PMPI_Abort(MPI_COMM_WORLD, 1);
}
