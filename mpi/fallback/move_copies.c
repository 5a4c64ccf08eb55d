#include "mpi/fallback/move_copies.h"

#include "mpi/lifecycle.h"

#include <stdlib.h>

/* Listed blocks become one element of a datatype, which leaves out the gaps between them. */
static bool measure_listed(const struct side *side, int blocks, struct host_copies *copies)
{
    struct datatype_layout one;
    MPI_Datatype all = MPI_DATATYPE_NULL;
    int *counts = malloc((size_t)blocks * sizeof(*counts));
    MPI_Aint *places = malloc((size_t)blocks * sizeof(*places));
    bool works = counts != NULL && places != NULL &&
                 (side->displacements != NULL || side->displacements_c != NULL) &&
                 datatype_layout_measure(side->datatype, 1, &one);
    for (int block = 0; works && block < blocks; block++) {
        counts[block] = (int)side_count(side, block);
        places[block] = counts[block] > 0 ? side_displacement(side, block) * one.extent : 0;
        works = counts[block] >= 0 && counts[block] == side_count(side, block);
    }
    copies->owns_datatype = works && pmpi.Type_create_hindexed(blocks, counts, places,
                                                               side->datatype, &all) == MPI_SUCCESS;
    free(counts);
    free(places);
    return copies->owns_datatype && datatype_layout_measure(all, 1, &copies->result) &&
           pmpi.Type_commit(&copies->result.datatype) == MPI_SUCCESS;
}

/* A copy takes all from the lowest byte to the highest. An MPI that can reach the GPU packs by
 * itself where that is much, or lies in several allocations. */
static enum status replace(char **data, const struct datatype_layout *elements, bool is_input,
                           struct host_copy *copy)
{
    const struct byte_span span = datatype_layout_span(elements);
    struct gpu_buffer buffer;
    if (host_copies_are_optional() && span.bytes > 0 &&
        (span.bytes > MOVE_COPIES_SPANS_UP_TO ||
         gpu_buffer_locate(lifecycle.runtime.gpu, *data + span.first, &buffer) != MEMORY_GPU ||
         buffer.address + span.bytes > buffer.base + buffer.bytes))
        return STATUS_OK;
    return host_copy_replace(data, elements, is_input, copy);
}

static enum status replace_moves(const struct arguments *call,
                                 const struct communicator *communicator, bool sends,
                                 struct host_copies *copies)
{
    const struct side *sent = &call->sides->send;
    const struct side *received = &call->sides->receive;
    const bool is_inter = communicator->remote_size > 0;
    const bool is_bcast = call->collective == COLLECTIVE_BCAST;
    const bool is_root = is_bcast && call->root == (is_inter ? MPI_ROOT : communicator->group.rank);
    const int blocks = is_bcast   ? 1
                       : is_inter ? communicator->remote_size
                                  : communicator->group.size;
    struct datatype_layout input = {0};
    if ((sends && !datatype_layout_measure(sent->datatype, sent->count, &input)) ||
        !(side_is_listed(received)
              ? measure_listed(received, blocks, copies)
              : datatype_layout_measure(received->datatype, received->count * blocks,
                                        &copies->result)))
        return STATUS_OK;
    enum status status = replace((char **)&copies->sendbuf, &input, true, &copies->send);
    /* Only a whole copy keeps what a root that sends less than expected leaves alone. */
    if (status == STATUS_OK && call->recvbuf != MPI_BOTTOM)
        status =
            replace((char **)&copies->recvbuf, &copies->result,
                    is_bcast || call->sendbuf == MPI_IN_PLACE || mpi_may_hide_failure(call->comm),
                    &copies->receive);
    if (is_root)
        copies->result.count = 0;
    return status;
}

enum status move_copies_open_to_pack(const struct arguments *call,
                                     const struct communicator *communicator,
                                     struct host_copies *copies)
{
    host_copies_open_none(call, copies);
    if (drivers_are_absent() || !(drivers_loaded() & LOADED_CUDA) ||
        call->collective == COLLECTIVE_BARRIER || call->recvbuf == MPI_IN_PLACE ||
        (call->collective == COLLECTIVE_BCAST && call->root == MPI_PROC_NULL))
        return STATUS_OK;
    const bool sends = may_be_on_gpu(call->sendbuf, call->sides->send.count);
    if (!sends && !may_be_on_gpu(call->recvbuf, 1))
        return STATUS_OK;
    copies->result = (struct datatype_layout){0};
    const enum status status = replace_moves(call, communicator, sends, copies);
    if (status != STATUS_OK || !host_copies_any(copies)) {
        host_copies_free(copies);
        host_copies_open_none(call, copies);
    }
    return status;
}

enum status move_copies_open(const struct arguments *call, struct host_copies *copies)
{
    struct communicator *communicator = NULL;
    if (lifecycle.running && !host_copies_are_optional() && !drivers_are_absent() &&
        collective_is_move(call->collective) &&
        communicator_find(call->comm, &communicator) == STATUS_OK && communicator != NULL)
        return move_copies_open_to_pack(call, communicator, copies);
    host_copies_open_none(call, copies);
    return STATUS_OK;
}
