/* allfold.h's calls on a stream, and the handles for kernels. */
#include "mpi/entry/api_enqueue.h"

#include "mpi/call.h"
#include "mpi/entry/api_allreduce.h"
#include "mpi/entry/api_buffers.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"
#include "mpi/floats.h"
#include "mpi/lifecycle.h"
#include "mpi/threads.h"
#include "src/plan/finding.h"

#include <stdlib.h>
#include <string.h>

/* A call as the program has made it. */
struct request {
    struct arguments arguments; /* comes first, for `forward` */
    allfold_type type;
    allfold_op op;
    int rank;
    int ranks;
};

static size_t size_of(const struct request *request)
{
    return fold_traits(api_type_find(request->type)->type)->size;
}

static bool move(const void *place, char *host, size_t bytes, bool is_read)
{
    return api_has_moved(api_move(place, host, bytes, is_read));
}

/* An allreduce on the host, of one piece of every block. Where the call only copies, it adds bytes
 * to zeros. A rank whose copy has failed stays in step with the others. */
static int block_on_piece(const struct request *request, struct range bytes, char *host,
                          bool *works)
{
    const struct arguments *arguments = &request->arguments;
    const struct call *call = arguments->own;
    const struct enqueued *enqueued = call->enqueued;
    const size_t total =
        bytes.count * size_max(enqueued->blocks_supplied, enqueued->blocks_received);
    const size_t own = (size_t)request->rank * bytes.count;
    const bool scatters = enqueued->pattern == KERNEL_REDUCE_SCATTER;
    const bool folds = scatters || enqueued->pattern == KERNEL_ALLREDUCE;
    const bool gathers = enqueued->pattern == KERNEL_ALLGATHER;
    const bool is_root = enqueued->pattern == KERNEL_BCAST && request->rank == enqueued->root;
    memset(host, 0, total);
    for (size_t block = 0; (folds || gathers || is_root) && block < enqueued->blocks_supplied;
         block++)
        *works &= move((const char *)call->send + block * call_bytes(call) + bytes.first,
                       host + (gathers ? own : block * bytes.count), bytes.count, true);
    const int error =
        api_allreduce(MPI_IN_PLACE, host, (MPI_Count)(total / (folds ? size_of(request) : 1)),
                      folds ? request->type : ALLFOLD_UINT8, request->op, arguments->comm);
    for (size_t block = 0; error == MPI_SUCCESS && !is_root && block < enqueued->blocks_received;
         block++)
        *works &= move((char *)call->receive + block * call_bytes(call) + bytes.first,
                       host + (scatters ? own : block * bytes.count), bytes.count, false);
    return error;
}

static int block(const struct arguments *arguments, const void *send, void *receive)
{
    const struct request *request = (const struct request *)arguments;
    /* While Allfold stands aside, the MPI would get GPU buffers as they are. */
    if (arguments->own->enqueued->pattern == KERNEL_ALLREDUCE && lifecycle.refusal == REASON_NONE)
        return api_allreduce(send == receive ? MPI_IN_PLACE : send, receive,
                             (MPI_Count)(call_bytes(arguments->own) / size_of(request)),
                             request->type, request->op, arguments->comm);
    /* The ranks may not have met. */
    uint8_t invalid = arguments->own->invalid;
    int error =
        api_allreduce(MPI_IN_PLACE, &invalid, 1, ALLFOLD_UINT8, ALLFOLD_MAX, arguments->comm);
    if (error != MPI_SUCCESS || invalid)
        return error != MPI_SUCCESS ? error : fallback_refuse_buffers(arguments->comm);
    const struct range all = {0, call_bytes(arguments->own)};
    const size_t room = size_min(STREAM_LARGE_STAGE / (size_t)request->ranks, GPU_PIECE_BYTES);
    const size_t stride = size_min(size_max(room - room % CACHE_LINE, CACHE_LINE), all.count);
    char *host = malloc(stride * (size_t)request->ranks);
    if (host == NULL)
        return error_raise(arguments->comm, STATUS_NO_MEMORY);
    bool works = true;
    for (size_t i = 0; error == MPI_SUCCESS && range_part(all, stride, i).count > 0; i++)
        error = block_on_piece(request, range_part(all, stride, i), host, &works);
    free(host);
    return error != MPI_SUCCESS || works ? error : error_raise(arguments->comm, STATUS_GPU_FAILED);
}

