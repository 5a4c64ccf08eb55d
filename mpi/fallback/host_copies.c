#include "mpi/fallback/host_copies.h"

#include "mpi/lifecycle.h"
#include "mpi/net/mpi_gpus.h"
#include "mpi/pmpi.h"
#include "mpi/types.h"
#include "src/base/message.h"

#include <stdlib.h>

static bool mpi_is_aware;
static bool is_mpi_5;

void host_copies_start(void)
{
    mpi_is_aware = mpi_gpus_are_taken();
    int version = 0;
    pmpi.Get_version(&version, &(int){0});
    is_mpi_5 = version >= 5;
}

static bool may_be_on_gpu(const void *data, MPI_Count count)
{
    return count > 0 && data != MPI_BOTTOM && data != MPI_IN_PLACE && !pointer_is_on_host(data);
}

/* The copy is aligned as the original is: a user's operator may rely on that. */
static enum status allocate(struct host_copy *copy, size_t bytes)
{
    copy->allocation = malloc(bytes + CACHE_LINE);
    if (copy->allocation == NULL) {
        message_say("no memory for a host copy of a GPU buffer of %zu bytes", bytes);
        return STATUS_NO_MEMORY;
    }
    copy->start = (char *)copy->allocation +
                  (copy->buffer.address - (uintptr_t)copy->allocation) % CACHE_LINE;
    return STATUS_OK;
}

/* If `*data` is on a GPU, points it at a copy. */
static enum status replace(char **data, const struct datatype_layout *elements, bool is_input,
                           struct host_copy *copy)
{
    const struct byte_span span = datatype_layout_span(elements);
    if (span.bytes == 0)
        return STATUS_OK;
    enum memory memory = gpu_buffer_open(lifecycle.runtime.gpu, *data + span.first, &copy->buffer);
    if (memory != MEMORY_GPU)
        return memory == MEMORY_FAILED ? STATUS_GPU_FAILED : STATUS_OK;
    gpu_buffer_close(&copy->buffer);
    enum status status = allocate(copy, span.bytes);
    copy->input_bytes = is_input ? span.bytes : 0;
    if (status == STATUS_OK && is_input && !gpu_buffer_get(&copy->buffer, copy->start, span.bytes))
        status = STATUS_GPU_FAILED;
    if (status == STATUS_OK)
        *data = copy->start - span.first;
    return status;
}

/* A CUDA-aware Open MPI takes GPU memory for the host's in all other collectives. A call that
 * stands for the `mpi` engine's has host memory on all ranks, as that has. */
static bool mpi_copes(enum collective_kind collective, enum reason reason)
{
    if (reason == REASON_ALONE_ON_NODES)
        return false;
#ifdef ABI_MPICH
    (void)collective;
    return mpi_is_aware;
#else
    return mpi_is_aware && (collective == COLLECTIVE_ALLREDUCE || collective == COLLECTIVE_REDUCE);
#endif
}

/* In MPI_Reduce_local, MPI only hands the pointers to a user's operator, which may launch a kernel
 * on them. And a rank that is not the root has no receive buffer, even if it claims to work in
 * place. */
static bool is_unread(const struct arguments *call, const struct description *description)
{
    if (collective_manner(call->collective) == MANNER_LOCAL)
        return datatype_op_is_users(call->op);
    return call_is_rooted(&description->call) && description->received == 0 &&
           call->sendbuf == MPI_IN_PLACE;
}

/* MPICH 5 returns success once a handler of the program's has run. The copy that is then taken for
 * the result must hold what the receive buffer did. */
static bool may_hide_failure(MPI_Comm comm)
{
    if (!is_mpi_5)
        return false;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (comm != MPI_COMM_NULL)
        pmpi.Comm_get_errhandler(comm, &handler);
    bool may = handler != MPI_ERRORS_ARE_FATAL && handler != MPI_ERRORS_RETURN;
    if (handler != MPI_ERRHANDLER_NULL)
        pmpi.Errhandler_free(&handler);
    return may;
}

