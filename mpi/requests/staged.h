/* The MPI's requests that Allfold must see to their end: those on host copies, whose results go to
 * the GPU when the program completes them, and those that the timeout or the checks follow. */
#ifndef ALLFOLD_MPI_REQUESTS_STAGED_H
#define ALLFOLD_MPI_REQUESTS_STAGED_H

#include "mpi/fallback/host_copies.h"
#include "mpi/requests/followed.h"
#include "mpi/requests/table.h"
#include "mpi/watch.h"

/* Makes the call on the copies, if any, and takes those over. As fallback_pass_on. */
enum status staged_begin(const struct arguments *arguments, const struct description *description,
                         struct watch *watch, struct host_copies *copies, int *error);

/* All the rest take a claimed one. The first gives NULL unless it is followed. */
const struct followed *staged_followed(const struct pending *pending);
bool staged_is_complete(const struct pending *pending);

/* Before the MPI starts a persistent request. Like staged_settle, it returns MPI's error code. */
int staged_restart(struct pending *pending);

/* Before the MPI frees the request. */
void staged_note_free(struct pending *pending);

/* After any call of the MPI's on it; ends the claim. `is_gone` if the MPI has freed the handle. */
int staged_settle(struct pending *pending, bool is_gone, bool is_looked_at);

/* In MPI_Finalize, for one that is out of the table. */
void staged_forget(struct pending *pending);

#endif
