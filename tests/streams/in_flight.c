/* What a program, or Allfold's own thread, does while a call waits on the GPU. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/mpi/stand_in.h"
#include "tests/streams/call.h"
#include "tests/streams/hold.h"
#include "tests/timeout/culprit.h"

static const size_t sizes[] = {SMALL, LARGE};

/* On a real card, they take a while by themselves. */
static void delay_closes(uint64_t nanoseconds)
{
    if (dlsym(RTLD_DEFAULT, "fake_cuda_delay_closes") != NULL)
        STAND_IN(fake_cuda_delay_closes)(nanoseconds);
}

/* The first rank frees communicators, whose channels Allfold's thread closes if the context is
 * idle. Just then it adds work that ends only after its next launch: a call, which the others'
 * streams are kept from, or a host function. */
static void launch_while_closing(bool calls)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    call_run(&call);
    CUstream aside = new_stream();
    struct buffer scrap = buffer_allocate(TEST_DEVICE, SMALL);
    capture_begin(aside, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CUDA(cuMemsetD8Async((CUdeviceptr)scrap.base, 0, SMALL, aside));
    const struct graph launch = capture_end(aside);
    const bool holds = (job.rank != 0) == calls;
    delay_closes(job.rank == 0 ? 2000000 : 0);
    for (unsigned round = 0; round < 20; round++) {
        MPI_Comm comms[4];
        for (size_t i = 0; i < LENGTH(comms); i++) {
            struct call other = call;
            MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
            other.comm = comms[i];
            call_start(&other);
        }
        CUDA(cuGraphLaunch(launch.instance, call.stream));
        CUDA(cuStreamSynchronize(call.stream));
        call_prepare(&call);
        if (holds && calls)
            hold_begin(call.stream);
        wait_for_all();
        for (size_t i = 0; i < LENGTH(comms); i++)
            MPI_Comm_free(&comms[i]);
        sleep_microseconds((long)round * 50);
        if (calls)
            expect(call_enqueue(&call) == MPI_SUCCESS, "the call failed");
        else if (holds)
            hold_begin(call.stream);
        CUDA(cuGraphLaunch(launch.instance, aside));
        wait_for_all();
        if (holds)
            hold_end();
        if (calls)
            call_finish(&call);
        CUDA(cuCtxSynchronize());
    }
    delay_closes(0);
    graph_destroy(launch);
    buffer_free(&scrap);
    CUDA(cuStreamDestroy(aside));
    call_close(&call);
}

BEHAVIOUR(a_call_comes_while_channels_close)
{
    launch_while_closing(true);
}

BEHAVIOUR(a_host_function_comes_while_channels_close)
{
    launch_while_closing(false);
}

struct worker {
    struct call call;
    CUcontext context;
    pthread_t thread;
};

static void *enqueue_often(void *argument)
{
    const struct worker *worker = argument;
    CUDA(cuCtxSetCurrent(worker->context));
    for (unsigned step = 0; step < job.steps; step++)
        call_start(&worker->call);
    CUDA(cuStreamSynchronize(worker->call.stream));
    return NULL;
}

/* Put it first, and the threads also race for the first call in the context. */
BEHAVIOUR(threads_enqueue_on_their_own_communicators)
{
    static struct worker workers[3];
    require_threads();
    for (size_t i = 0; i < LENGTH(workers); i++) {
        call_open(&workers[i].call, duplicate("worker"), sizes[i % LENGTH(sizes)]);
        workers[i].call.collective = (enum collective)i;
        CUDA(cuCtxGetCurrent(&workers[i].context));
    }
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < LENGTH(workers); i++)
            call_prepare(&workers[i].call);
        for (size_t i = 0; i < LENGTH(workers); i++)
            if (pthread_create(&workers[i].thread, NULL, enqueue_often, &workers[i]) != 0)
                give_up("cannot start a thread");
        for (size_t i = 0; i < LENGTH(workers); i++)
            pthread_join(workers[i].thread, NULL);
        for (size_t i = 0; i < LENGTH(workers); i++)
            call_check_result(&workers[i].call);
    }
    for (size_t i = 0; i < LENGTH(workers); i++) {
        call_close(&workers[i].call);
        MPI_Comm_free(&workers[i].call.comm);
    }
}

/* A free waits for the context's work, which here includes a peer's fold. */
BEHAVIOUR(a_send_buffer_is_freed_with_its_call_in_flight)
{
    for (int round = 0; round < 2 * job.ranks; round++) {
        struct call call;
        call_open(&call, MPI_COMM_WORLD, sizes[round / job.ranks]);
        call_run(&call);
        call_prepare(&call);
        if (job.rank == round % job.ranks)
            hold_for_a_while(call.stream);
        call_start(&call);
        buffer_free(&call.send);
        call.send = buffer_allocate(job.memory, LARGE);
        buffer_write(&call.send, &call.blank);
        call.in_place = true; /* for the check: the send buffer is gone */
        call_finish(&call);
        call_close(&call);
    }
}

/* The second call has a buffer on the host, and takes the maximum of the first one's result. */
BEHAVIOUR(a_call_that_waits_comes_behind_other_streams)
{
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        struct call call;
        call_open(&call, MPI_COMM_WORLD, sizes[i]);
        call_run(&call);
        call_prepare(&call);
        struct call next = call;
        next.stream = new_stream();
        next.op = ALLFOLD_MAX;
        next.send = call.receive;
        next.receive = buffer_allocate(TEST_HOST, sizes[i]);
        buffer_write(&next.receive, &call.blank);
        hold_for_a_while(call.stream);
        call_start(&call);
        expect(call_enqueue(&next) == MPI_SUCCESS && took("waiting"), "it took %s", last_route());
        next.input = call.answer;
        call_check_result(&next);
        call_finish(&call);
        buffer_free(&next.receive);
        CUDA(cuStreamDestroy(next.stream));
        call_close(&call);
    }
}

static struct call last_calls[LENGTH(sizes)];

static void finish_last_calls(void)
{
    char problem[PROBLEM_BYTES] = "";
    if (job.rank == CULPRIT)
        hold_end();
    for (const struct call *call = last_calls; call < last_calls + LENGTH(last_calls); call++) {
        CUDA(cuStreamSynchronize(call->stream));
        if (!buffer_holds(&call->receive, &call->answer, problem))
            give_up("%s", problem);
    }
    dprintf(STDOUT_FILENO, "the calls have ended after MPI_Finalize\n");
}

/* Put it last: the culprit's stream is held until the process exits. */
BEHAVIOUR(mpi_ends_with_calls_in_flight)
{
    for (size_t i = 0; i < LENGTH(last_calls); i++) {
        call_open(&last_calls[i], MPI_COMM_WORLD, sizes[i]);
        call_run(&last_calls[i]);
        call_prepare(&last_calls[i]);
    }
    if (job.rank == CULPRIT)
        hold_begin(last_calls[0].stream);
    for (size_t i = 0; i < LENGTH(last_calls); i++)
        call_start(&last_calls[i]);
    expect(atexit(finish_last_calls) == 0, "atexit failed");
}
