/* Calls are ordered in their streams and among themselves, and the host runs ahead of them. */
#include "tests/streams/call.h"
#include "tests/streams/hold.h"

static const size_t sizes[] = {SMALL, LARGE};

static void copy_on(CUstream stream, const struct buffer *to, const struct buffer *from)
{
    CUDA(cuMemcpyDtoDAsync((CUdeviceptr)to->base, (CUdeviceptr)from->base, to->bytes, stream));
}

/* Ranks go on one by one, and `late` last. */
static void end_holds(int late)
{
    wait_for_all();
    if (job.rank == late % job.ranks)
        sleep_microseconds(3000);
    hold_end();
}

/* The input comes by a copy before the call, and the result leaves by one behind it. */
static void run_between_copies(struct call *call, int late)
{
    struct buffer early = buffer_allocate(TEST_DEVICE, call->send.bytes - BUFFER_SLACK);
    struct buffer kept = buffer_allocate(TEST_DEVICE, call->send.bytes - BUFFER_SLACK);
    call_run(call);
    call_prepare(call);
    const struct buffer *input = call->collective == BCAST ? &call->receive : &call->send;
    buffer_write(&early, &call->input);
    buffer_write(input, &call->blank);

    hold_begin(call->stream);
    copy_on(call->stream, input, &early);
    call_start(call);
    copy_on(call->stream, &kept, &call->receive);
    end_holds(late);
    call_finish(call);
    char problem[PROBLEM_BYTES] = "";
    expect(buffer_holds(&kept, &call->answer, problem), "the copy behind the call: %s", problem);
    buffer_free(&early);
    buffer_free(&kept);
}

BEHAVIOUR(a_warm_call_returns_while_its_stream_is_held)
{
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        struct call call;
        call_open(&call, MPI_COMM_WORLD, sizes[i]);
        for (call.collective = ALLREDUCE; call.collective < COLLECTIVES; call.collective++)
            run_between_copies(&call, (int)call.collective);
        call_close(&call);
    }
}

BEHAVIOUR(default_streams_are_streams_too)
{
    const CUstream streams[] = {NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        struct call call;
        call_open(&call, MPI_COMM_WORLD, sizes[i]);
        CUstream own = call.stream;
        for (int round = 0; round < (int)LENGTH(streams); round++) {
            call.stream = streams[(round + job.rank) % LENGTH(streams)];
            run_between_copies(&call, round);
        }
        call.stream = own;
        call_close(&call);
    }
}

/* Only the first stream is held. Each later call takes the maximum of the one before's result,
 * which is that result. Ranks change streams at different calls, and destroy them with work in
 * them. */
static void run_chain(struct call *call, struct buffer *links, int length, bool held)
{
    call_prepare(call);
    for (int i = 0; i < length; i++)
        buffer_write(&links[i], &call->blank);
    if (held)
        hold_begin(call->stream);
    call_start(call);
    struct call next = *call;
    next.op = ALLFOLD_MAX;
    for (int i = 0; i < length; i++) {
        if (i == 0 || (i + job.rank) % 3 != 0) {
            if (i > 0)
                CUDA(cuStreamDestroy(next.stream));
            next.stream = new_stream();
        }
        next.send = next.receive;
        next.receive = links[i];
        next.count = i % 2 == 0 && i > 0 ? next.count : next.count - 1;
        call_start(&next);
    }
    if (held)
        end_holds(length);
    CUDA(cuStreamSynchronize(next.stream));
    char problem[PROBLEM_BYTES] = "";
    next.answer.count = next.count;
    expect(buffer_starts_with(&next.receive, &next.answer, problem), "the last call: %s", problem);
    CUDA(cuStreamDestroy(next.stream));
    call_finish(call);
}

/* The calls shrink to 64 KiB and below, so that a push follows another algorithm. */
BEHAVIOUR(calls_keep_their_order_across_streams)
{
    const size_t first = 64 * KIB + 2 * sizeof(float);
    struct call call;
    struct buffer links[6];
    call_open(&call, MPI_COMM_WORLD, first);
    for (size_t i = 0; i < LENGTH(links); i++) {
        struct call warming = call;
        warming.receive = links[i] = buffer_allocate(job.memory, first);
        call_run(&warming);
    }
    call_run(&call);
    for (int round = 0; round < 3; round++)
        run_chain(&call, links, LENGTH(links), round > 0);
    for (size_t i = 0; i < LENGTH(links); i++)
        buffer_free(&links[i]);
    call_close(&call);
}

/* Many calls of mixed algorithms are in the stream before the first runs. */
BEHAVIOUR(the_host_runs_far_ahead)
{
    static struct call calls[12];
    CUstream stream = new_stream();
    for (size_t i = 0; i < LENGTH(calls); i++) {
        call_open(&calls[i], MPI_COMM_WORLD, LARGE);
        CUDA(cuStreamDestroy(calls[i].stream));
        calls[i].stream = stream;
        call_shuffle(&calls[i], sizes[i % 3 == 0]);
        call_run(&calls[i]);
        call_prepare(&calls[i]);
    }
    hold_begin(stream);
    for (size_t i = 0; i < LENGTH(calls); i++)
        call_start(&calls[i]);
    expect(allfold_stream_query(MPI_COMM_WORLD) == MPI_SUCCESS, "the query failed");
    end_holds(1);
    for (size_t i = 0; i < LENGTH(calls); i++) {
        call_finish(&calls[i]);
        buffer_free(&calls[i].send);
        buffer_free(&calls[i].receive);
    }
    CUDA(cuStreamDestroy(stream));
}

BEHAVIOUR(a_communicator_is_freed_with_calls_in_the_stream)
{
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        struct call call;
        call_open(&call, comm, sizes[i]);
        call_run(&call);
        call_prepare(&call);
        hold_begin(call.stream);
        call_start(&call);
        MPI_Comm_free(&comm);
        end_holds(1);
        call_finish(&call);
        call_close(&call);
    }
}
