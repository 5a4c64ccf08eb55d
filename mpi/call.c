/* The one way of a call: describe it, run it or pass it on, and finish. */
#include "mpi/call.h"

#include "mpi/checks.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"
#include "mpi/local.h"

/* The short way on a communicator of one rank, for which the MPI takes a few nanoseconds. Whatever
 * it leaves goes the long way, which meets nobody either. */
static bool copy_on_one_rank(const struct arguments *arguments,
                             const struct communicator *communicator,
                             struct description *description)
{
    MPI_Count count = arguments->count;
    if (arguments->counts != NULL || arguments->counts_c != NULL)
        count = arguments->counts != NULL ? arguments->counts[0] : arguments->counts_c[0];
    if (communicator->team == NULL || communicator->team->unshared != REASON_NONE ||
        lifecycle.refusal != REASON_NONE || lifecycle.check != FOLD_CHECK_OFF || count <= 0 ||
        arguments->root != 0 || arguments->collective == COLLECTIVE_IALLREDUCE ||
        buffers_are_doubtful(arguments->sendbuf, arguments->recvbuf, count))
        return false;
    const struct datatype *datatype = datatype_find(arguments->datatype);
    void *receive = arguments->recvbuf;
    const void *send = arguments->sendbuf == MPI_IN_PLACE ? receive : arguments->sendbuf;
    if (datatype == NULL || datatype_op(datatype, arguments->op) == FOLD_OP_COUNT ||
        !are_surely_on_host(send, receive))
        return false;
    if (send != receive)
        simd_copy(datatype->type, (size_t)count, send, receive, SIMD_CACHED);
    description->supplied = count;
    return true;
}

/* If `decision` comes back on the `mpi` route, the call is still to be made. `verdict` is what it
 * should fail with after that. */
static enum status serve(const struct arguments *arguments, struct description *description,
                         struct decision *decision, enum status *verdict)
{
    struct communicator *communicator = NULL;
    enum status status = STATUS_OK;
    if (arguments->collective != COLLECTIVE_REDUCE_LOCAL) {
        status = communicator_find(arguments->comm, &communicator);
        *decision = decision_for(ROUTE_MPI, REASON_INVALID);
        if (communicator == NULL)
            return status;
        communicator->calls[arguments->collective]++;
        *decision = decision_of(ROUTE_HOST, ALGORITHM_COPY);
        if (communicator->group.size == 1 && copy_on_one_rank(arguments, communicator, description))
            return STATUS_OK;
    }
    if (arguments->own == NULL &&
        (status = describe(arguments, communicator, description)) != STATUS_OK)
        return status;
    if (lifecycle.refusal != REASON_NONE)
        description->refusal = lifecycle.refusal;
    *decision = decision_for(ROUTE_MPI, description->refusal);
    if (communicator != NULL && lifecycle.check != FOLD_CHECK_OFF)
        return checks_run(arguments, communicator, description, decision, verdict);
    if (description->refusal != REASON_NONE)
        return STATUS_OK;
    if (communicator == NULL)
        return local_run(arguments, &description->call, decision);
    status = communicator_begin_call(communicator, arguments->collective);
    return status == STATUS_OK ? communicator_run(communicator, &description->call, decision)
                               : status;
}

static uint64_t bytes_supplied(const struct arguments *arguments,
                               const struct description *description)
{
    MPI_Count size = 0;
    if (arguments->own != NULL)
        return call_bytes(arguments->own);
    if (description->supplied > 0)
        pmpi.Type_size_x(arguments->datatype, &size);
    return (uint64_t)size * (uint64_t)description->supplied;
}

int call_enter(const struct arguments *arguments)
{
    const bool is_timed = call_timer_is_on();
    struct call_timer timer;
    if (is_timed)
        timer = call_timer_begin(arguments->collective);
    struct description description;
    description.supplied = description.received = arguments->count;
    description.refusal = REASON_NONE;
    if (arguments->own != NULL)
        description.call = *arguments->own;

    struct decision decision = decision_for(ROUTE_MPI, lifecycle.refusal);
    enum status verdict = STATUS_OK;
    enum status status =
        lifecycle.running ? serve(arguments, &description, &decision, &verdict) : STATUS_OK;
    int error = MPI_SUCCESS;
    if (status == STATUS_OK && decision.route == ROUTE_MPI)
        status = arguments->own != NULL
                     ? fallback_exchange(arguments->comm, &description.call, &decision, &error)
                     : fallback_pass_on(arguments, &description, &decision, &error);

    /* Only now: a user's operator or a tool may have made calls of its own. */
    last_decision = decision = status == STATUS_OK ? decision : (struct decision){0};
    if (status != STATUS_OK || (error == MPI_SUCCESS && verdict != STATUS_OK))
        error = error_raise(arguments->comm, status != STATUS_OK ? status : verdict);
    if (is_timed)
        call_timer_end(&timer, decision,
                       error == MPI_SUCCESS ? bytes_supplied(arguments, &description) : 0);
    return error;
}

WRAPPER(const char *, allfold_last_route, void)
{
    return route_name(last_decision.route);
}

WRAPPER(const char *, allfold_last_detail, void)
{
    return decision_detail(last_decision);
}
