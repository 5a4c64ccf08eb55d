#include "mpi/tally.h"

#include "mpi/neighbours.h"
#include "mpi/types.h"
#include "src/report/rest.h"

#include <stdio.h>

static uint64_t bytes_of(MPI_Count count, MPI_Datatype datatype)
{
    MPI_Count size = 0;
    if (count > 0 && datatype != MPI_DATATYPE_NULL && datatype != 0)
        pmpi.Type_size_x(datatype, &size);
    return size > 0 ? (uint64_t)size * (uint64_t)count : 0;
}

/* Some blocks of one buffer. */
struct blocks {
    const struct side *side; /* NULL if this rank has no data in the call */
    int first, count;
};

static uint64_t bytes_in(struct blocks blocks)
{
    const struct side *side = blocks.side;
    uint64_t bytes = 0;
    uint64_t elements = 0;
    if (side == NULL)
        return 0;
    if (!side_is_listed(side))
        return bytes_of(side->count, side->datatype) * (uint64_t)blocks.count;
    for (int block = blocks.first; block < blocks.first + blocks.count; block++) {
        const MPI_Count count = side_count(side, block);
        if (!side_has_many_types(side))
            elements += (uint64_t)count;
        else if (count > 0)
            bytes += bytes_of(count, side_datatype(side, block));
    }
    return bytes + bytes_of((MPI_Count)elements, side->datatype);
}

static int own_rank(MPI_Comm comm)
{
    int rank = 0;
    pmpi.Comm_rank(comm, &rank);
    return rank;
}

static int peers_in(MPI_Comm comm)
{
    int inter = 0;
    int size = 0;
    pmpi.Comm_test_inter(comm, &inter);
    (inter ? pmpi.Comm_remote_size : pmpi.Comm_size)(comm, &size);
    return size;
}

/* What this rank sends or, where only the root does, receives. MPI lets all else be anything. */
static struct blocks blocks_counted(const struct arguments *call)
{
    const struct side *send = &call->sides->send;
    const struct side *receive = &call->sides->receive;
    const bool in_place = call->sendbuf == MPI_IN_PLACE;
    const enum collective_kind row = collective_blocking(call->collective);
    if (row == COLLECTIVE_BARRIER || call->root == MPI_PROC_NULL ||
        (call->root == MPI_ROOT && row != COLLECTIVE_BCAST))
        return (struct blocks){0};
    switch (row) {
    case COLLECTIVE_BCAST:
        return (struct blocks){receive, 0, 1};
    case COLLECTIVE_SCATTER:
    case COLLECTIVE_SCATTERV:
        return call->recvbuf == MPI_IN_PLACE ? (struct blocks){send, call->root, 1}
                                             : (struct blocks){receive, 0, 1};
    case COLLECTIVE_ALLTOALL:
    case COLLECTIVE_ALLTOALLV:
    case COLLECTIVE_ALLTOALLW:
        return (struct blocks){in_place ? receive : send, 0, peers_in(call->comm)};
    case COLLECTIVE_NEIGHBOR_ALLTOALL:
    case COLLECTIVE_NEIGHBOR_ALLTOALLV:
    case COLLECTIVE_NEIGHBOR_ALLTOALLW:
        return (struct blocks){send, 0, neighbours_count(call->comm)};
    default:
        return in_place ? (struct blocks){receive, own_rank(call->comm), 1}
                        : (struct blocks){send, 0, 1};
    }
}

/* Of a reduction. A reduce-scatter's has a block for each rank of the own group. */
static uint64_t input_bytes(const struct arguments *call)
{
    const struct side input = {.count = call->count,
                               .datatype = call->datatype,
                               .counts = call->counts,
                               .counts_c = call->counts_c};
    const enum collective_kind row = collective_blocking(call->collective);
    int blocks = call->root != MPI_ROOT && call->root != MPI_PROC_NULL;
    if (row == COLLECTIVE_REDUCE_SCATTER || row == COLLECTIVE_REDUCE_SCATTER_BLOCK)
        pmpi.Comm_size(call->comm, &blocks);
    return bytes_in((struct blocks){&input, 0, blocks});
}

uint64_t tally_bytes(const struct arguments *arguments)
{
    if (arguments->own != NULL)
        return call_bytes(arguments->own);
    return arguments->sides != NULL ? bytes_in(blocks_counted(arguments)) : input_bytes(arguments);
}

uint64_t tally_common_bytes(const struct arguments *arguments, int ranks)
{
    if (arguments->sides == NULL)
        return input_bytes(arguments);
    const uint64_t all = bytes_in((struct blocks){&arguments->sides->receive, 0, ranks});
    return all / (uint64_t)ranks + (all % (uint64_t)ranks != 0);
}

static void name_type(MPI_Datatype datatype, struct rest_name *name)
{
    char text[MPI_MAX_OBJECT_NAME] = "";
    if (datatype == MPI_DATATYPE_NULL || datatype == 0)
        return;
    pmpi.Type_get_name(datatype, text, &(int){0});
    (void)snprintf(name->type, sizeof(name->type), "%.*s", (int)sizeof(name->type) - 1,
                   *text != '\0' ? text : "a derived datatype");
}

static void name_op(MPI_Op op, struct rest_name *name)
{
    enum fold_op fold = 0;
    while (fold < FOLD_OP_COUNT && datatype_op_handle(fold) != op)
        fold++;
    if (fold < FOLD_OP_COUNT)
        (void)snprintf(name->op, sizeof(name->op), "MPI_%s", fold_op_name(fold));
    else
        (void)snprintf(name->op, sizeof(name->op), "user-defined");
}

void tally_rest(const struct arguments *arguments, struct decision decision, uint64_t bytes,
                uint64_t ns)
{
    if (decision.route != ROUTE_MPI || decision.reason == REASON_COMPARED ||
        collective_manner(arguments->collective) == MANNER_LOCAL)
        return;
    struct rest_name name = {.collective = arguments->collective, .reason = decision.reason};
    if (arguments->sides != NULL) {
        const struct side *side = blocks_counted(arguments).side;
        if (side != NULL && side_has_many_types(side))
            (void)snprintf(name.type, sizeof(name.type), "several datatypes");
        else if (side != NULL)
            name_type(side->datatype, &name);
    } else if (arguments->own == NULL) {
        name_type(arguments->datatype, &name);
        name_op(arguments->op, &name);
    }
    rest_add(&name, bytes, ns);
}
