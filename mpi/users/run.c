#include "mpi/users/run.h"

#include "mpi/users/buffer.h"

#include <stdlib.h>

struct users_call {
    struct users_fold fold; /* first */
    struct element element;
    struct users_buffer send, receive;
    bool packs_send, packs_receive;
    bool has_operands;
    enum status status; /* of this rank's folds */
    char *packed;       /* one piece: the input, and then the result */
    char *allocation;
    struct operands operands;
    alignas(CACHE_LINE) char small[SLOT_PAYLOAD_BYTES];
};

/* The root of a small MPI_Reduce comes here even without room: the others have left. */
static void fold(struct users_fold *user, const struct fold *fold)
{
    struct users_call *call = (struct users_call *)user;
    if (!call->has_operands)
        call->status = STATUS_NO_MEMORY;
    else if (call->status == STATUS_OK && !operands_fold(&call->operands, fold))
        call->status = STATUS_MPI_FAILED;
}

static bool pack(struct users_fold *user, struct range piece, struct call *part)
{
    struct users_call *call = (struct users_call *)user;
    if (call->packs_receive)
        part->receive = call->packed;
    if (!call->packs_send)
        return true;
    part->send = call->packed;
    return (call->has_operands || call->send.memory != MEMORY_GPU) &&
           users_buffer_read(&call->send, &call->operands, piece, call->packed);
}

static bool unpack(struct users_fold *user, struct range output, const struct call *part)
{
    struct users_call *call = (struct users_call *)user;
    return !call->packs_receive || output.count == 0 || call->status != STATUS_OK ||
           users_buffer_write(&call->receive, &call->operands, output, part->receive);
}

static bool either_is(const struct users_call *call, enum memory memory)
{
    return call->send.memory == memory || call->receive.memory == memory;
}

/* Finds the buffers, and room for the elements. Returns record flags. */
static unsigned prepare(struct users_call *user, const struct call *call, MPI_Op op, int ranks)
{
    users_buffer_locate(call->send, &user->send);
    if (call->receive != call->send)
        users_buffer_locate(call->receive, &user->receive);
    else
        user->receive = user->send;
    if (either_is(user, MEMORY_FAILED))
        return RECORD_FAILED;
    if (user->fold.size > USERS_LARGEST_ELEMENT)
        return RECORD_NO_ROOM;
    user->packs_send = !users_buffer_is_packed(&user->send, &user->element);
    user->packs_receive = !users_buffer_is_packed(&user->receive, &user->element);
    user->has_operands =
        operands_open(&user->operands, &user->element, op, ranks, call->count,
                      users_block_bytes(&user->send, &user->receive, &user->element));
    unsigned flags = (user->has_operands ? 0 : RECORD_NO_ROOM) |
                     (either_is(user, MEMORY_UNKNOWN) ? RECORD_UNKNOWN_MEMORY : 0);
    if (!user->packs_send && !user->packs_receive)
        return flags;
    const size_t stride = call_packed_stride(call);
    const size_t bytes = size_min(call->count, stride) * user->fold.size;
    user->packed = bytes <= sizeof(user->small) ? user->small : (user->allocation = malloc(bytes));
    if (user->packed == NULL)
        return RECORD_NO_ROOM;
    return flags | (call->count > stride ? RECORD_PACKS : 0);
}

/* A call of one piece is packed ahead of its meeting, so it costs no second one. That holds for a
 * small MPI_Reduce whatever the flags are, since there is no meeting at which to post them. */
static enum status run_prepared(struct users_call *user, const struct communicator *communicator,
                                const struct call *call, struct decision *decision)
{
    const unsigned flags = user->fold.flags;
    const bool is_small = call_is_rooted(call) && call_bytes(call) <= sizeof(user->small);
    if (user->packed == NULL || (flags != 0 && !is_small))
        return communicator_run(communicator, call, decision);
    const struct range whole = {0, call->count};
    struct call part = *call;
    if (!pack(&user->fold, whole, &part))
        user->fold.flags |= RECORD_FAILED;
    enum status status = communicator_run(communicator, &part, decision);
    if (status != STATUS_OK || decision->route == ROUTE_MPI)
        return status;
    return unpack(&user->fold, call_output(call, whole), &part) ? STATUS_OK : STATUS_GPU_FAILED;
}

/* Once more, for the buffers' lowest bytes: only then does a null one differ from MPI_BOTTOM. */
enum status users_describe(const struct arguments *arguments, struct communicator *communicator,
                           struct element *element, struct description *description)
{
    const struct datatype_layout *layout = &element->layout;
    description->refusal = REASON_INVALID;
    if (arguments->op == (MPI_Op)0 ||
        !element_describe(arguments->datatype, USERS_LARGEST_ELEMENT, element))
        return STATUS_OK;
    struct arguments moved = *arguments;
    if (moved.sendbuf != MPI_IN_PLACE)
        moved.sendbuf = address_at(moved.sendbuf, layout->true_lb);
    if (moved.recvbuf != MPI_IN_PLACE)
        moved.recvbuf = address_at(moved.recvbuf, layout->true_lb);
    description->supplied = description->received = arguments->count;
    enum status status = describe(&moved, communicator, description);
    struct call *call = &description->call;
    call->count = layout->size > 0 ? (size_t)description->supplied : 0;
    call->invalid &= layout->size > 0;
    call->type = FOLD_U8;
    call->label = 0;
    call->op = (enum fold_op)CALL_USERS_OP;
    description->refusal = REASON_NONE;
    if (call->shares != NULL && call->shares->receivers == RECEIVERS_LISTED_BLOCKS)
        description->shares.signature =
            describe_digest(call->shares->starts, communicator->group.size, (size_t)layout->size);
    return status;
}

enum status users_run(const struct arguments *arguments, struct communicator *communicator,
                      struct decision *decision)
{
    struct users_call user;
    struct description description;
    const struct call *call = &description.call;
    *decision = decision_for(ROUTE_MPI, REASON_INVALID);
    enum status status = users_describe(arguments, communicator, &user.element, &description);
    if (status != STATUS_OK || description.refusal != REASON_NONE)
        return status;
    /* Field by field: a small call cannot afford to clear the room. */
    user.fold = (struct users_fold){(size_t)user.element.layout.size, 0, fold, pack, unpack};
    user.packed = user.allocation = user.operands.allocation = NULL;
    user.status = STATUS_OK;
    description.call.user = &user.fold;
    if ((status = communicator_begin_call(communicator, arguments->collective, call)) != STATUS_OK)
        return status;
    if (communicator->team == NULL || call->invalid || call->count == 0)
        return communicator_run(communicator, call, decision);

    user.fold.flags = prepare(&user, call, arguments->op, communicator->group.size);
    status = run_prepared(&user, communicator, call, decision);
    if (status == STATUS_OK && either_is(&user, MEMORY_GPU))
        *decision = plan_users_on_gpu(*decision);
    operands_close(&user.operands);
    free(user.allocation);
    return status == STATUS_OK ? user.status : status;
}
