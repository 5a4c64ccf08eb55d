/* MPI_Reduce_local: inoutbuf = inbuf op inoutbuf. It has no communicator, so Allfold's own errors
 * go to the handler of MPI_COMM_WORLD. */
#include "mpi/entry/allreduce.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/fallback/host_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/types.h"
#include "src/report/call_timer.h"
#include "src/route/gpu/route.h"
#include "src/simd/onto.h"

/* The fold of this thread's last call. Its handles are predefined, so they last. */
static _Thread_local struct {
    MPI_Datatype datatype;
    MPI_Op op;
    enum fold_type type;
    enum fold_op fold;
    bool known;
} recent __attribute__((tls_model("initial-exec")));

static inline bool are_operands(const void *inbuf, const void *inoutbuf)
{
    return inbuf != NULL && inbuf != MPI_IN_PLACE && inoutbuf != NULL && inoutbuf != MPI_IN_PLACE &&
           inbuf != inoutbuf;
}

/* Returns why the call goes to MPI, or PATH_NONE. */
static enum path describe(const struct arguments *operands, struct call *call)
{
    if (lifecycle.refusal != PATH_NONE)
        return lifecycle.refusal;
    const struct datatype *datatype = datatype_find(operands->datatype);
    if (datatype == NULL)
        return operands->datatype == MPI_DATATYPE_NULL ? PATH_MPI_INVALID : PATH_MPI_OTHER_TYPE;
    if (operands->count < 0 ||
        (operands->count > 0 && !are_operands(operands->sendbuf, operands->recvbuf)))
        return PATH_MPI_INVALID;
    *call = (struct call){.send = operands->sendbuf,
                          .receive = operands->recvbuf,
                          .count = (size_t)operands->count,
                          .type = datatype->type,
                          .op = datatype_op(datatype, operands->op)};
    return call->op == FOLD_OP_COUNT ? PATH_MPI_OTHER_OP : PATH_NONE;
}

static int fail(enum status status)
{
    last_path = PATH_NONE;
    return error_raise(MPI_COMM_WORLD, status);
}

__attribute__((noinline)) static int pass_on(const struct arguments *operands, enum path reason)
{
    /* MPI only hands the pointers to a user's operator, which may launch a kernel on them. */
    MPI_Count count = datatype_op_is_users(operands->op) ? 0 : operands->count;
    const struct host_copies_call call = {.sendbuf = operands->sendbuf,
                                          .recvbuf = operands->recvbuf,
                                          .send_count = count,
                                          .receive_count = count,
                                          .datatype = operands->datatype,
                                          .comm = MPI_COMM_SELF,
                                          .updates = true,
                                          .even_if_aware = true};
    struct host_copies copies;
    enum status status = host_copies_open(&call, &copies);
    if (status != STATUS_OK)
        return fail(status);
    int error = operands->forward(operands, copies.sendbuf, copies.recvbuf);
    /* Only now: a user's operator may itself call MPI_Reduce_local. */
    last_path = host_copies_path(&copies, reason);
    return host_copies_finish(&copies, error, MPI_COMM_WORLD);
}

static int reduce_local(const struct arguments *operands)
{
    struct call call;
    enum path path = describe(operands, &call);
    if (path != PATH_NONE)
        return pass_on(operands, path);
    path = PATH_HOST_LOCAL;
    bool on_host =
        call.count == 0 || are_surely_on_host(call.send, call.receive) || drivers_loaded() == 0;
    enum status status = on_host ? STATUS_OK : gpu_fold_local(lifecycle.runtime.gpu, &call, &path);
    if (status != STATUS_OK)
        return fail(status);
    if (path == PATH_MPI_UNKNOWN_MEMORY)
        return pass_on(operands, path);
    if (path == PATH_HOST_LOCAL)
        simd_fold_onto(call.type, call.op, call.count, call.send, call.receive);
    recent.datatype = operands->datatype;
    recent.op = operands->op;
    recent.type = call.type;
    recent.fold = call.op;
    recent.known = true;
    last_path = path;
    return MPI_SUCCESS;
}

int reduce_local_enter(const struct arguments *operands)
{
    bool timed = call_timer_is_on();
    const struct call_timer timer =
        timed ? call_timer_begin(REPORT_REDUCE_LOCAL) : (struct call_timer){0};
    int error = reduce_local(operands);
    if (timed)
        allreduce_count(&timer, error, operands->count, operands->datatype);
    return error;
}

__attribute__((always_inline)) static inline bool
try_again(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op)
{
    bool done = datatype == recent.datatype && op == recent.op && recent.known &&
                lifecycle.running && !call_timer_is_on() && count > 0 &&
                are_operands(inbuf, inoutbuf) && are_surely_on_host(inbuf, inoutbuf) &&
                simd_try_onto(recent.type, recent.fold, (size_t)count, inbuf, inoutbuf);
    if (done)
        last_path = PATH_HOST_LOCAL;
    return done;
}

bool reduce_local_repeat(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Op op)
{
    return try_again(inbuf, inoutbuf, count, datatype, op);
}

#define OPERANDS(Count) \
    const void *inbuf, void *inoutbuf, Count count, MPI_Datatype datatype, MPI_Op op
#define REDUCE_LOCAL(symbol, Count)                                                              \
    WRAPPER_AHEAD(int, symbol, OPERANDS(Count))                                                  \
    static int forward_##symbol(const struct arguments *call, const void *inbuf, void *inoutbuf) \
    {                                                                                            \
        return NEXT(symbol)(inbuf, inoutbuf, (Count)call->count, call->datatype, call->op);      \
    }                                                                                            \
    __attribute__((noinline)) static int long_way_##symbol(OPERANDS(Count))                      \
    {                                                                                            \
        return reduce_local_enter(&(struct arguments){inbuf, inoutbuf, count, datatype, op,      \
                                                      MPI_COMM_SELF, forward_##symbol, NULL});   \
    }                                                                                            \
    WRAPPER_BODY(int, symbol, OPERANDS(Count))                                                   \
    {                                                                                            \
        return try_again(inbuf, inoutbuf, count, datatype, op)                                   \
                   ? MPI_SUCCESS                                                                 \
                   : long_way_##symbol(inbuf, inoutbuf, count, datatype, op);                    \
    }

REDUCE_LOCAL(MPI_Reduce_local, int)
REDUCE_LOCAL(MPI_Reduce_local_c, MPI_Count)
