/* The elements that one rank brings to a collective, and that rank's check of them. */
#ifndef ALLFOLD_MPI_CONTRIBUTION_H
#define ALLFOLD_MPI_CONTRIBUTION_H

#include "mpi/describe.h"

/* For a collective that folds nothing, once it is counted. Needs no other rank. Reports what it
 * finds; the status is what the call should fail with, which is nothing unless the error handler
 * ends the job. Arguments that MPI will reject are left to it. */
enum status contribution_check(const struct arguments *arguments,
                               struct communicator *communicator);

/* The same for a reduction. */
enum status contribution_check_reduction(const struct arguments *arguments,
                                         struct communicator *communicator,
                                         const struct description *description);

/* For a persistent call, whose lists and datatypes the program may free. `description` is read only
 * for a reduction. NULL if memory runs out. */
struct contribution *contribution_keep(const struct arguments *arguments,
                                       struct communicator *communicator,
                                       const struct description *description);

/* At each of its starts. `comm` has the error handler. */
enum status contribution_check_kept(const struct contribution *contribution, MPI_Comm comm);
void contribution_free(struct contribution *contribution);

#endif
