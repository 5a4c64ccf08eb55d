#include "mpi/describe.h"

#include "mpi/entry/fortran.h"
#include "mpi/net/transport.h"
#include "mpi/types.h"

MPI_Datatype side_datatype(const struct side *side, int block)
{
    return side->datatypes != NULL ? side->datatypes[block] : TYPE_F2C(side->datatypes_f[block]);
}

/* Each of these fills in who supplies and who receives what, and whether the buffers are doubtful.
 * False if the counts or the root are invalid. */
static bool to_all(const struct arguments *arguments, struct description *description)
{
    description->call.invalid =
        buffers_are_doubtful(arguments->sendbuf, arguments->recvbuf, arguments->count);
    return arguments->count >= 0;
}

static inline bool share(const struct arguments *arguments, struct description *description,
                         size_t total, struct shares shares)
{
    const void *send = arguments->sendbuf;
    const void *receive = arguments->recvbuf;
    description->supplied = (MPI_Count)total;
    description->received = (MPI_Count)shares.own.count;
    description->shares = shares;
    description->shares.collective = collective_blocking(arguments->collective);
    description->call.shares = &description->shares;
    description->call.invalid =
        receive == MPI_IN_PLACE || (shares.own.count > 0 && receive == NULL) ||
        (total > 0 && (send == receive || (send == MPI_IN_PLACE ? receive : send) == NULL));
    return true;
}

__attribute__((noinline)) static bool to_root(const struct arguments *arguments,
                                              const struct communicator *communicator,
                                              struct description *description)
{
    const int root = arguments->root;
    const bool inter = communicator->remote_size > 0;
    const bool supplies =
        root >= 0 && root < (inter ? communicator->remote_size : communicator->group.size);
    if (arguments->count < 0 ||
        !(supplies || (inter && (root == MPI_ROOT || root == MPI_PROC_NULL))))
        return false;
    const size_t count = (size_t)arguments->count;
    const bool is_root = root == (inter ? MPI_ROOT : communicator->group.rank);
    share(arguments, description, supplies ? count : 0,
          (struct shares){.receivers = RECEIVERS_ROOT,
                          .root = root,
                          .block = count,
                          .signature = (uint32_t)root,
                          .own = {0, is_root ? count : 0}});
    const void *send = arguments->sendbuf;
    /* Another rank has no receive buffer, even if it claims to work in place. */
    if (!is_root)
        description->call.invalid = send == MPI_IN_PLACE || (count > 0 && send == NULL);
    /* The others may have left, and the root would wait in the MPI alone. It works in place. */
    else if (send == arguments->recvbuf && send != MPI_IN_PLACE && send != NULL && count > 0)
        description->call.invalid = !transport_root_may_alias();
    return true;
}

static bool in_equal_blocks(const struct arguments *arguments,
                            const struct communicator *communicator,
                            struct description *description)
{
    const struct group *group = &communicator->group;
    const size_t block = (size_t)arguments->count;
    size_t total = 0;
    return arguments->count >= 0 && !__builtin_mul_overflow(block, (size_t)group->size, &total) &&
           share(arguments, description, total,
                 (struct shares){.receivers = RECEIVERS_EQUAL_BLOCKS,
                                 .block = block,
                                 .signature = (uint32_t)group->size,
                                 .own = {(size_t)group->rank * block, block}});
}

uint32_t describe_digest(const size_t *starts, int ranks, size_t scale)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t digest = 0;
    for (int rank = 0; rank < ranks; rank++)
        digest = (digest ^ digest >> 32 ^ starts[rank + 1] * scale) * golden_ratio;
    return (uint32_t)(digest >> (64 - RECORD_SIGNATURE_BITS));
}

__attribute__((noinline)) static bool in_listed_blocks(const struct arguments *arguments,
                                                       const struct communicator *communicator,
                                                       struct description *description)
{
    const struct group *group = &communicator->group;
    size_t *starts = communicator->starts;
    if (arguments->counts == NULL && arguments->counts_c == NULL)
        return false;
    for (int rank = 0; rank < group->size; rank++) {
        MPI_Count count =
            arguments->counts != NULL ? arguments->counts[rank] : arguments->counts_c[rank];
        if (count < 0 || __builtin_add_overflow(starts[rank], (size_t)count, &starts[rank + 1]))
            return false;
    }
    struct shares shares = {.receivers = RECEIVERS_LISTED_BLOCKS,
                            .starts = starts,
                            .signature = describe_digest(starts, group->size, 1)};
    shares.own = shares_of(&shares, group->rank);
    return share(arguments, description, starts[group->size], shares);
}

