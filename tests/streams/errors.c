/* Calls that are refused, calls that must wait, and mismatches. */
#include "device/allfold/device/comm.h"
#include "tests/streams/call.h"
#include "tests/streams/hold.h"
#include "tests/timeout/culprit.h"

static void expect_unsupported(int error, const char *words)
{
    int class = MPI_SUCCESS;
    PMPI_Error_class(error, &class);
    expect(class == MPI_ERR_UNSUPPORTED_OPERATION || class > MPI_ERR_LASTCODE, "the class is %d",
           class);
    expect_error(error, words);
}

/* For the job's reason. The copies on both sides of the calls must still make a graph. */
BEHAVIOUR(a_call_that_would_wait_leaves_the_capture_valid)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    struct buffer chain[3];
    for (size_t i = 0; i < LENGTH(chain); i++)
        chain[i] = buffer_allocate(TEST_DEVICE, SMALL);
    call_prepare(&call);
    buffer_write(&chain[0], &call.input);

    capture_begin(call.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CUDA(cuMemcpyDtoDAsync((CUdeviceptr)chain[1].base, (CUdeviceptr)chain[0].base, chain[0].bytes,
                           call.stream));
    for (call.collective = ALLREDUCE; call.collective < COLLECTIVES; call.collective++)
        expect_unsupported(call_enqueue(&call), job.reason);
    CUDA(cuMemcpyDtoDAsync((CUdeviceptr)chain[2].base, (CUdeviceptr)chain[1].base, chain[0].bytes,
                           call.stream));
    const struct graph graph = capture_end(call.stream);
    CUDA(cuGraphLaunch(graph.instance, call.stream));
    CUDA(cuStreamSynchronize(call.stream));
    char problem[PROBLEM_BYTES] = "";
    expect(buffer_holds(&chain[2], &call.input, problem), "the graph's copies: %s", problem);
    call.collective = ALLREDUCE;
    call_check_untouched(&call);
    graph_destroy(graph);
    for (size_t i = 0; i < LENGTH(chain); i++)
        buffer_free(&chain[i]);
    call_close(&call);
}

/* Integers sum alike in any order, as across nodes. Nothing waits for the stream but the call. With
 * memory=host the last rank's buffers are still on the GPU. */
BEHAVIOUR(a_call_that_waits_comes_behind_its_stream)
{
    const size_t sizes[] = {SMALL, LARGE};
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    if (job.rank == job.ranks - 1)
        call_move(&call, TEST_DEVICE, TEST_DEVICE);
    struct buffer early = buffer_allocate(TEST_DEVICE, call.send.bytes - BUFFER_SLACK);
    for (size_t i = 0; i < 4 * LENGTH(sizes) * COLLECTIVES; i++) {
        call.collective = (enum collective)(i % COLLECTIVES);
        call_use(&call, ALLFOLD_INT32, sizes[i / COLLECTIVES % LENGTH(sizes)]);
        call_vary(&call);
        call_prepare(&call);
        if (call.send.kind != TEST_HOST && call_input(&call) == buffer_data(&call.send)) {
            early.offset = call.send.offset;
            buffer_write(&early, &call.input);
            buffer_write(&call.send, &call.blank);
            hold_for_a_while(call.stream);
            CUDA(cuMemcpyDtoDAsync((CUdeviceptr)call.send.base, (CUdeviceptr)early.base,
                                   early.bytes, call.stream));
        }
        call_start(&call);
        call_check_result(&call);
    }
    buffer_free(&early);
    call_close(&call);
}

