#include "mpi/entry/checks.h"

#include "mpi/pmpi.h"
#include "mpi/types.h"
#include "src/check/search.h"
#include "src/route/host/route.h"
#include "src/route/nodes/route.h"

static struct scene scene_of(struct communicator *communicator)
{
    return communicator_scene(communicator, "MPI_Allreduce", COUNTER_ALLREDUCE);
}

static enum status fold_in_team(void *team, const struct call *piece)
{
    return host_allreduce(team, piece, false);
}

enum status checks_after_suspicion(struct communicator *communicator, const struct call *call)
{
    const struct scene scene = scene_of(communicator);
    return inquiry_search(&scene, call, &(struct rehearsal){fold_in_team, communicator->team});
}

struct mpi_fold {
    MPI_Datatype datatype;
    MPI_Op op;
    const struct communicator *communicator;
};

static enum status fold_over_mpi(void *context, const struct call *piece)
{
    const struct mpi_fold *fold = context;
    struct span *span = fold->communicator->span;
    if (span != NULL && piece->op != FOLD_OP_COUNT) {
        enum path path = PATH_NONE;
        enum status status = nodes_allreduce(span, piece, &path);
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
    const struct scene scene = scene_of(communicator);
    *communicator->group.title = (struct title){DELIVER_TO_ALL, scene.number};
    if (communicator_has_strangers(communicator)) {
        inquiry_look_alone(&scene, call);
        return STATUS_OK;
    }
    enum status status = inquiry_look(&scene, call);
    if (status != STATUS_SUSPECT)
        return status;
    struct mpi_fold fold = {datatype, op, communicator};
    return inquiry_search(&scene, call, &(struct rehearsal){fold_over_mpi, &fold});
}
