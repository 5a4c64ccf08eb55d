#include "mpi/net/own_comm.h"

#include <string.h>

enum { INCOMING, OUTGOING, DIRECTIONS };

_Static_assert(sizeof(MPI_Request[DIRECTIONS]) <= sizeof((struct transfer){0}.requests),
               "a transfer has room for its requests");

static MPI_Comm comm = MPI_COMM_NULL;

int own_comm_open(void)
{
    return pmpi.Comm_dup(MPI_COMM_WORLD, &comm);
}

void own_comm_close(void)
{
    if (comm != MPI_COMM_NULL)
        pmpi.Comm_free(&comm);
}

MPI_Comm own_comm(void)
{
    return comm != MPI_COMM_NULL ? comm : MPI_COMM_WORLD;
}

enum status own_comm_start(struct transfer *transfer)
{
    MPI_Request requests[DIRECTIONS] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int error = MPI_SUCCESS;
    /* The receive is posted while the message travels. */
    if (transfer->to != NULL)
        error = pmpi.Isend(transfer->outgoing, (int)transfer->outgoing_bytes, MPI_BYTE,
                           transfer->to->job_rank, 2 * transfer->to->tag + transfer->of_collective,
                           comm, &requests[OUTGOING]);
    if (transfer->from != NULL && error == MPI_SUCCESS)
        error = pmpi.Irecv(transfer->incoming, (int)transfer->incoming_bytes, MPI_BYTE,
                           transfer->from->job_rank, 2 * transfer->tag + transfer->of_collective,
                           comm, &requests[INCOMING]);
    memcpy(transfer->requests, (void *)requests, sizeof(requests));
    return status_of_mpi(error);
}

static int test_incoming(struct transfer *transfer, MPI_Request *request)
{
    MPI_Status status;
    int done = 0;
    int bytes = 0;
    int error = pmpi.Test(request, &done, &status);
    if (error == MPI_SUCCESS && done) {
        error = pmpi.Get_count(&status, MPI_BYTE, &bytes);
        transfer->incoming_bytes = (size_t)bytes;
    }
    return error;
}

enum status own_comm_test(struct transfer *transfer, bool *done)
{
    MPI_Request requests[DIRECTIONS];
    memcpy((void *)requests, transfer->requests, sizeof(requests));
    int sent = 0;
    int error = MPI_SUCCESS;
    if (requests[INCOMING] != MPI_REQUEST_NULL)
        error = test_incoming(transfer, &requests[INCOMING]);
    if (requests[INCOMING] == MPI_REQUEST_NULL && error == MPI_SUCCESS)
        error = pmpi.Test(&requests[OUTGOING], &sent, MPI_STATUS_IGNORE);
    memcpy(transfer->requests, (void *)requests, sizeof(requests));
    *done = sent;
    if (error == MPI_SUCCESS)
        return STATUS_OK;
    pmpi.Error_class(error, &error);
    return error == MPI_ERR_TRUNCATE ? STATUS_MISMATCH : STATUS_MPI_FAILED;
}
