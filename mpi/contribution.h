/* The elements that one rank brings to a collective, and that rank's check of them. */
#ifndef ALLFOLD_MPI_CONTRIBUTION_H
#define ALLFOLD_MPI_CONTRIBUTION_H

#include "mpi/describe.h"

/* For a collective that folds nothing, once it is counted. Needs no other rank. Reports what it
 * finds; the status is what the call should fail with, which is nothing unless the error handler
 * ends the job. Arguments that MPI will reject are left to it. */
enum status contribution_check(const struct arguments *arguments,
                               struct communicator *communicator);

/* The same for a run of elements, in a call that has been counted. */
enum status contribution_check_run(const struct check_context *context, const void *buffer,
                                   size_t count, MPI_Datatype datatype, bool in_place);

#endif
