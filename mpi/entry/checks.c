#include "mpi/entry/checks.h"

#include "mpi/pmpi.h"
#include "mpi/types.h"
#include "src/check/search.h"
#include "src/route/host/route.h"
#include "src/route/nodes/route.h"

static struct check_context check_context_of(struct communicator *communicator)
{
    return communicator_check_context(communicator, "MPI_Allreduce", COUNTER_ALLREDUCE);
}

static enum status fold_in_team(void *team, const struct call *piece)
{
    return host_allreduce(team, piece, false);
}

enum status checks_after_suspicion(struct communicator *communicator, const struct call *call)
{
    const struct check_context context = check_context_of(communicator);
    return check_search(&context, call, &(struct dry_run){fold_in_team, communicator->team});
}

struct mpi_fold {
    MPI_Datatype datatype;
    MPI_Op op;
    const struct communicator *communicator;
};

static enum status fold_over_mpi(void *context, const struct call *piece)
{
    const struct mpi_fold *fold = context;
    struct multinode_team *multinode = fold->communicator->multinode;
    if (multinode != NULL && piece->op != FOLD_OP_COUNT) {
        enum path path = PATH_NONE;
        enum status status = nodes_allreduce(multinode, piece, &path);
        if (status != STATUS_OK || path_route(path) != ROUTE_MPI)
            return status;
    }
    return pmpi.Allreduce(piece->send, piece->receive, (int)piece->count, fold->datatype, fold->op,
                          fold->communicator->comm) == MPI_SUCCESS
               ? STATUS_OK
               : STATUS_MPI_FAILED;
}

enum status checks_by_vote(struct communicator *communicator, const struct call *call,
                           MPI_Datatype datatype, MPI_Op op)
{
    /* MPI rejects the operator at once, without waiting for any other rank. */
    if (call->op == FOLD_OP_COUNT && !datatype_op_is_users(op))
        return STATUS_OK;
    const struct check_context context = check_context_of(communicator);
    *communicator->group.call_id = (struct call_id){COLLECTIVE_ALLREDUCE, context.number};
    if (communicator_spans_jobs(communicator)) {
        check_prescan_alone(&context, call);
        return STATUS_OK;
    }
    enum status status = check_prescan(&context, call);
    if (status != STATUS_FLAGGED)
        return status;
    struct mpi_fold fold = {datatype, op, communicator};
    return check_search(&context, call, &(struct dry_run){fold_over_mpi, &fold});
}
