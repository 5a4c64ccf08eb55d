/* Nonblocking and persistent calls on Allfold's routes. Each is a task (src/shm/tasks.h).
 *
 * Its handle is a generalized request that never completes, so the MPI converts it between
 * languages and tests it among its own, but can never report it done too early.
 *
 * A start waits for no rank. To make a persistent request waits for all, as MPI allows, and
 * MPI_Finalize waits for those that the program has not completed. */
#ifndef ALLFOLD_MPI_REQUESTS_SERVED_H
#define ALLFOLD_MPI_REQUESTS_SERVED_H

#include "mpi/describe.h"
#include "mpi/requests/table.h"

/* Starts a nonblocking call, or makes a persistent request, which is collective. If that is left to
 * the MPI, the description gets the refusal. Else `begun` gets the request. */
enum status served_begin(const struct arguments *arguments, struct communicator *communicator,
                         struct description *description, struct pending **begun);

/* For the report, which counts a call when it completes. */
void served_add_time(struct pending *pending, uint64_t ns);

/* The rest take a claimed one. Those with an int return MPI's error code. */
int served_restart(struct pending *pending);

/* For an active one. The test does not advance it, but wakes peers that hold it up. */
bool served_test(struct pending *pending);
void served_await(struct pending *pending);

/* These end the claim. The first is for a call that tells the program that it is done. */
int served_complete(struct pending *pending);
int served_free(struct pending *pending, bool *is_freed);

/* In MPI_Finalize, for one that is out of the table. Peers may still need its task. */
void served_forget(struct pending *pending);

#endif