static int learn_ranks(MPI_Comm comm, struct request *request)
{
    int inter = 0;
    if (comm == MPI_COMM_NULL)
        return error_raise_worded(comm, MPI_ERR_COMM, "the communicator is MPI_COMM_NULL");
    const int error = pmpi.Comm_test_inter(comm, &inter);
    if (error != MPI_SUCCESS)
        return error;
    if (inter)
        return error_raise_worded(comm, MPI_ERR_COMM,
                                  "calls on a stream do not take an intercommunicator");
    pmpi.Comm_rank(comm, &request->rank);
    return pmpi.Comm_size(comm, &request->ranks);
}

/* On the `waiting` route a reduction is made of allreduces, which count for themselves. */
static void count_for_checks(const struct call *call)
{
    const enum collective_kind collective = call->enqueued->collective;
    const enum coverage coverage = floats_coverage(call);
    const bool has_waited = last_decision.route == ROUTE_WAITING;
    if (collective > COLLECTIVE_BCAST_ENQUEUE ||
        (has_waited && collective < COLLECTIVE_ALLGATHER_ENQUEUE))
        return;
    coverage_count(collective,
                   has_waited && coverage == COVERAGE_CHECKED ? SKIPPED_WAITING_ROUTE : coverage);
}

int api_check_stream_comm(MPI_Comm comm)
{
    struct request request;
    return learn_ranks(comm, &request);
}

static int enter(struct request *request, MPI_Comm comm, const struct call *call)
{
    request->arguments = (struct arguments){
        .collective = call->enqueued->collective, .comm = comm, .forward = block, .own = call};
    const int error = call_enter(&request->arguments);
    if (lifecycle.check != FOLD_CHECK_OFF && error == MPI_SUCCESS)
        count_for_checks(call);
    return error;
}

static int check_arguments(const struct request *request, const struct enqueued *enqueued,
                           MPI_Count count, MPI_Comm comm)
{
    const char *name = collective_kind_name(enqueued->collective);
    const bool folds = enqueued_folds(enqueued);
    if (!api_op_applies(request->type, request->op))
        return api_refuse_pair(comm, name, request->type, folds ? &request->op : NULL);
    if (count < 0)
        return api_refuse_count(comm);
    if ((size_t)count > PTRDIFF_MAX / size_of(request) / (size_t)request->ranks)
        return error_raise_worded(comm, MPI_ERR_COUNT, "the count exceeds all memory");
    if (enqueued->root < 0 || enqueued->root >= request->ranks)
        return error_raise_worded(comm, MPI_ERR_ROOT, "the root is no rank of the communicator");
    return MPI_SUCCESS;
}

/* In place, the smaller buffer is the rank's own block of the larger or, as MPI has it for a
 * reduce-scatter, the first. */
static bool overlaps_out_of_place(const struct call *call, int rank)
{
    const struct enqueued *enqueued = call->enqueued;
    const uintptr_t send = (uintptr_t)call->send;
    const uintptr_t receive = (uintptr_t)call->receive;
    const size_t own = (size_t)rank * call_bytes(call);
    const bool in_place = enqueued->pattern == KERNEL_ALLGATHER
                              ? send == receive + own
                              : send == receive || (enqueued->pattern == KERNEL_REDUCE_SCATTER &&
                                                    receive == send + own);
    return !in_place && (receive - send < enqueued->blocks_supplied * call_bytes(call) ||
                         send - receive < enqueued->blocks_received * call_bytes(call));
}

