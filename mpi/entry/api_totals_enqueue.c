/* allfold.h's totals on a stream. To the ranks' meeting each is an allreduce. */
#include "mpi/call.h"
#include "mpi/entry/api_enqueue.h"
#include "mpi/entry/api_totals.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"
#include "mpi/threads.h"
#include "src/cuda/gpu.h"

static struct enqueued on_stream(const struct terms *terms, void *stream)
{
    struct enqueued enqueued = {.collective = COLLECTIVE_ALLREDUCE_ENQUEUE,
                                .pattern = KERNEL_ALLREDUCE,
                                .blocks_supplied = 1,
                                .blocks_received = 1,
                                .stream = stream,
                                .terms = terms};
    gpu_stream_inspect(&enqueued);
    return enqueued;
}

/* A call as the program has made it. */
struct request {
    struct arguments arguments; /* comes first, for `forward` */
    double *totals;
    bool *has_blocked;
};

static int block(const struct arguments *arguments, const void *send, void *receive)
{
    const struct request *request = (const struct request *)arguments;
    const struct call *call = arguments->own;
    (void)send;
    *request->has_blocked = true;
    return call->enqueued->terms != NULL
               ? api_total(call->enqueued->terms, !call->invalid, request->totals, arguments->comm)
               : api_totals(receive, call->count / ALLFOLD_ACCUMULATOR_WORDS, request->totals, true,
                            arguments->comm);
}

/* `call` has its buffer, its count and its operator. */
static int enter(struct call call, double *totals, MPI_Comm comm, bool *has_blocked)
{
    const allfold_type type = call.op == FOLD_SUM ? ALLFOLD_INT64 : ALLFOLD_FLOAT64;
    call.send = call.receive;
    call.type = api_type_find(type)->type;
    call.label = (uint8_t)(API_FIRST_LABEL + type);
    call.invalid |= call.count > 0 && (call.receive == NULL || totals == NULL);
    const struct request request = {
        {.collective = call.enqueued->collective, .comm = comm, .forward = block, .own = &call},
        totals,
        has_blocked};
    return call_enter(&request.arguments);
}

static int enqueue_total(const struct api_terms *given, double *total, MPI_Comm comm, void *stream)
{
    struct terms terms;
    bool is_valid = false;
    int error = api_check_stream_comm(comm);
    if (error != MPI_SUCCESS ||
        (error = api_describe_terms(given, false, comm, &terms, &is_valid)) != MPI_SUCCESS)
        return error;
    const struct enqueued enqueued = on_stream(&terms, stream);
    return enter((struct call){.receive = total,
                               .count = terms_are_summed(&terms) ? ALLFOLD_ACCUMULATOR_WORDS : 1,
                               .op = fold_total_op(terms.total),
                               .invalid = !is_valid,
                               .enqueued = &enqueued},
                 total, comm, &(bool){false});
}

WRAPPER(int, allfold_total_enqueue, const void *buf, MPI_Count count, allfold_type type,
        allfold_op op, double *total, MPI_Comm comm, void *stream)
{
    return enqueue_total(&(struct api_terms){"allfold_total_enqueue", buf, buf, count, type, &op},
                         total, comm, stream);
}

WRAPPER(int, allfold_dot_enqueue, const void *x, const void *y, MPI_Count count, allfold_type type,
        double *dot, MPI_Comm comm, void *stream)
{
    return enqueue_total(&(struct api_terms){"allfold_dot_enqueue", x, y, count, type, NULL}, dot,
                         comm, stream);
}

/* For a rank's own step that no kernel can do. */
static int await_stream(const struct enqueued *enqueued, enum reason obstacle, MPI_Comm comm)
{
    if (enqueued->graph != NULL)
        return fallback_refuse_capture(comm, obstacle);
    const enum status status = gpu_stream_await(fallback_runtime(), enqueued->stream);
    return status == STATUS_OK ? MPI_SUCCESS : error_raise(comm, status);
}

static int add_on_stream(const struct terms *terms, allfold_accumulator *sum, void *stream)
{
    const struct runtime *runtime = fallback_runtime();
    const struct enqueued enqueued = on_stream(terms, stream);
    enum reason obstacle = REASON_NONE;
    if (runtime == NULL || enqueued.is_unusable ||
        !gpu_enqueue_accumulate(runtime->gpu, &enqueued, sum, &obstacle))
        return error_raise(MPI_COMM_SELF, runtime != NULL ? STATUS_GPU_FAILED : STATUS_NO_MEMORY);
    if (obstacle == REASON_NONE)
        return MPI_SUCCESS;
    const int error = await_stream(&enqueued, obstacle, MPI_COMM_SELF);
    return error != MPI_SUCCESS ? error : api_accumulate_shared(terms, sum);
}

static int accumulate(const struct api_terms *given, allfold_accumulator *sum, void *stream)
{
    struct terms terms;
    bool is_valid = false;
    const bool was_barred = thread_enter();
    int error = api_describe_terms(given, true, MPI_COMM_SELF, &terms, &is_valid);
    if (error == MPI_SUCCESS && (!is_valid || sum == NULL))
        error = api_refuse_arguments(MPI_COMM_SELF);
    if (error == MPI_SUCCESS && terms.count > 0)
        error = add_on_stream(&terms, sum, stream);
    thread_leave(was_barred);
    return error;
}

WRAPPER(int, allfold_accumulate_enqueue, const void *buf, MPI_Count count, allfold_type type,
        allfold_op op, allfold_accumulator *sum, void *stream)
{
    return accumulate(&(struct api_terms){"allfold_accumulate_enqueue", buf, buf, count, type, &op},
                      sum, stream);
}

WRAPPER(int, allfold_accumulate_dot_enqueue, const void *x, const void *y, MPI_Count count,
        allfold_type type, allfold_accumulator *sum, void *stream)
{
    return accumulate(
        &(struct api_terms){"allfold_accumulate_dot_enqueue", x, y, count, type, NULL}, sum,
        stream);
}

WRAPPER(int, allfold_totals_enqueue, allfold_accumulator *sums, int count, double *totals,
        MPI_Comm comm, void *stream)
{
    int error = count < 0 ? api_refuse_count(comm) : api_check_stream_comm(comm);
    if (error != MPI_SUCCESS)
        return error;
    const struct enqueued enqueued = on_stream(NULL, stream);
    bool has_blocked = false;
    error = enter((struct call){.receive = sums,
                                .count = (size_t)count * ALLFOLD_ACCUMULATOR_WORDS,
                                .op = FOLD_SUM,
                                .enqueued = &enqueued},
                  totals, comm, &has_blocked);
    if (error != MPI_SUCCESS || count == 0 || has_blocked)
        return error;
    enum reason obstacle = REASON_NONE;
    if (!gpu_enqueue_round(fallback_runtime()->gpu, &enqueued, sums, count, totals, &obstacle))
        return error_raise(comm, STATUS_GPU_FAILED);
    if (obstacle == REASON_NONE)
        return MPI_SUCCESS;
    error = await_stream(&enqueued, obstacle, comm);
    return error != MPI_SUCCESS ? error : api_totals(sums, (size_t)count, totals, false, comm);
}
