/* MPI_Allreduce. Up to the meeting it branches only on what MPI requires to be equal on all ranks.
 */
#include "mpi/entry/allreduce.h"

#include "mpi/entry/checks.h"
#include "mpi/entry/fortran.h"
#include "mpi/errors.h"
#include "mpi/fallback/host_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/pmpi.h"
#include "mpi/types.h"
#include "src/report/call_timer.h"
#include "src/route/nodes/route.h"
#include "src/run.h"

_Thread_local enum path last_path __attribute__((tls_model("initial-exec")));

/* Returns why the call goes to MPI, or PATH_NONE. */
static enum path describe(const struct arguments *arguments, struct call *call)
{
    call->check = FOLD_CHECK_OFF;
    if (arguments->count < 0)
        return PATH_MPI_INVALID;
    const struct datatype *datatype = datatype_find(arguments->datatype);
    if (datatype == NULL)
        return arguments->datatype == MPI_DATATYPE_NULL ? PATH_MPI_INVALID : PATH_MPI_OTHER_TYPE;
    *call = (struct call){
        .send = arguments->sendbuf == MPI_IN_PLACE ? arguments->recvbuf : arguments->sendbuf,
        .receive = arguments->recvbuf,
        .count = (size_t)arguments->count,
        .type = datatype->type,
        .op = datatype_op(datatype, arguments->op),
        .label = datatype->label,
        .invalid = allreduce_doubts(arguments->sendbuf, arguments->recvbuf, arguments->count)};
    call->check = lifecycle_check_of(call);
    return call->op == FOLD_OP_COUNT ? PATH_MPI_OTHER_OP : PATH_NONE;
}

static struct call_id call_id_of(const struct communicator *communicator, const struct call *call)
{
    return (struct call_id){call_collective(call), communicator->calls[call_collective(call)]};
}

static enum status go_across_nodes(struct communicator *communicator,
                                   const struct arguments *arguments, struct call *call,
                                   enum path *path)
{
    communicator->multinode->calls = ++communicator->reductions;
    communicator->multinode->call_id = call_id_of(communicator, call);
    enum status status = lifecycle.check != FOLD_CHECK_OFF
                             ? multinode_compare(communicator->multinode, call)
                             : STATUS_OK;
    if (status == STATUS_OK && call->check != FOLD_CHECK_OFF)
        status = checks_by_vote(communicator, call, arguments->datatype, arguments->op);
    call->check = FOLD_CHECK_OFF;
    return status == STATUS_OK ? nodes_allreduce(communicator->multinode, call, path) : status;
}

static enum status try_own_routes(struct communicator *communicator,
                                  const struct arguments *arguments, struct call *call,
                                  enum path *path)
{
    enum status status = communicator->team != NULL
                             ? STATUS_OK
                             : communicator_set_up(communicator, call_id_of(communicator, call));
    *path = communicator->refusal;
    if (communicator->team == NULL)
        return communicator->multinode != NULL
                   ? go_across_nodes(communicator, arguments, call, path)
                   : status;
    communicator->team->calls = ++communicator->reductions;
    communicator->team->call_id = call_id_of(communicator, call);
    status = allreduce_run(communicator->team, call, path);
    if (status != STATUS_FLAGGED)
        return status;
    status = checks_after_suspicion(communicator, call);
    call->check = FOLD_CHECK_OFF;
    return status == STATUS_OK ? allreduce_run(communicator->team, call, path) : status;
}

enum status allreduce_try_own_routes(struct communicator *communicator, struct call *call,
                                     enum path *path)
{
    const struct arguments none = {.datatype = MPI_DATATYPE_NULL, .op = MPI_OP_NULL};
    return try_own_routes(communicator, &none, call, path);
}

/* With a user's operator, ranks may spell one type signature with different datatypes and counts.
 * So all of them vote, even one that has nothing to look at. */
static enum status check_for_mpi(struct communicator *communicator,
                                 const struct arguments *arguments, const struct call *call)
{
    const struct call nothing = {.op = FOLD_OP_COUNT, .check = lifecycle.check, .invalid = true};
    if (call->check != FOLD_CHECK_OFF)
        return checks_by_vote(communicator, call, arguments->datatype, arguments->op);
    if (arguments->count < 0 || arguments->datatype == MPI_DATATYPE_NULL ||
        !datatype_op_is_users(arguments->op))
        return STATUS_OK;
    return checks_by_vote(communicator, &nothing, arguments->datatype, arguments->op);
}

