/* The MPI's requests on host copies, whose results go to the GPU when the program completes them.
 */
#ifndef ALLFOLD_MPI_REQUESTS_STAGED_H
#define ALLFOLD_MPI_REQUESTS_STAGED_H

#include "mpi/fallback/host_copies.h"
#include "mpi/requests/table.h"

/* Makes the call on the copies, and takes those over. As fallback_pass_on. */
enum status staged_begin(const struct arguments *arguments, struct host_copies *copies, int *error);

/* The rest take a claimed one, and return MPI's error code. This one comes before the MPI starts a
 * persistent request. */
int staged_restart(struct pending *pending);

/* Before the MPI frees the request. */
void staged_note_free(struct pending *pending);

/* After any call of the MPI's on it; ends the claim. `is_gone` if the MPI has freed the handle. */
int staged_settle(struct pending *pending, bool is_gone, bool is_looked_at);

/* In MPI_Finalize, for one that is out of the table. */
void staged_forget(struct pending *pending);

#endif