static int enqueue(enum kernel_pattern pattern, const void *sendbuf, void *recvbuf, MPI_Count count,
                   allfold_type type, allfold_op op, int root, MPI_Comm comm, void *stream)
{
    struct request request = {.type = type, .op = op, .ranks = 1};
    struct enqueued enqueued = {.collective = COLLECTIVE_ALLREDUCE_ENQUEUE + pattern,
                                .pattern = pattern,
                                .root = root,
                                .stream = stream};
    int error = learn_ranks(comm, &request);
    if (error != MPI_SUCCESS ||
        (error = check_arguments(&request, &enqueued, count, comm)) != MPI_SUCCESS)
        return error;
    enqueued.blocks_supplied = pattern == KERNEL_REDUCE_SCATTER ? (size_t)request.ranks : 1;
    enqueued.blocks_received = pattern == KERNEL_ALLGATHER ? (size_t)request.ranks : 1;
    gpu_stream_inspect(&enqueued);

    struct call call = api_call_of(sendbuf, recvbuf, count, type, api_op_find(op)->op);
    const struct scaling scaling = {.divisor = request.ranks};
    call.enqueued = &enqueued;
    call.invalid =
        buffers_are_doubtful(sendbuf == recvbuf ? MPI_IN_PLACE : sendbuf, recvbuf, count);
    if (!fold_type_is_floating(call.type))
        call.check = FOLD_CHECK_OFF;
    if (pattern == KERNEL_ALLGATHER && sendbuf == MPI_IN_PLACE && !call.invalid && count > 0)
        call.send = (char *)recvbuf + (size_t)request.rank * call_bytes(&call);
    call.invalid |= overlaps_out_of_place(&call, request.rank);
    if (op == ALLFOLD_AVG)
        call_add_scaling(&call, &scaling);
    enqueued.splits_elements = call.count != (size_t)count;
    return enter(&request, comm, &call);
}

WRAPPER(int, allfold_allreduce_enqueue, const void *sendbuf, void *recvbuf, MPI_Count count,
        allfold_type type, allfold_op op, MPI_Comm comm, void *stream)
{
    return enqueue(KERNEL_ALLREDUCE, sendbuf, recvbuf, count, type, op, 0, comm, stream);
}

WRAPPER(int, allfold_reduce_scatter_enqueue, const void *sendbuf, void *recvbuf, MPI_Count count,
        allfold_type type, allfold_op op, MPI_Comm comm, void *stream)
{
    return enqueue(KERNEL_REDUCE_SCATTER, sendbuf, recvbuf, count, type, op, 0, comm, stream);
}

WRAPPER(int, allfold_allgather_enqueue, const void *sendbuf, void *recvbuf, MPI_Count count,
        allfold_type type, MPI_Comm comm, void *stream)
{
    return enqueue(KERNEL_ALLGATHER, sendbuf, recvbuf, count, type, ALLFOLD_SUM, 0, comm, stream);
}

WRAPPER(int, allfold_bcast_enqueue, void *buffer, MPI_Count count, allfold_type type, int root,
        MPI_Comm comm, void *stream)
{
    return enqueue(KERNEL_BCAST, MPI_IN_PLACE, buffer, count, type, ALLFOLD_SUM, root, comm,
                   stream);
}

/* A call without elements or a stream. */
static int meet(struct enqueued enqueued, MPI_Comm comm)
{
    struct request request;
    const struct call call = {
        .label = FINDING_NO_LABEL, .check = lifecycle.check, .enqueued = &enqueued};
    const int error = learn_ranks(comm, &request);
    return error != MPI_SUCCESS ? error : enter(&request, comm, &call);
}

WRAPPER(int, allfold_stream_query, MPI_Comm comm)
{
    return meet((struct enqueued){.collective = COLLECTIVE_STREAM_QUERY}, comm);
}

WRAPPER(int, allfold_device_comm_create, MPI_Comm comm, struct allfold_device_comm *handle)
{
    if (handle == NULL)
        return error_raise_worded(comm, MPI_ERR_ARG, "the pointer to the handle is null");
    *handle = (struct allfold_device_comm){0};
    return meet((struct enqueued){.collective = COLLECTIVE_DEVICE_COMM_CREATE, .handle = handle},
                comm);
}

WRAPPER(int, allfold_device_comm_free, struct allfold_device_comm *handle)
{
    if (handle != NULL && (!lifecycle.running || gpu_free_handle(lifecycle.runtime.gpu, handle))) {
        *handle = (struct allfold_device_comm){0};
        return MPI_SUCCESS;
    }
    const bool was_barred = thread_enter();
    const int error = error_raise_worded(MPI_COMM_SELF, MPI_ERR_ARG,
                                         "the handle was never made, or has been freed");
    thread_leave(was_barred);
    return error;
}