__attribute__((noinline)) static bool in_prefixes(const struct arguments *arguments,
                                                  const struct communicator *communicator,
                                                  enum receivers receivers,
                                                  struct description *description)
{
    struct shares shares = {.receivers = receivers, .block = (size_t)arguments->count};
    shares.own = shares_of(&shares, communicator->group.rank);
    /* MPI has no scans on an intercommunicator. */
    if (arguments->count < 0 || communicator->remote_size > 0)
        return false;
    share(arguments, description, shares.block, shares);
    /* The first rank of an MPI_Exscan has no receive buffer, whatever it passes. */
    if (shares.own.count == 0 && shares.block > 0 && arguments->sendbuf != MPI_IN_PLACE)
        description->call.invalid = arguments->sendbuf == NULL;
    return true;
}

static bool describe_ranks(const struct arguments *arguments,
                           const struct communicator *communicator, struct description *description)
{
    switch (collective_blocking(arguments->collective)) {
    case COLLECTIVE_ALLREDUCE:
    case COLLECTIVE_REDUCE_LOCAL:
        return to_all(arguments, description);
    case COLLECTIVE_REDUCE:
        return to_root(arguments, communicator, description);
    case COLLECTIVE_REDUCE_SCATTER_BLOCK:
        return in_equal_blocks(arguments, communicator, description);
    case COLLECTIVE_REDUCE_SCATTER:
        return in_listed_blocks(arguments, communicator, description);
    case COLLECTIVE_SCAN:
        return in_prefixes(arguments, communicator, RECEIVERS_INCLUSIVE_PREFIX, description);
    case COLLECTIVE_EXSCAN:
        return in_prefixes(arguments, communicator, RECEIVERS_EXCLUSIVE_PREFIX, description);
    default: /* allfold.h's come described */
        return false;
    }
}

static enum reason describe_fold(const struct arguments *arguments, struct description *description)
{
    struct call *call = &description->call;
    const struct datatype *datatype = datatype_find(arguments->datatype);
    call->send = arguments->sendbuf == MPI_IN_PLACE ? arguments->recvbuf : arguments->sendbuf;
    call->receive = description->received > 0 ? arguments->recvbuf : (void *)call->send;
    if (datatype == NULL)
        return arguments->datatype == MPI_DATATYPE_NULL ? REASON_INVALID
               : datatype_op_is_users(arguments->op)    ? REASON_USERS_OP
                                                        : REASON_OTHER_TYPE;
    call->count = (size_t)description->supplied;
    call->type = datatype->type;
    call->label = datatype->label;
    call->op = datatype_op(datatype, arguments->op);
    if (call->op != FOLD_OP_COUNT)
        return REASON_NONE;
    return datatype_op_is_users(arguments->op) ? REASON_USERS_OP : REASON_OTHER_OP;
}

enum status describe(const struct arguments *arguments, struct communicator *communicator,
                     struct description *description)
{
    description->refusal = REASON_NONE;
    if (arguments->own != NULL) {
        description->call = *arguments->own;
        return STATUS_OK;
    }
    description->call = (struct call){0};
    if (collective_blocking(arguments->collective) == COLLECTIVE_REDUCE_SCATTER &&
        communicator_starts(communicator) == NULL)
        return STATUS_NO_MEMORY;
    if (describe_ranks(arguments, communicator, description)) {
        description->refusal = describe_fold(arguments, description);
    } else {
        description->supplied = description->received = 0;
        description->refusal = REASON_INVALID;
    }
    /* MPI_Reduce_local has no peers to tell at a meeting. */
    if (communicator == NULL && description->refusal == REASON_NONE && description->supplied > 0 &&
        (description->call.invalid || arguments->sendbuf == MPI_IN_PLACE))
        description->refusal = REASON_INVALID;
    return STATUS_OK;
}
