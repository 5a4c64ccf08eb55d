/* The elements that one rank brings to a collective, and that rank's check of them. */
#ifndef ALLFOLD_MPI_CONTRIBUTION_H
#define ALLFOLD_MPI_CONTRIBUTION_H

#include "mpi/pmpi.h"
#include "src/check/event.h"

#include <stdbool.h>

enum senders { SENDERS_ALL, SENDERS_TO_ROOT, SENDERS_ROOT };

enum layout {
    LAYOUT_ONE,
    LAYOUT_OWN,      /* of a block for each rank, this rank's */
    LAYOUT_EACH_PEER /* a block for each rank; on an intercommunicator, of the other group */
};

struct blocks {
    enum layout layout;
    const void *buffer;
    MPI_Datatype datatype;
    int count; /* of each block, unless there are `counts` */
    const int *counts;
    const int *displacements; /* NULL: each block follows the last */
};

struct contribution {
    enum senders senders;
    int root;
    struct blocks sent;
    struct blocks in_place; /* instead, if the buffer of `sent` is MPI_IN_PLACE */
    bool keeps_own_block;   /* which is then not sent */
};

/* Needs no other rank. Reports what it finds; the status is what the call should fail with,
 * which is nothing unless the error handler ends the job. Arguments that MPI will reject are left
 * to it. */
enum status contribution_check(const struct contribution *contribution, const char *collective,
                               int counter, MPI_Comm comm);

/* The same for a run of elements, in a call that has been counted. */
enum status contribution_check_run(const struct check_context *context, const void *buffer,
                                   size_t count, MPI_Datatype datatype, bool in_place);

#endif
