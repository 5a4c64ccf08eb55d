#include "mpi/moves/run.h"

#include "mpi/fallback/move_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/moves/blocks.h"
#include "mpi/net/collectives.h"
#include "src/plan/decide.h"

#include <stdlib.h>

/* A program may need a move to recover from a timeout. But a root may have run ahead of that with
 * a broadcast, and the MPI would then match the wrong calls. */
__attribute__((noinline)) static enum status leave_after_timeout(struct communicator *communicator,
                                                                 struct decision *decision)
{
    int64_t least[] = {communicator->moves, -communicator->moves};
    const enum status status = group_least(&communicator->group, least, LENGTH_OF(least));
    *decision = decision_for(ROUTE_MPI, REASON_AFTER_TIMEOUT);
    return status == STATUS_OK && least[0] != -least[1] ? STATUS_TIMEOUT : status;
}

static enum status run(const struct arguments *arguments, struct communicator *communicator,
                       const struct call *call, struct decision *decision)
{
    const enum status status = communicator_begin_call(communicator, arguments->collective, call);
    communicator->moves++;
    if (status != STATUS_OK)
        return status;
    return communicator->team != NULL && communicator->team->poisoned
               ? leave_after_timeout(communicator, decision)
               : communicator_run(communicator, call, decision);
}

/* The MPI's own barrier takes in the messages that were sent before it. The standard does not
 * promise that, but programs rely on it to probe for them once. */
static enum status run_barrier(const struct arguments *arguments, struct communicator *communicator,
                               const struct call *call, struct decision *decision)
{
    const enum status status = run(arguments, communicator, call, decision);
    if (status == STATUS_OK && decision->route != ROUTE_MPI)
        communicator->team->runtime->transport->progress();
    return status;
}

static bool pack(const struct arguments *arguments, const struct move_description *description,
                 const struct host_copies *copies, int rank)
{
    const struct element *element =
        description->in_place ? &description->received : &description->sent;
    const size_t bytes = description->move.blocks.own.count;
    const void *block = description->in_place
                            ? move_block_at(arguments, description, copies->recvbuf, rank)
                            : copies->sendbuf;
    return element_pack(element, block, bytes / (size_t)element->layout.size,
                        (void *)description->call.send);
}

static bool unpack(const struct arguments *arguments, const struct move_description *description,
                   const struct host_copies *copies, const struct group *group)
{
    const struct element *element = &description->received;
    bool works = true;
    for (int rank = 0; works && rank < group->size; rank++) {
        const struct range block = shares_of(&description->move.blocks, rank);
        if (block.count > 0 && !(description->in_place && rank == group->rank))
            works = element_unpack(element, (char *)description->call.receive + block.first,
                                   block.count / (size_t)element->layout.size,
                                   move_block_at(arguments, description, copies->recvbuf, rank));
    }
    return works;
}

static enum status deliver(const struct arguments *arguments,
                           const struct move_description *description, struct host_copies *copies,
                           const struct group *group)
{
    const struct move *move = &description->move;
    if (arguments->collective == COLLECTIVE_BCAST && copies->result.count > 0)
        copies->result.count = (MPI_Count)(move->blocks.block / move->granule);
    const enum status status = unpack(arguments, description, copies, group)
                                   ? host_copies_survey(copies)
                                   : STATUS_MPI_FAILED;
    return status == STATUS_OK ? host_copies_upload(copies) : status;
}

/* On a host buffer of the packed bytes of all blocks. A rank that fails to pack still takes part,
 * so that no other is left waiting. */
