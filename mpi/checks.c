#include "mpi/checks.h"

#include "mpi/contribution.h"
#include "mpi/entry/wrapper.h"
#include "mpi/lifecycle.h"
#include "mpi/types.h"
#include "src/check/search.h"
#include "src/route/host/route.h"

struct check {
    const struct arguments *arguments;
    struct communicator *communicator;
    struct check_context context;
    struct floats input; /* of an allreduce that MPI can say */
};

/* An allreduce that the standard forbids is left to the MPI, which may let it through. */
static enum coverage open_input(struct check *check, const struct description *description)
{
    const struct arguments *arguments = check->arguments;
    const struct call *call = &description->call;
    if (arguments->own != NULL)
        return floats_coverage(call);
    const enum coverage coverage =
        floats_open(call->send, 0, description->supplied, arguments->datatype, &check->input);
    const bool is_users = datatype_op_is_users(arguments->op);
    const bool is_allowed = check->input.provenance.is_derived
                                ? is_users
                                : !call->invalid && (is_users || call->op != FOLD_OP_COUNT);
    check->context.provenance = check->input.provenance;
    return coverage == COVERAGE_CHECKED && !is_allowed ? SKIPPED_INVALID : coverage;
}

/* The dry run of a call that crosses nodes or goes to the MPI. */
static enum status fold_piece(void *context, const struct call *piece)
{
    const struct check *check = context;
    const struct communicator *communicator = check->communicator;
    if (communicator->multinode != NULL && piece->op != FOLD_OP_COUNT) {
        struct decision decision;
        enum status status = run_call(NULL, communicator->multinode, piece, &decision);
        if (status != STATUS_OK || decision.route != ROUTE_MPI)
            return status;
    }
    return pmpi.Allreduce(piece->send, piece->receive, (int)piece->count,
                          check->arguments->datatype, check->arguments->op,
                          communicator->comm) == MPI_SUCCESS
               ? STATUS_OK
               : STATUS_MPI_FAILED;
}

static enum status fold_piece_in_team(void *team, const struct call *piece)
{
    return host_allreduce(team, piece, false);
}

/* For a call that no route checks on its way. STATUS_OK if it is to be made now, unchecked. */
static enum status check_by_vote(struct check *check, struct call *call)
{
    const struct call checked = *call;
    call->check = FOLD_CHECK_OFF;
    if (checked.check == FOLD_CHECK_OFF)
        return STATUS_OK;
    *check->communicator->group.call_id =
        (struct call_id){COLLECTIVE_ALLREDUCE, check->context.number};
    if (communicator_spans_jobs(check->communicator)) {
        check_prescan_alone(&check->context, &checked);
        return STATUS_OK;
    }
    enum status status = communicator_connect(check->communicator);
    if (status == STATUS_OK)
        status = check_prescan(&check->context, &checked);
    if (status != STATUS_FLAGGED)
        return status;
    return check_search(&check->context, &checked, &(struct dry_run){fold_piece, check});
}

/* Where there can be no dry run. A maximum cannot overflow, so only the inputs are looked at. */
static enum status check_inputs(struct check *check, struct call *call)
{
    struct call maximum = *call;
    maximum.op = FOLD_MAX;
    maximum.scaling = NULL;
    call->check = FOLD_CHECK_OFF;
    return check_by_vote(check, &maximum);
}

/* After a route of the team's has flagged the call. */
static enum status search_and_repeat(const struct check_context *context, struct team *team,
                                     struct call *call, struct decision *decision)
{
    enum status status = check_search(context, call, &(struct dry_run){fold_piece_in_team, team});
    call->check = FOLD_CHECK_OFF;
    return status == STATUS_OK ? run_call(team, NULL, call, decision) : status;
}

static enum status run_and_search(struct check *check, struct call *call, struct decision *decision)
{
    struct communicator *communicator = check->communicator;
    enum status status = communicator_begin_call(communicator, check->arguments->collective, call);
    if (status == STATUS_OK && communicator->multinode != NULL &&
        (status = multinode_compare(communicator->multinode, call)) == STATUS_OK)
        status = check_by_vote(check, call);
    if (status == STATUS_OK)
        status = communicator_run(communicator, call, decision);
    return status == STATUS_FLAGGED
               ? search_and_repeat(&check->context, communicator->team, call, decision)
               : status;
}

static enum status check_for_mpi(struct check *check, struct call *call)
{
    const struct arguments *arguments = check->arguments;
    if (arguments->own != NULL)
        return check_inputs(check, call);
    /* MPI rejects another operator at once, without waiting for any other rank. */
    if (!datatype_op_is_users(arguments->op))
        return call->op != FOLD_OP_COUNT ? check_by_vote(check, call) : STATUS_OK;
    /* With a user's operator, ranks may spell one type signature with different datatypes and
     * counts. So all of them vote, even one that has nothing to look at. */
    if (call->check == FOLD_CHECK_OFF && arguments->count >= 0 &&
        arguments->datatype != MPI_DATATYPE_NULL)
        *call = checks_input_of(&check->input);
    return check_by_vote(check, call);
}

enum status checks_run(const struct arguments *arguments, struct communicator *communicator,
                       struct description *description, struct decision *decision,
                       enum status *verdict)
{
    const enum collective_kind collective = arguments->collective;
    struct check check = {arguments, communicator,
                          communicator_check_context(communicator, collective),
                          .input = {.copy = NULL}};
    struct call *call = &description->call;
    *decision = decision_for(ROUTE_MPI, description->refusal);
    if (collective == COLLECTIVE_ALLREDUCE)
        coverage_count(collective, open_input(&check, description));
    if (collective != COLLECTIVE_ALLREDUCE)
        *verdict = contribution_check_reduction(arguments, communicator, description);
    else if (call->count == 0 || !fold_type_is_floating(call->type))
        call->check = FOLD_CHECK_OFF;
    else if (arguments->own == NULL)
        call->check = lifecycle.check;
    enum status status = call->scaling != NULL ? check_inputs(&check, call) : STATUS_OK;
    if (status == STATUS_OK && description->refusal == REASON_NONE)
        status = run_and_search(&check, call, decision);
    if (status == STATUS_OK && decision->route == ROUTE_MPI && collective == COLLECTIVE_ALLREDUCE)
        status = check_for_mpi(&check, call);
    floats_close(&check.input);
    return status;
}

enum status checks_vet_task(const struct check_context *context, const struct call *call)
{
    struct call inputs = *call;
    inputs.op = FOLD_MAX; /* which needs no dry run */
    inputs.check = lifecycle.check;
    inputs.invalid = call->count == 0 || !fold_type_is_floating(call->type);
    const enum status status = check_prescan(context, &inputs);
    return status == STATUS_FLAGGED ? check_search(context, &inputs, NULL) : status;
}

enum status checks_run_task(const struct check_context *context, struct call *call,
                            struct decision *decision)
{
    const bool is_checked = call->count > 0 && fold_type_is_floating(call->type);
    enum status status = STATUS_OK;
    if (is_checked && call->shares == NULL)
        call->check = lifecycle.check;
    else if (is_checked)
        status = checks_vet_task(context, call);
    if (status == STATUS_OK)
        status = run_call(context->team, NULL, call, decision);
    return status == STATUS_FLAGGED ? search_and_repeat(context, context->team, call, decision)
                                    : status;
}

WRAPPER(void, allfold_last_bad_value, int *rank, MPI_Count *element)
{
    if (rank != NULL)
        *rank = last_bad_place.rank;
    if (element != NULL)
        *element = last_bad_place.element;
}
