#include "mpi/net/own_comm.h"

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
    int error = MPI_SUCCESS;
    transfer->receiving = transfer->sending = MPI_REQUEST_NULL;
    /* The receive is posted while the message travels. */
    if (transfer->to != NULL)
        error = pmpi.Isend(transfer->outgoing, (int)transfer->outgoing_bytes, MPI_BYTE,
                           transfer->to->job_rank, transfer->to->tag, comm, &transfer->sending);
    if (transfer->from != NULL && error == MPI_SUCCESS)
        error = pmpi.Irecv(transfer->incoming, (int)transfer->incoming_bytes, MPI_BYTE,
                           transfer->from->job_rank, transfer->tag, comm, &transfer->receiving);
    return status_of_mpi(error);
}

enum status own_comm_test(struct transfer *transfer, bool *done)
{
    int sent = 0;
    int error = MPI_SUCCESS;
    if (transfer->receiving != MPI_REQUEST_NULL)
        error = pmpi.Test(&transfer->receiving, &(int){0}, MPI_STATUS_IGNORE);
    if (transfer->receiving == MPI_REQUEST_NULL && error == MPI_SUCCESS)
        error = pmpi.Test(&transfer->sending, &sent, MPI_STATUS_IGNORE);
    *done = sent;
    return own_comm_status(error);
}

enum status own_comm_status(int error)
{
    if (error == MPI_SUCCESS)
        return STATUS_OK;
    pmpi.Error_class(error, &error);
    return error == MPI_ERR_TRUNCATE ? STATUS_MISMATCH : STATUS_MPI_FAILED;
}