static enum status run_on(char *packed, const struct arguments *arguments,
                          struct communicator *communicator, struct move_description *description,
                          struct decision *decision)
{
    struct call *call = &description->call;
    struct move *move = &description->move;
    const bool packs = move->flags == 0 && move->blocks.own.count > 0 && !call->invalid;
    struct host_copies copies;
    enum status failure = STATUS_OK;
    host_copies_open_none(arguments, &copies);
    call->send = call->receive = packed;
    if (packs) {
        call->send = packed + move->blocks.own.first;
        failure = move_copies_open_to_pack(arguments, communicator, &copies);
        if (failure == STATUS_OK &&
            !pack(arguments, description, &copies, communicator->group.rank))
            failure = STATUS_MPI_FAILED;
        move->flags = failure != STATUS_OK ? RECORD_FAILED : 0;
    }
    enum status status = run(arguments, communicator, call, decision);
    if (status == STATUS_OK && failure == STATUS_OK && decision->route != ROUTE_MPI) {
        if (!packs)
            status = move_copies_open_to_pack(arguments, communicator, &copies);
        if (status == STATUS_OK)
            status = deliver(arguments, description, &copies, &communicator->group);
    }
    if (host_copies_any(&copies))
        host_copies_free(&copies);
    return failure != STATUS_OK ? failure : status;
}

/* A rank that does not pack asks all to go to the MPI. But the root of a broadcast may have sent
 * less, and left. */
__attribute__((noinline)) static enum status run_packed(const struct arguments *arguments,
                                                        struct communicator *communicator,
                                                        struct move_description *description,
                                                        struct decision *decision)
{
    const size_t bytes = description->call.count;
    description->move.packs_from_gpu = !are_surely_on_host(
        description->in_place ? arguments->recvbuf : arguments->sendbuf, arguments->recvbuf);
    const bool packs = bytes <= MOVE_PACKS_UP_TO &&
                       (description->move.packs_from_gpu ||
                        !plan_mpi_copies_better(&lifecycle.runtime.inputs, &description->call,
                                                communicator->group.size));
    char *packed = packs ? malloc(size_max(bytes, 1)) : NULL;
    description->move.places = NULL;
    description->move.granule = size_max((size_t)description->received.layout.size, 1);
    description->move.flags = packed == NULL ? RECORD_NO_ROOM : 0;
    if (packed == NULL && (packed = malloc(BCAST_RING_UP_TO)) == NULL)
        return STATUS_NO_MEMORY;
    const enum status status = run_on(packed, arguments, communicator, description, decision);
    free(packed);
    return status;
}

/* An MPI returns from this in a few nanoseconds, less than a look at the datatype takes. */
static bool is_bcast_to_none(const struct arguments *arguments, const struct group *group)
{
    const struct side *side = &arguments->sides->receive;
    return arguments->collective == COLLECTIVE_BCAST && group->size == 1 && arguments->root == 0 &&
           side->count >= 0 && side->datatype != MPI_DATATYPE_NULL &&
           arguments->recvbuf != MPI_IN_PLACE && arguments->recvbuf != NULL;
}

enum status moves_run(const struct arguments *arguments, struct communicator *communicator,
                      struct decision *decision)
{
    const enum collective_kind collective = arguments->collective;
    struct move_description description;
    *decision = decision_for(
        ROUTE_MPI, communicator->team != NULL
                       ? communicator->team->unshared
                       : communicator_refuses_team(communicator, REASON_MOVE_ACROSS_NODES));
    if (decision->reason != REASON_NONE)
        return STATUS_OK;
    if (is_bcast_to_none(arguments, &communicator->group)) {
        *decision = decision_of(ROUTE_HOST, ALGORITHM_COPY);
        return STATUS_OK;
    }
    if (collective == COLLECTIVE_ALLGATHERV && communicator_starts(communicator) == NULL)
        return STATUS_NO_MEMORY;
    if (!move_describe(arguments, communicator, &description)) {
        decision->reason = REASON_INVALID;
        return STATUS_OK;
    }
    /* The MPIs send nothing for an empty call, so some programs make it on some ranks only. */
    if ((description.call.count == 0 && collective != COLLECTIVE_BARRIER) ||
        (communicator->group.size == 1 && description.in_place)) {
        *decision = description.call.invalid ? decision_for(ROUTE_MPI, REASON_INVALID)
                                             : decision_of(ROUTE_HOST, ALGORITHM_COPY);
        return STATUS_OK;
    }
    communicator_drain(communicator);
    if (collective == COLLECTIVE_BARRIER)
        return run_barrier(arguments, communicator, &description.call, decision);
    return description.is_dense ? run(arguments, communicator, &description.call, decision)
                                : run_packed(arguments, communicator, &description, decision);
}
