#include "tools/bench/loop.h"

#include "tools/bench/job.h"
#include "tools/bench/nccl.h"

#include <math.h>

/* Long enough to hide its launch and the wait for its end. Contestants differ in length, since on a
 * time-sliced card one can be a hundred times slower than another. */
enum { FEWEST_STEPS = 4, MOST_STEPS = 100 };
static const double LOOP_SECONDS = 5e-3;

static int allfold_sum(const struct loop *loop)
{
    const struct step_args *args = &loop->args;
    const void *send = args->input == args->result ? MPI_IN_PLACE : args->input;
    if (loop->mode != MODE_BLOCKING)
        return allfold_allreduce_enqueue(send, args->result, args->count, ALLFOLD_FLOAT32,
                                         ALLFOLD_SUM, job.comm, loop->stream->handle);
    return MPI_Allreduce(send, args->result, (int)args->count, MPI_FLOAT, MPI_SUM, job.comm);
}

/* A blocking step waits once: before Allfold's call, or after NCCL's. */
static int step(const struct loop *loop)
{
    if (loop->fused) {
        loop->stream->step_fused(loop->args, loop->comm);
        return MPI_SUCCESS;
    }
    loop->stream->step(loop->args);
    if (contestant_is_nccl(loop->who))
        nccl_sum(loop->args.input, loop->args.result, loop->args.count, loop->stream->handle);
    if (loop->mode == MODE_BLOCKING)
        loop->stream->wait();
    return loop->who == ALLFOLD ? allfold_sum(loop) : MPI_SUCCESS;
}

static int all_steps(struct loop *loop)
{
    int status = MPI_SUCCESS;
    for (int i = 0; i < loop->steps && status == MPI_SUCCESS; i++)
        status = step(loop);
    loop->route = allfold_last_route();
    loop->detail = allfold_last_detail();
    return status;
}

void loop_run(struct loop *loop)
{
    if (loop->graph)
        loop->stream->graph_launch(loop->graph);
    else
        all_steps(loop);
    loop->stream->wait();
}

static void choose_steps(struct loop *loop)
{
    /* The first step connects the ranks. */
    loop->steps = 1;
    loop_run(loop);
    loop->steps = FEWEST_STEPS;
    double start = job_line_up();
    loop_run(loop);
    double pace = (job_clock() - start) / FEWEST_STEPS;
    job_slowest(&pace, 1);
    loop->steps = (int)fmin(fmax(LOOP_SECONDS / pace, FEWEST_STEPS), MOST_STEPS);
}

static int make_device_comm(struct loop *loop)
{
    int status = allfold_device_comm_create(job.comm, &loop->comm);
    loop->fused = status == MPI_SUCCESS;
    return status;
}

static int capture(struct loop *loop)
{
    loop->stream->capture_begin();
    int status = all_steps(loop);
    loop->graph = loop->stream->capture_end(status == MPI_SUCCESS);
    return status;
}

/* For what Allfold refuses in some jobs, which is no reason to end the benchmark. */
static bool attempt(int (*action)(struct loop *), struct loop *loop)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    PMPI_Comm_set_errhandler(job.comm, MPI_ERRORS_RETURN);
    int status = action(loop);
    PMPI_Comm_set_errhandler(job.comm, MPI_ERRORS_ARE_FATAL);
    if (status != MPI_SUCCESS)
        PMPI_Error_string(status, text, &length);
    return job_can_run(loop->mode == MODE_KERNEL ? "Allfold in a kernel" : "Allfold in a graph",
                       status == MPI_SUCCESS ? NULL : text);
}

bool loop_begin(struct loop *loop)
{
    if (loop->mode == MODE_KERNEL && loop->who == ALLFOLD && !attempt(make_device_comm, loop))
        return false;
    choose_steps(loop);
    return loop->mode == MODE_BLOCKING || loop->mode == MODE_STREAM || attempt(capture, loop);
}

void loop_end(struct loop *loop)
{
    if (!loop->stream)
        return;
    if (loop->graph)
        loop->stream->graph_free(loop->graph);
    if (loop->fused)
        allfold_device_comm_free(&loop->comm);
    *loop = (struct loop){0};
}

double loop_result(const struct loop *loop, double start)
{
    long value = (long)start;
    for (int i = 0; i < loop->steps; i++) {
        long sum = 0;
        for (int rank = 0; rank < job.ranks; rank++)
            sum += (value + rank + 1) % STEP_MODULUS;
        value = sum;
    }
    return (double)value;
}
