/* What the arguments of a barrier, a broadcast or an allgather mean on one rank. Ranks may pass
 * different datatypes, so all that they compare is counted in packed bytes. */
#ifndef ALLFOLD_MPI_MOVES_BLOCKS_H
#define ALLFOLD_MPI_MOVES_BLOCKS_H

#include "mpi/describe.h"
#include "mpi/users/element.h"

struct move_description {
    struct element sent, received;
    bool in_place; /* this rank's block lies in the receive buffer */
    bool is_dense; /* the call's buffers are the program's; else they are still to be set */
    struct move move;
    struct call call;
};

/* For an intracommunicator that has its `starts`, if the blocks are listed. False if MPI will
 * reject the arguments. */
bool move_describe(const struct arguments *arguments, const struct communicator *communicator,
                   struct move_description *description);

/* A block in a receive buffer, as MPI takes it. */
static inline char *move_block_at(const struct arguments *arguments,
                                  const struct move_description *description, void *recvbuf,
                                  int rank)
{
    if (arguments->collective == COLLECTIVE_BCAST)
        return recvbuf;
    return address_at(recvbuf, side_displacement(&arguments->sides->receive, rank) *
                                   description->received.layout.extent);
}

#endif