static void open_none(const struct arguments *call, struct host_copies *copies)
{
    copies->sendbuf = call->sendbuf;
    copies->recvbuf = call->recvbuf;
    copies->send.allocation = copies->receive.allocation = NULL;
    copies->result.count = 0;
    copies->owns_datatype = false;
}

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
        status = replace((char **)&copies->recvbuf, &copies->result,
                         is_bcast || call->sendbuf == MPI_IN_PLACE || may_hide_failure(call->comm),
                         &copies->receive);
    if (is_root)
        copies->result.count = 0;
    return status;
}

enum status host_copies_open_move(const struct arguments *call,
                                  const struct communicator *communicator,
                                  struct host_copies *copies)
{
    open_none(call, copies);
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
        open_none(call, copies);
    }
    return status;
}

enum status host_copies_open(const struct arguments *call, const struct description *description,
                             enum reason reason, struct host_copies *copies)
{
    struct communicator *communicator = NULL;
    open_none(call, copies);
    if (call->sides != NULL)
        return lifecycle.running && !mpi_is_aware && !drivers_are_absent() &&
                       collective_is_move(call->collective) &&
                       communicator_find(call->comm, &communicator) == STATUS_OK &&
                       communicator != NULL
                   ? host_copies_open_move(call, communicator, copies)
                   : STATUS_OK;
    if (!lifecycle.running || drivers_are_absent() || mpi_copes(call->collective, reason) ||
        is_unread(call, description))
        return STATUS_OK;

    /* Aliases stay aliases. */
    bool aliased = call->sendbuf == call->recvbuf;
    bool shared = aliased || call->sendbuf == MPI_IN_PLACE;
    MPI_Count held = shared && description->supplied > description->received
                         ? description->supplied
                         : description->received;
    bool send = !shared && may_be_on_gpu(call->sendbuf, description->supplied);
    bool receive = may_be_on_gpu(call->recvbuf, held);
    if (!(send || receive) || !(drivers_loaded() & LOADED_CUDA) ||
        !datatype_layout_measure(call->datatype, description->received, &copies->result))
        return STATUS_OK;

    char *sendbuf = (char *)call->sendbuf;
    char *recvbuf = call->recvbuf;
    struct datatype_layout elements = copies->result;
    elements.count = send ? description->supplied : 0;
    enum status status = replace(&sendbuf, &elements, true, &copies->send);
    elements.count = receive ? held : 0;
    bool is_input = shared || collective_manner(call->collective) == MANNER_LOCAL ||
                    may_hide_failure(call->comm);
    if (status == STATUS_OK)
        status = replace(&recvbuf, &elements, is_input, &copies->receive);
    copies->sendbuf = aliased ? recvbuf : sendbuf;
    copies->recvbuf = recvbuf;
    if (status != STATUS_OK)
        host_copies_free(copies);
    return status;
}

static bool renew(struct host_copy *copy)
{
    if (copy->allocation == NULL)
        return true;
    /* Earlier work may still read the receive buffer, so this waits for the default stream too. */
    const bool works = gpu_buffer_prepare(&copy->buffer);
    gpu_buffer_close(&copy->buffer);
    return works && gpu_buffer_get(&copy->buffer, copy->start, copy->input_bytes);
}

enum status host_copies_renew(struct host_copies *copies)
{
    return renew(&copies->send) && renew(&copies->receive) ? STATUS_OK : STATUS_GPU_FAILED;
}

enum status host_copies_survey(struct host_copies *copies)
{
    if (copies->receive.allocation == NULL)
        return STATUS_OK;
    return datatype_layout_survey(&copies->result, (char *)copies->recvbuf - copies->receive.start);
}

enum status host_copies_upload(struct host_copies *copies)
{
    struct host_copy *copy = &copies->receive;
    return copy->allocation == NULL || gpu_buffer_put(&copy->buffer, copy->start,
                                                      copies->result.rows, copies->result.length)
               ? STATUS_OK
               : STATUS_GPU_FAILED;
}

void host_copies_free(struct host_copies *copies)
{
    free(copies->send.allocation);
    free(copies->receive.allocation);
    datatype_layout_free(&copies->result);
    if (copies->owns_datatype)
        pmpi.Type_free(&copies->result.datatype);
}
