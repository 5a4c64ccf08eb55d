/* The one way of a call: describe it, run it or pass it on, and finish. */
#include "mpi/call.h"

#include "mpi/checks.h"
#include "mpi/compare.h"
#include "mpi/contribution.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"
#include "mpi/local.h"
#include "mpi/moves/run.h"
#include "mpi/requests/served.h"
#include "mpi/tally.h"
#include "mpi/users/run.h"
#include "mpi/watch.h"
#include "src/base/clock.h"

struct state {
    struct description description;
    struct decision decision;
    enum reason refusal;   /* lifecycle's, or that it is the MPI's turn */
    enum status verdict;   /* what the call fails with once it is made */
    struct pending *begun; /* a request of Allfold's own, whose decision is still to come */
    struct watch watch;
};

/* The short way on a communicator of one rank, for which the MPI takes a few nanoseconds. Whatever
 * it leaves goes the long way, which meets nobody either. */
__attribute__((always_inline)) static inline bool
copy_on_one_rank(const struct arguments *arguments, const struct communicator *communicator,
                 struct state *state)
{
    MPI_Count count = arguments->count;
    if (arguments->counts != NULL || arguments->counts_c != NULL)
        count = arguments->counts != NULL ? arguments->counts[0] : arguments->counts_c[0];
    if (communicator->team == NULL || communicator->team->unshared != REASON_NONE ||
        state->refusal != REASON_NONE || lifecycle.check != FOLD_CHECK_OFF || count <= 0 ||
        arguments->root != 0 || arguments->collective == COLLECTIVE_EXSCAN ||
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
    state->decision = decision_of(ROUTE_HOST, ALGORITHM_COPY);
    return true;
}

static enum status leave_to_mpi(struct state *state, enum reason reason, enum status status)
{
    state->decision = decision_for(ROUTE_MPI, reason);
    return status;
}

__attribute__((noinline)) static enum status serve_with_request(const struct arguments *arguments,
                                                                struct communicator *communicator,
                                                                struct state *state)
{
    struct description *description = &state->description;
    enum status status = describe(arguments, communicator, description);
    state->decision = (struct decision){0};
    if (lifecycle.refusal != REASON_NONE)
        description->refusal = lifecycle.refusal;
    if (status == STATUS_OK &&
        (description->refusal == REASON_NONE || description->refusal == REASON_USERS_OP))
        status = served_begin(arguments, communicator, description, &state->begun);
    if (status != STATUS_OK || state->begun != NULL)
        return status;
    /* A persistent call has no input yet. */
    if (lifecycle.check != FOLD_CHECK_OFF &&
        collective_manner(arguments->collective) == MANNER_NONBLOCKING)
        return checks_run(arguments, communicator, description, &state->decision, &state->verdict);
    return leave_to_mpi(state, description->refusal, STATUS_OK);
}

/* A rank with a bad value still takes part, so that no other is left waiting. */
static enum status serve_unfolded(const struct arguments *arguments,
                                  struct communicator *communicator, struct state *state)
{
    if (lifecycle.check != FOLD_CHECK_OFF)
        state->verdict = contribution_check(arguments, communicator);
    if (!collective_is_move(arguments->collective))
        return leave_to_mpi(state, REASON_NOT_SERVED, STATUS_OK);
    return state->refusal != REASON_NONE ? leave_to_mpi(state, state->refusal, STATUS_OK)
                                         : moves_run(arguments, communicator, &state->decision);
}

/* If the decision comes back on the `mpi` or `waiting` route, the call is still to be made. */
__attribute__((always_inline)) static inline enum status serve(const struct arguments *arguments,
                                                               struct state *state)
{
    struct description *description = &state->description;
    struct communicator *communicator = NULL;
    enum status status = STATUS_OK;
    if (!lifecycle.running)
        return leave_to_mpi(state, lifecycle.refusal, STATUS_OK);
    const enum manner manner = collective_manner(arguments->collective);
    if (manner != MANNER_LOCAL) {
        status = communicator_find(arguments->comm, &communicator);
        if (communicator == NULL)
            return leave_to_mpi(state, REASON_INVALID, status);
        communicator->calls[arguments->collective]++;
        if (lifecycle.watches)
            watch_enter(communicator, arguments->collective, &state->watch);
        if (arguments->sides != NULL)
            return serve_unfolded(arguments, communicator, state);
        if (collective_has_request(arguments->collective))
            return serve_with_request(arguments, communicator, state);
        communicator_drain(communicator);
        if (communicator->group.size == 1 && copy_on_one_rank(arguments, communicator, state))
            return STATUS_OK;
    }
    if ((status = describe(arguments, communicator, description)) != STATUS_OK)
        return status;
    if (state->refusal != REASON_NONE)
        description->refusal = state->refusal;
    if (lifecycle.check != FOLD_CHECK_OFF && communicator != NULL && manner != MANNER_STREAM) {
        status =
            checks_run(arguments, communicator, description, &state->decision, &state->verdict);
        if (status != STATUS_OK || description->refusal != REASON_USERS_OP)
            return status;
    }
    /* In MPI_Reduce_local the MPI does nothing but call the operator. */
    if (description->refusal == REASON_USERS_OP && communicator != NULL)
        return users_run(arguments, communicator, &state->decision);
    if (description->refusal != REASON_NONE)
        return leave_to_mpi(state, description->refusal, STATUS_OK);
    if (communicator == NULL)
        return local_run(arguments, &description->call, &state->decision);
    status = communicator_begin_call(communicator, arguments->collective, &description->call);
    return status == STATUS_OK
               ? communicator_run(communicator, &description->call, &state->decision)
               : status;
}

static inline void note(const struct arguments *arguments, struct decision decision)
{
    if (arguments->sides == NULL)
        last_decision = decision;
    else if (collective_is_move(arguments->collective))
        last_move_decision = decision;
}

static enum status fall_back(const struct arguments *arguments, struct state *state, int *error)
{
    if (arguments->own == NULL)
        return fallback_pass_on(arguments, &state->description, &state->watch, &state->decision,
                                error);
    return arguments->own->enqueued != NULL
               ? fallback_wait_for_stream(arguments, &state->decision, error)
               : fallback_own_fold(arguments->comm, arguments->own, &state->decision, error);
}

/* Not inlined: a call that one of Allfold's routes has served needs none of its frame. */
__attribute__((noinline)) static int finish(const struct arguments *arguments, struct state *state,
                                            enum status status)
{
    int error = MPI_SUCCESS;
    if (status == STATUS_OK && state->watch.communicator != NULL)
        status = watch_line_up(&state->watch, arguments, state->decision);
    if (status == STATUS_OK && route_is_callers(state->decision.route))
        status = fall_back(arguments, state, &error);
    if (state->watch.communicator != NULL)
        watch_leave(&state->watch);
    if (status != STATUS_OK)
        state->decision = (struct decision){0};
    /* Only now: a user's operator or a tool may have made calls of its own. */
    note(arguments, state->decision);
    if (status != STATUS_OK || (error == MPI_SUCCESS && state->verdict != STATUS_OK))
        error = error_raise(arguments->comm, status != STATUS_OK ? status : state->verdict);
    return error;
}

__attribute__((always_inline)) static inline int enter(const struct arguments *arguments,
                                                       enum reason refusal, struct state *state)
{
    state->refusal = refusal;
    state->description.supplied = state->description.received = arguments->count;
    state->description.call.shares = NULL;
    state->verdict = STATUS_OK;
    state->begun = NULL;
    state->watch.communicator = NULL;
    enum status status = serve(arguments, state);
    if (status != STATUS_OK || route_is_callers(state->decision.route) ||
        state->verdict != STATUS_OK || state->watch.communicator != NULL)
        return finish(arguments, state, status);
    note(arguments, state->decision);
    return MPI_SUCCESS;
}

__attribute__((noinline)) static int enter_and_count(const struct arguments *arguments)
{
    const struct call_timer timer = call_timer_begin(arguments->collective);
    struct state state;
    const struct compared compared =
        lifecycle.settings.compare ? compare_begin(arguments) : (struct compared){0};
    const int error =
        enter(arguments, compared.turn == TURN_MPI ? REASON_COMPARED : lifecycle.refusal, &state);
    if (state.begun != NULL) {
        served_add_time(state.begun, call_timer_pause(&timer));
        return error;
    }
    const uint64_t until = clock_ns();
    const uint64_t bytes = error == MPI_SUCCESS ? tally_bytes(arguments) : 0;
    call_timer_end(&timer, until, state.decision, bytes);
    if (error == MPI_SUCCESS && lifecycle.reports)
        tally_rest(arguments, state.decision, bytes, until - timer.since);
    if (compared.communicator != NULL)
        compare_end(&compared, until, error == MPI_SUCCESS, bytes);
    return error;
}

int call_enter(const struct arguments *arguments)
{
    struct state state;
    return call_timer_is_on() ? enter_and_count(arguments)
                              : enter(arguments, lifecycle.refusal, &state);
}

WRAPPER(const char *, allfold_last_route, void)
{
    return route_name(last_decision.route);
}

WRAPPER(const char *, allfold_last_detail, void)
{
    return decision_detail(last_decision);
}

WRAPPER(const char *, allfold_last_move_route, void)
{
    return route_name(last_move_decision.route);
}

WRAPPER(const char *, allfold_last_move_detail, void)
{
    return decision_detail(last_move_decision);
}
