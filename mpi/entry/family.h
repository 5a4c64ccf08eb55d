/* Where MPI_Reduce and the reduce-scatters of all languages and count sizes come together. */
#ifndef ALLFOLD_MPI_ENTRY_FAMILY_H
#define ALLFOLD_MPI_ENTRY_FAMILY_H

#include "mpi/comm.h"
#include "mpi/entry/allreduce.h"
#include "src/base/shares.h"

#include <stdbool.h>

struct family_arguments {
    struct arguments common; /* first; `count` is that of a block, unless they are listed */
    enum collective_kind collective;
    int root;
    const int *counts;
    const MPI_Count *large_counts; /* instead, if `large` */
    bool large;                    /* it comes from a _c form */
};

/* Returns MPI's error code. */
int family_enter(const struct family_arguments *arguments);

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
