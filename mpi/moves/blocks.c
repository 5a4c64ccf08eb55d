#include "mpi/moves/blocks.h"

static inline bool bytes_of(MPI_Count count, const struct element *element, size_t *bytes)
{
    return count >= 0 &&
           !__builtin_mul_overflow((size_t)count, (size_t)element->layout.size, bytes);
}

static inline bool from_root(const struct arguments *arguments, const struct group *group,
                             struct move_description *description)
{
    struct shares *blocks = &description->move.blocks;
    blocks->receivers = RECEIVERS_ROOT;
    blocks->root = arguments->root;
    blocks->signature = (uint32_t)arguments->root;
    if (arguments->root < 0 || arguments->root >= group->size ||
        !bytes_of(arguments->sides->receive.count, &description->received, &blocks->block))
        return false;
    description->call.count = description->move.longest = blocks->block;
    return true;
}

static inline bool in_equal_blocks(const struct arguments *arguments, const struct group *group,
                                   struct move_description *description)
{
    struct shares *blocks = &description->move.blocks;
    blocks->receivers = RECEIVERS_EQUAL_BLOCKS;
    blocks->signature = (uint32_t)group->size;
    if (!bytes_of(arguments->sides->receive.count, &description->received, &blocks->block))
        return false;
    description->move.longest = blocks->block;
    return !__builtin_mul_overflow(blocks->block, (size_t)group->size, &description->call.count);
}

/* `lowest` gets the least displacement. That of an empty block means nothing. */
static bool in_listed_blocks(const struct arguments *arguments,
                             const struct communicator *communicator,
                             struct move_description *description, MPI_Count *lowest)
{
    const struct side *side = &arguments->sides->receive;
    const int ranks = communicator->group.size;
    struct move *move = &description->move;
    size_t *starts = communicator->starts;
    size_t *places = starts + ranks + 1;
    if (!side_is_listed(side) || (side->displacements == NULL && side->displacements_c == NULL))
        return false;
    for (int rank = 0; rank < ranks; rank++) {
        size_t bytes = 0;
        if (!bytes_of(side_count(side, rank), &description->received, &bytes) ||
            __builtin_add_overflow(starts[rank], bytes, &starts[rank + 1]))
            return false;
        if (bytes > 0 && (move->longest == 0 || side_displacement(side, rank) < *lowest))
            *lowest = side_displacement(side, rank);
        move->longest = size_max(move->longest, bytes);
    }
    for (int rank = 0; rank < ranks; rank++) {
        places[rank] = starts[rank + 1] == starts[rank]
                           ? starts[rank]
                           : (size_t)(side_displacement(side, rank) - *lowest) *
                                 (size_t)description->received.layout.size;
        if (places[rank] != starts[rank])
            move->places = places;
    }
    move->blocks.receivers = RECEIVERS_LISTED_BLOCKS;
    move->blocks.starts = starts;
    move->blocks.signature = describe_digest(starts, ranks, 1);
    description->call.count = starts[ranks];
    return true;
}

/* Many programs make a datatype for one call, which takes less than to have it remember. So only
 * one that needs the test is examined. */
static inline bool is_dense(struct element *element)
{
    if (!element->is_dense && datatype_layout_is_full(&element->layout))
        element_examine(element, MOVE_TESTS_ELEMENTS_UP_TO);
    return element->is_dense;
}

static inline bool describe_input(const struct arguments *arguments,
                                  struct move_description *description)
{
    const struct side *side = &arguments->sides->send;
    size_t bytes = 0;
    /* MPICH does not look at the datatype then. */
    if (side->count == 0) {
        description->call.invalid = description->move.blocks.own.count > 0;
        return true;
    }
    if (side->datatype == arguments->sides->receive.datatype)
        description->sent = description->received;
    else if (!element_measure(side->datatype, &description->sent))
        return false;
    if (!bytes_of(side->count, &description->sent, &bytes))
        return false;
    /* Whether that is an error is the MPI's affair. */
    description->call.invalid = bytes != description->move.blocks.own.count;
    description->is_dense &= bytes == 0 || is_dense(&description->sent);
    if (bytes > 0)
        description->call.send = address_at(arguments->sendbuf, description->sent.layout.true_lb);
    return bytes == 0 || description->call.send != NULL;
}

bool move_describe(const struct arguments *arguments, const struct communicator *communicator,
                   struct move_description *description)
{
    const enum collective_kind collective = arguments->collective;
    const struct group *group = &communicator->group;
    struct move *move = &description->move;
    struct call *call = &description->call;
    *move = (struct move){.blocks.collective = collective, .granule = 1};
    *call = (struct call){.type = FOLD_U8, .op = FOLD_SUM, .move = move};
    description->is_dense = true;
    description->in_place = true;
    if (collective == COLLECTIVE_BARRIER)
        return true;

    const struct datatype_layout *layout = &description->received.layout;
    MPI_Count lowest = 0;
    if (!element_measure(arguments->sides->receive.datatype, &description->received) ||
        arguments->recvbuf == MPI_IN_PLACE ||
        !(collective == COLLECTIVE_BCAST ? from_root(arguments, group, description)
          : collective == COLLECTIVE_ALLGATHER
              ? in_equal_blocks(arguments, group, description)
              : in_listed_blocks(arguments, communicator, description, &lowest)))
        return false;
    move->blocks.own = shares_of(&move->blocks, group->rank);
    description->is_dense = call->count == 0 || is_dense(&description->received);
    description->in_place = collective == COLLECTIVE_BCAST || arguments->sendbuf == MPI_IN_PLACE;
    call->send = call->receive =
        address_at(arguments->recvbuf, layout->true_lb + lowest * layout->extent);
    if (description->in_place && move->blocks.own.count > 0)
        call->send = address_at(call->receive, (MPI_Count)move_place(move, group->rank));
    return (call->count == 0 || call->receive != NULL) &&
           (description->in_place || describe_input(arguments, description));
}
