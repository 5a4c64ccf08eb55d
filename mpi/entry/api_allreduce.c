/* allfold_allreduce and allfold_weighted_sum. What MPI can say goes the way of MPI_Allreduce. */
#include "mpi/entry/api_allreduce.h"

#include "mpi/call.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/lifecycle.h"
#include "mpi/pmpi.h"
#include "src/cuda/gpu.h"
#include "src/simd/simd.h"

#include <limits.h>
#include <stdlib.h>

enum { WEIGHTS_ON_STACK = 128 };

struct call api_call_of(const void *sendbuf, void *recvbuf, MPI_Count count, allfold_type type,
                        enum fold_op op)
{
    return (struct call){.send = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf,
                         .receive = recvbuf,
                         .count = (size_t)count,
                         .type = api_type_find(type)->type,
                         .op = op,
                         .check = lifecycle.check,
                         .label = (uint8_t)(API_FIRST_LABEL + type),
                         .invalid = buffers_are_doubtful(sendbuf, recvbuf, count)};
}

static int forward(const struct arguments *call, const void *sendbuf, void *recvbuf)
{
    return pmpi.Allreduce(sendbuf, recvbuf, (int)call->count, call->datatype, call->op, call->comm);
}

static inline int fold_plainly(const void *sendbuf, void *recvbuf, MPI_Count count,
                               allfold_type type, const struct api_op *op, MPI_Comm comm)
{
    MPI_Datatype datatype = api_type_find(type)->datatype;
    if (datatype != MPI_DATATYPE_NULL && count <= INT_MAX)
        return call_enter(&(struct arguments){.sendbuf = sendbuf,
                                              .recvbuf = recvbuf,
                                              .count = count,
                                              .datatype = datatype,
                                              .op = op->handle,
                                              .comm = comm,
                                              .forward = forward});
    struct call call = api_call_of(sendbuf, recvbuf, count, type, op->op);
    return call_enter_own(comm, &call);
}

static int scale_result(const struct call *call, MPI_Comm comm)
{
    struct gpu_buffer buffer;
    enum memory memory = gpu_buffer_open(lifecycle.runtime.gpu, call->receive, &buffer);
    if (memory == MEMORY_UNKNOWN)
        return api_refuse_memory(comm);
    bool works = memory != MEMORY_FAILED;
    if (memory == MEMORY_HOST)
        simd_scale(call->type, call->scaling, call->count, call->receive, call->receive);
    if (memory == MEMORY_GPU) {
        works = gpu_buffer_scale(&buffer, call);
        gpu_buffer_close(&buffer);
    }
    return works ? MPI_SUCCESS : error_raise(comm, STATUS_GPU_FAILED);
}

/* Collective: whether `comm` is an intracommunicator of several nodes, and Allfold is at work. */
static bool crosses_nodes(MPI_Comm comm)
{
    struct communicator *communicator = NULL;
    if (!lifecycle.running || lifecycle.refusal != REASON_NONE ||
        communicator_find(comm, &communicator) != STATUS_OK || communicator == NULL)
        return false;
    const struct call_id next = {COLLECTIVE_ALLREDUCE,
                                 communicator->calls[COLLECTIVE_ALLREDUCE] + 1};
    return communicator_set_up(communicator, next) == STATUS_OK && communicator->team == NULL &&
           communicator->remote_size == 0;
}

static int average(const void *sendbuf, void *recvbuf, MPI_Count count, allfold_type type,
                   MPI_Comm comm)
{
    struct scaling scaling = {0};
    int error = pmpi.Comm_size(comm, &scaling.divisor);
    if (error != MPI_SUCCESS)
        return error;
    struct call call = api_call_of(sendbuf, recvbuf, count, type, FOLD_SUM);
    call_add_scaling(&call, &scaling);
    if (fold_traits(call.type)->family == FOLD_FAMILY_NARROW || !crosses_nodes(comm))
        return call_enter_own(comm, &call);
    /* The type is its own accumulator, so dividing afterwards rounds no more often. */
    error = fold_plainly(sendbuf, recvbuf, count, type, api_op_find(ALLFOLD_SUM), comm);
    call.check = FOLD_CHECK_OFF;
    return error == MPI_SUCCESS && count > 0 ? scale_result(&call, comm) : error;
}

bool api_op_applies(allfold_type type, allfold_op op)
{
    const struct api_type *element = api_type_find(type);
    const struct api_op *fold = api_op_find(op);
    if (element == NULL || fold == NULL)
        return false;
    if (op == ALLFOLD_AVG)
        return fold_type_is_floating(element->type);
    return fold->handle != MPI_OP_NULL && fold_op_applies(element->type, fold->op);
}

int api_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, allfold_type type,
                  allfold_op op, MPI_Comm comm)
{
    return op == ALLFOLD_AVG ? average(sendbuf, recvbuf, count, type, comm)
                             : fold_plainly(sendbuf, recvbuf, count, type, api_op_find(op), comm);
}

WRAPPER(int, allfold_allreduce, const void *sendbuf, void *recvbuf, MPI_Count count,
        allfold_type type, allfold_op op, MPI_Comm comm)
{
    if (!api_op_applies(type, op))
        return api_refuse_pair(comm, "allfold_allreduce", type, &op);
    if (count < 0)
        return api_refuse_count(comm);
    return api_allreduce(sendbuf, recvbuf, count, type, op, comm);
}

WRAPPER(int, allfold_weighted_sum, const void *sendbuf, void *recvbuf, MPI_Count count,
        allfold_type type, double weight, MPI_Comm comm)
{
    if (!api_op_applies(type, ALLFOLD_AVG))
        return api_refuse_pair(comm, "allfold_weighted_sum", type, NULL);
    if (count < 0)
        return api_refuse_count(comm);
    int ranks = 0;
    int error = pmpi.Comm_size(comm, &ranks);
    if (error != MPI_SUCCESS)
        return error;
    double few[WEIGHTS_ON_STACK];
    double *many = ranks > WEIGHTS_ON_STACK ? calloc((size_t)ranks, sizeof(*many)) : NULL;
    if (ranks > WEIGHTS_ON_STACK && many == NULL)
        return error_raise(comm, STATUS_NO_MEMORY);
    const struct scaling scaling = {.weights = many != NULL ? many : few, .own = weight};
    struct call call = api_call_of(sendbuf, recvbuf, count, type, FOLD_SUM);
    call_add_scaling(&call, &scaling);
    error = call_enter_own(comm, &call);
    free(many);
    return error;
}
