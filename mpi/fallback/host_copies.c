#include "mpi/fallback/host_copies.h"

#include "mpi/lifecycle.h"
#include "mpi/net/mpi_gpus.h"
#include "mpi/pmpi.h"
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

bool host_copies_are_optional(void)
{
    return mpi_is_aware;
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

enum status host_copy_replace(char **data, const struct datatype_layout *elements, bool is_input,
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

static void await_for(const void *data)
{
    struct gpu_buffer buffer;
    if (!drivers_are_absent() && may_be_on_gpu(data, 1) && (drivers_loaded() & LOADED_CUDA) &&
        gpu_buffer_open(lifecycle.runtime.gpu, data, &buffer) == MEMORY_GPU)
        gpu_buffer_close(&buffer);
}

void await_default_stream(const struct arguments *call)
{
    await_for(call->sendbuf);
    await_for(call->recvbuf);
}

bool mpi_may_hide_failure(MPI_Comm comm)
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

void host_copies_open_none(const struct arguments *call, struct host_copies *copies)
{
    copies->sendbuf = call->sendbuf;
    copies->recvbuf = call->recvbuf;
    copies->send.allocation = copies->receive.allocation = NULL;
    copies->result.count = 0;
    copies->owns_datatype = false;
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
