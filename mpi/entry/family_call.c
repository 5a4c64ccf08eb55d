/* What the arguments of MPI_Reduce or a reduce-scatter mean on one rank. */
#include "mpi/entry/family.h"
#include "mpi/net/transport.h"
#include "mpi/types.h"

#include <stdlib.h>

static bool share_with_root(const struct family_arguments *arguments,
                            const struct communicator *communicator, struct family_call *described)
{
    int root = arguments->root;
    bool inter = communicator->remote_size > 0;
    bool sends = root >= 0 && root < (inter ? communicator->remote_size : communicator->group.size);
    if (arguments->common.count < 0 ||
        !(sends || (inter && (root == MPI_ROOT || root == MPI_PROC_NULL))))
        return false;
    size_t count = (size_t)arguments->common.count;
    described->sent = sends ? count : 0;
    described->received = root == (inter ? MPI_ROOT : communicator->group.rank) ? count : 0;
    described->shares = (struct shares){.collective = COLLECTIVE_REDUCE,
                                        .root = root,
                                        .block = count,
                                        .signature = (uint32_t)root,
                                        .own = {0, described->received}};
    return true;
}

static bool share_equally(const struct family_arguments *arguments, const struct group *group,
                          struct family_call *described)
{
    size_t block = (size_t)arguments->common.count;
    size_t total = 0;
    if (arguments->common.count < 0 || __builtin_mul_overflow(block, (size_t)group->size, &total))
        return false;
    described->sent = total;
    described->received = block;
    described->shares = (struct shares){.collective = COLLECTIVE_SCATTER_BLOCK,
                                        .block = block,
                                        .signature = (uint32_t)group->size,
                                        .own = {(size_t)group->rank * block, block}};
    return true;
}

static bool share_as_listed(const struct family_arguments *arguments, const struct group *group,
                            size_t *starts, struct family_call *described)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t digest = 0;
    if (arguments->counts == NULL && arguments->large_counts == NULL)
        return false;
    for (int rank = 0; rank < group->size; rank++) {
        MPI_Count count =
            arguments->counts != NULL ? arguments->counts[rank] : arguments->large_counts[rank];
        if (count < 0 || __builtin_add_overflow(starts[rank], (size_t)count, &starts[rank + 1]))
            return false;
        digest = (digest ^ digest >> 32 ^ starts[rank + 1]) * golden_ratio;
    }
    described->shares =
        (struct shares){.collective = COLLECTIVE_SCATTER,
                        .starts = starts,
                        .signature = (uint32_t)(digest >> (64 - RECORD_SIGNATURE_BITS))};
    described->shares.own = shares_of(&described->shares, group->rank);
    described->sent = starts[group->size];
    described->received = described->shares.own.count;
    return true;
}

/* As for MPI_Allreduce, whether MPI objects to these is its own affair. */
static bool buffers_are_doubtful(const struct family_arguments *arguments, int rank,
                                 const struct family_call *described)
{
    const void *send = arguments->common.sendbuf;
    const void *receive = arguments->common.recvbuf;
    if (described->sent > 0 && (send == MPI_IN_PLACE ? receive : send) == NULL)
        return true;
    if (arguments->collective == COLLECTIVE_REDUCE && rank != arguments->root)
        return send == MPI_IN_PLACE;
    /* The others may have left, and the root would wait in the MPI alone. It works in place. */
    if (arguments->collective == COLLECTIVE_REDUCE && send == receive && send != MPI_IN_PLACE &&
        described->sent > 0 && transport_root_may_alias())
        return false;
    return receive == MPI_IN_PLACE || (described->sent > 0 && send == receive) ||
           (described->received > 0 && receive == NULL);
}

static enum path describe_fold(const struct family_arguments *arguments, int rank,
                               struct family_call *described)
{
    const struct arguments *common = &arguments->common;
    const struct datatype *datatype = datatype_find(common->datatype);
    if (datatype == NULL)
        return common->datatype == MPI_DATATYPE_NULL ? PATH_MPI_INVALID : PATH_MPI_OTHER_TYPE;
    const void *send = common->sendbuf == MPI_IN_PLACE ? common->recvbuf : common->sendbuf;
    described->call =
        (struct call){.send = send,
                      .receive = described->received > 0 ? common->recvbuf : (void *)send,
                      .count = described->sent,
                      .shares = &described->shares,
                      .type = datatype->type,
                      .op = datatype_op(datatype, common->op),
                      .label = datatype->label,
                      .invalid = buffers_are_doubtful(arguments, rank, described)};
    return described->call.op == FOLD_OP_COUNT ? PATH_MPI_OTHER_OP : PATH_NONE;
}

enum status family_describe(const struct family_arguments *arguments,
                            struct communicator *communicator, struct family_call *described,
                            enum path *path)
{
    const struct group *group = &communicator->group;
    bool valid = false;
    if (arguments->collective == COLLECTIVE_REDUCE) {
        valid = share_with_root(arguments, communicator, described);
    } else if (arguments->collective == COLLECTIVE_SCATTER_BLOCK) {
        valid = share_equally(arguments, group, described);
    } else {
        if (communicator->starts == NULL)
            communicator->starts = calloc((size_t)group->size + 1, sizeof(size_t));
        if (communicator->starts == NULL)
            return STATUS_NO_MEMORY;
        valid = share_as_listed(arguments, group, communicator->starts, described);
    }
    *path = valid ? describe_fold(arguments, group->rank, described) : PATH_MPI_INVALID;
    return STATUS_OK;
}
