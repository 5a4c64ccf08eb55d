/* Allfold's own duplicate of MPI_COMM_WORLD. It carries the job's collectives, and the messages of
 * all the program's communicators, which are told apart by tags.
 *
 * Only these use the MPI's collectives on a communicator of the program's:
 * - the handshake in MPI_Init, since a rank without Allfold would not join the duplication;
 * - the gather of addresses in a communicator's first call, and of mailboxes too if that is
 *   nonblocking: see mpi/comm_set_up.c;
 * - the split for the leaders, in its first call on the `nodes` route;
 * - a group without addresses: an intercommunicator, one of several jobs or of a session, and one
 *   for which a rank has no tag left;
 * - the dry run of a checked call that goes to the MPI, which has the program's datatype;
 * - ALLFOLD_COMPARE's clock readings, the barrier of mpi/watch.h, and allfold_release;
 * - allfold.h's calls while Allfold is not running, as under fault tolerance. */
#ifndef ALLFOLD_MPI_NET_OWN_COMM_H
#define ALLFOLD_MPI_NET_OWN_COMM_H

#include "mpi/pmpi.h"
#include "src/base/transport.h"

/* A message out and one in, at once. Either address may be NULL. */
struct transfer {
    const struct address *to;
    const struct address *from;
    int tag; /* this rank's */
    const void *outgoing;
    size_t outgoing_bytes;
    void *incoming;
    size_t incoming_bytes;
    MPI_Request receiving;
    MPI_Request sending;
};

/* Collective over MPI_COMM_WORLD, before the program can have given it an attribute. */
int own_comm_open(void);
void own_comm_close(void);

/* MPI_COMM_WORLD while it is not open. */
MPI_Comm own_comm(void);

enum status own_comm_start(struct transfer *transfer);
enum status own_comm_test(struct transfer *transfer, bool *done);

/* Of an error on a communicator of Allfold's: a message that exceeds its room is a mismatch. */
enum status own_comm_status(int error);

#endif
