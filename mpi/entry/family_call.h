/* What the arguments of MPI_Reduce or a reduce-scatter mean on one rank. */
#ifndef ALLFOLD_MPI_ENTRY_FAMILY_CALL_H
#define ALLFOLD_MPI_ENTRY_FAMILY_CALL_H

#include "mpi/comm.h"
#include "mpi/entry/family.h"

struct family_call {
    size_t sent;     /* elements that this rank brings */
    size_t received; /* and gets */
    struct shares shares;
    struct call call;
};

/* `path` gets why the call goes to MPI, or PATH_NONE; only then is more than `sent` and `received`
 * set. Those are left as they are if the counts or the root are invalid. */
enum status family_describe(const struct family_arguments *arguments,
                            struct communicator *communicator, struct family_call *described,
                            enum path *path);

#endif
