/* ALLFOLD_CHECK=nan on a stream. Each finding has an element of its own, by which cases.sh knows
 * its message. */
#include <math.h>

#include "tests/streams/call.h"
#include "tests/timeout/culprit.h"

static float *float_at(void *data, size_t element)
{
    return (float *)data + element;
}

static void prepare_with_nan(struct call *call, size_t element)
{
    call_prepare(call);
    if (job.rank == CULPRIT)
        test_memory_write(job.memory, float_at(call_input(call), element), &(float){NAN},
                          sizeof(float));
}

static void expect_nan_to_spread(const struct call *call, size_t element)
{
    float value = 0;
    CUDA(cuStreamSynchronize(call->stream));
    test_memory_read(job.memory, &value,
                     float_at(buffer_data(&call->receive), element % call->count), sizeof value);
    const bool gets_it = call->collective == ALLREDUCE || element / call->count == (size_t)job.rank;
    expect((isnan(value) != 0) == gets_it, "element %zu is %g", element, value);
    wait_for_all();
}

/* Elements 101 to 104 of small calls, and 20101 to 20104 of large ones. */
static void find_nans(size_t block_bytes, size_t element)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, block_bytes);
    call_run(&call);
    for (int round = 0; round < 4; round++) {
        call.in_place = round % 2 == 1;
        call.op = round == 2 ? ALLFOLD_AVG : ALLFOLD_SUM;
        const struct graph graph = round == 3 ? call_capture(&call) : (struct graph){0};
        prepare_with_nan(&call, ++element);
        if (graph.instance != NULL)
            CUDA(cuGraphLaunch(graph.instance, call.stream));
        else
            call_start(&call);
        expect_nan_to_spread(&call, element);

        call_prepare(&call);
        expect_error(round == 1 ? allfold_stream_query(call.comm) : call_enqueue(&call), "NaN");
        expect_bad_value_at(CULPRIT, element);
        CUDA(cuStreamSynchronize(call.stream));
        call_check_untouched(&call);
        call_run(&call);
        if (graph.instance != NULL) {
            call_replay(&call, graph);
            graph_destroy(graph);
        }
        expect(allfold_stream_query(call.comm) == MPI_SUCCESS, "a finding is reported twice");
    }
    call_close(&call);
}

BEHAVIOUR(the_next_call_names_a_nan)
{
    find_nans(SMALL, 100);
    find_nans(LARGE, 20100);
}

/* In the second block: elements 257 and 25007 of the send buffer. */
BEHAVIOUR(a_nan_in_a_later_block_is_named)
{
    const size_t sizes[] = {SMALL, LARGE};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        struct call call;
        call_open(&call, MPI_COMM_WORLD, sizes[i]);
        call.collective = REDUCE_SCATTER;
        call_run(&call);
        prepare_with_nan(&call, call.count + 7);
        call_start(&call);
        expect_nan_to_spread(&call, call.count + 7);
        expect_error(allfold_stream_query(call.comm), "NaN");
        expect_bad_value_at(CULPRIT, call.count + 7);
        call_run(&call);
        call_close(&call);
    }
}

/* With ALLFOLD_CHECK_ACTION=warn: element 77. */
BEHAVIOUR(a_warning_stops_no_call)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, job.largest);
    prepare_with_nan(&call, 77);
    call_start(&call);
    expect_nan_to_spread(&call, 77);
    call_run(&call);
    expect(allfold_stream_query(call.comm) == MPI_SUCCESS, "the query failed");
    call_close(&call);
}
