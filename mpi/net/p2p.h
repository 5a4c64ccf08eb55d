/* Point-to-point messages between the ranks of a job that spans nodes or has a timeout. All
 * communicators share one private communicator for them, and are told apart by tags. */
#ifndef ALLFOLD_MPI_NET_P2P_H
#define ALLFOLD_MPI_NET_P2P_H

#include "src/base/transport.h"

/* Collective over MPI_COMM_WORLD, before the program can have given it an attribute. */
enum status p2p_open(void);
void p2p_close(void);

enum status p2p_start(struct transfer *transfer);
enum status p2p_test(struct transfer *transfer, bool *done);

#endif