/* If `path` comes back on the `mpi` route, the call is still to be made. */
static enum status serve(const struct arguments *arguments, enum path *path)
{
    struct communicator *communicator = NULL;
    enum status status = communicator_find(arguments->comm, &communicator);
    *path = PATH_MPI_INVALID;
    if (communicator == NULL)
        return status;
    communicator->calls[COUNTER_ALLREDUCE]++;
    *path = PATH_HOST_COPY;
    if (one_rank_copy(communicator, arguments, arguments->count))
        return STATUS_OK;

    struct call call;
    *path = describe(arguments, &call);
    if (lifecycle.refusal != PATH_NONE)
        *path = lifecycle.refusal;
    if (*path == PATH_NONE)
        status = try_own_routes(communicator, arguments, &call, path);
    if (lifecycle.check != FOLD_CHECK_OFF && status == STATUS_OK && path_route(*path) == ROUTE_MPI)
        status = check_for_mpi(communicator, arguments, &call);
    return status;
}

/* Not inlined: Allfold's own routes need none of its frame. */
__attribute__((noinline)) static int pass_on(const struct arguments *arguments, enum path reason)
{
    const struct host_copies_call call = {.sendbuf = arguments->sendbuf,
                                          .recvbuf = arguments->recvbuf,
                                          .send_count = arguments->count,
                                          .receive_count = arguments->count,
                                          .datatype = arguments->datatype,
                                          .comm = arguments->comm};
    struct host_copies copies;
    enum status status = host_copies_open(&call, &copies);
    last_path = PATH_NONE;
    if (status != STATUS_OK)
        return error_raise(arguments->comm, status);
    int error = arguments->forward(arguments, copies.sendbuf, copies.recvbuf);
    /* Only now: a user's operator may call MPI_Reduce_local. */
    last_path = host_copies_path(&copies, reason);
    return host_copies_finish(&copies, error, arguments->comm);
}

static int allreduce(const struct arguments *arguments)
{
    enum path path = lifecycle.refusal;
    enum status status = lifecycle.running ? serve(arguments, &path) : STATUS_OK;
    last_path = status == STATUS_OK ? path : PATH_NONE;
    if (status != STATUS_OK)
        return error_raise(arguments->comm, status);
    return path_route(path) == ROUTE_MPI ? pass_on(arguments, path) : MPI_SUCCESS;
}

void allreduce_count(const struct call_timer *timer, int error, MPI_Count count,
                     MPI_Datatype datatype)
{
    MPI_Count size = 0;
    if (error == MPI_SUCCESS && count > 0)
        pmpi.Type_size_x(datatype, &size);
    call_timer_end(timer, last_path, (uint64_t)size * (uint64_t)count);
}

static int allreduce_and_count(const struct arguments *arguments)
{
    const struct call_timer timer = call_timer_begin(COLLECTIVE_ALLREDUCE);
    int error = allreduce(arguments);
    allreduce_count(&timer, error, arguments->count, arguments->datatype);
    return error;
}

int allreduce_enter(const struct arguments *arguments)
{
    return call_timer_is_on() ? allreduce_and_count(arguments) : allreduce(arguments);
}

#define ALLREDUCE(symbol, Count)                                                                  \
    WRAPPER_AHEAD(int, symbol, const void *, void *, Count, MPI_Datatype, MPI_Op, MPI_Comm)       \
    static int forward_##symbol(const struct arguments *call, const void *sendbuf, void *recvbuf) \
    {                                                                                             \
        return NEXT(symbol)(sendbuf, recvbuf, (Count)call->count, call->datatype, call->op,       \
                            call->comm);                                                          \
    }                                                                                             \
    WRAPPER_BODY(int, symbol, const void *sendbuf, void *recvbuf, Count count,                    \
                 MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)                                 \
    {                                                                                             \
        const struct arguments call = {sendbuf, recvbuf,          count, datatype, op,            \
                                       comm,    forward_##symbol, NULL};                          \
        return fortran_has_served() ? call.forward(&call, sendbuf, recvbuf)                       \
                                    : allreduce_enter(&call);                                     \
    }

ALLREDUCE(MPI_Allreduce, int)
ALLREDUCE(MPI_Allreduce_c, MPI_Count)

WRAPPER(const char *, allfold_last_route, void)
{
    return path_route_name(last_path);
}

WRAPPER(const char *, allfold_last_detail, void)
{
    return path_detail(last_path);
}
