/* The first collective in MPI_Init, which finds out whether all ranks have Allfold. */
#ifndef ALLFOLD_MPI_NET_HANDSHAKE_H
#define ALLFOLD_MPI_NET_HANDSHAKE_H

#include <stdbool.h>

/* Says so if they seem not to. Each flag becomes true if it is so on any rank. Returns an error
 * code, which has been raised. */
int greeting_exchange(bool *fault_tolerant, bool *renumbered);

#endif
