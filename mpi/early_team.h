/* How a communicator's first nonblocking calls set its team up, without waiting for any rank: see
 * "Switching" in src/shm/mailbox.h. */
#ifndef ALLFOLD_MPI_EARLY_TEAM_H
#define ALLFOLD_MPI_EARLY_TEAM_H

#include "mpi/comm_state.h"

/* In each nonblocking call, until it has set the team. */
enum status early_team_approach(struct communicator *communicator);

/* For a blocking call: waits for a proposed team, and sets it if it came about. */
enum status early_team_finish(struct communicator *communicator);

/* Whether the addresses or the team's locations are under way. */
bool early_team_is_gathering(struct communicator *communicator);

/* These two come after that. The second is for a communicator's end. */
void early_team_accept(struct communicator *communicator);
void early_team_release(struct communicator *communicator);

/* Ahead of the program's free. False if a gather that should have ended has not. */
bool early_team_end_gathers(struct communicator *communicator, bool disconnects);

/* In MPI_Finalize: one whose team is not yet accepted, or NULL. */
struct communicator *early_team_any_under_way(void);

#endif