BEHAVIOUR(an_intercommunicator_is_refused)
{
    MPI_Comm half, inter;
    MPI_Comm_split(MPI_COMM_WORLD, job.rank > 0, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, job.rank == 0, 0, &inter);
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    call.comm = inter;
    for (call.collective = ALLREDUCE; call.collective < COLLECTIVES; call.collective++)
        expect_error(call_enqueue(&call), "intercommunicator");
    expect_error(allfold_device_comm_create(inter, &(allfold_device_comm){0}), "intercommunicator");
    call_close(&call);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

/* The culprit makes the call `odd`. All fail, nothing is written, and the next call works. */
static void expect_mismatch(struct call *call, struct call odd)
{
    call_prepare(call);
    expect_error(call_enqueue(job.rank == CULPRIT ? &odd : call), "different");
    CUDA(cuStreamSynchronize(call->stream));
    call_check_untouched(call);
    call_run(call);
}

/* cases.sh holds what the messages must say. */
BEHAVIOUR(a_mismatch_fails_on_all_ranks)
{
    struct call call, odd;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    call.count = 10;
    odd = call, odd.count = LARGE / sizeof(float);
    expect_mismatch(&call, odd);
    odd = call, odd.count = 0;
    expect_mismatch(&call, odd);
    odd = call, odd.element.name = ALLFOLD_INT32;
    expect_mismatch(&call, odd);
    odd = call, odd.op = ALLFOLD_AVG;
    expect_mismatch(&call, odd);
    for (odd = call, odd.collective++; odd.collective < COLLECTIVES; odd.collective++)
        expect_mismatch(&call, odd);
    call.collective = BCAST;
    odd = call, odd.root = 1;
    expect_mismatch(&call, odd);

    call.collective = ALLREDUCE;
    call_prepare(&call);
    expect_error(job.rank == CULPRIT
                     ? allfold_allreduce(buffer_data(&call.send), buffer_data(&call.receive), 10,
                                         ALLFOLD_FLOAT32, ALLFOLD_SUM, call.comm)
                     : call_enqueue(&call),
                 "different");
    call_run(&call);
    call_close(&call);
}

BEHAVIOUR(one_rank_alone_captures)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    call_prepare(&call);
    if (job.rank == CULPRIT)
        capture_begin(call.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    expect_error(call_enqueue(&call), "different");
    if (job.rank == CULPRIT)
        graph_destroy(capture_end(call.stream));
    CUDA(cuStreamSynchronize(call.stream));
    call_check_untouched(&call);
    call_run(&call);
    call_close(&call);
}

BEHAVIOUR(bad_arguments_are_named)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    call_prepare(&call);
    void *in = buffer_data(&call.send), *out = buffer_data(&call.receive), *stream = call.stream;
    MPI_Comm comm = call.comm;
    const allfold_type type = ALLFOLD_FLOAT32;
    for (enum collective each = ALLREDUCE; each < COLLECTIVES; each++) {
        expect_error(enqueue(each, in, out, -1, type, ALLFOLD_SUM, 0, comm, stream), "negative");
        expect_error(enqueue(each, in, out, 1, (allfold_type)0, ALLFOLD_SUM, 0, comm, stream),
                     "unknown type");
        expect_error(enqueue(each, in, job.rank == CULPRIT ? NULL : out, 1, type, ALLFOLD_SUM, 0,
                             comm, stream),
                     "buffer");
        expect_error(enqueue(each, in, out, 1, type, ALLFOLD_SUM, 0, MPI_COMM_NULL, stream),
                     "MPI_COMM_NULL");
        if (each > REDUCE_SCATTER)
            continue;
        expect_error(enqueue(each, in, out, 1, ALLFOLD_INT32, ALLFOLD_AVG, 0, comm, stream),
                     "ALLFOLD_AVG to ALLFOLD_INT32");
        expect_error(enqueue(each, in, out, 1, type, ALLFOLD_SUM_OF_SQUARES, 0, comm, stream),
                     "ALLFOLD_SUM_OF_SQUARES to ALLFOLD_FLOAT32");
    }
    expect_error(allfold_bcast_enqueue(out, 1, type, -1, comm, stream), "root");
    expect_error(allfold_bcast_enqueue(out, 1, type, job.ranks, comm, stream), "root");
    CUDA(cuStreamSynchronize(call.stream));
    call_check_untouched(&call);
    call_run(&call);
    call_close(&call);
}

BEHAVIOUR(a_handle_needs_ranks_that_run_at_once)
{
    allfold_device_comm handle = {0};
    const bool at_once = run_at_once(job.ranks);
    const int error = allfold_device_comm_create(MPI_COMM_WORLD, &handle);
    if (!at_once) {
        expect_unsupported(error, "MPS");
        return;
    }
    expect(error == MPI_SUCCESS && handle.rank == job.rank && handle.size == job.ranks,
           "error %d, rank %d of %d", error, handle.rank, handle.size);
    expect(allfold_device_comm_free(&handle) == MPI_SUCCESS, "the handle cannot be freed");
}
