/* ALLFOLD_TIMEOUT. Every wait for other ranks asks here whether it has lasted too long.
 *
 * What follows depends on where the rank waits:
 * - in shared memory (src/shm/wait.h): it names the missing ranks, and the call fails. It ends the
 *   job if a peer may still write to its GPU buffers, or if other nodes wait for it. A task's time
 *   runs once the program waits for it or tests it;
 * - in a collective of Allfold's over MPI, or an engine's: a roll call names them and ends the job,
 *   since MPI cannot cancel a collective (mpi/net/roll_call.h);
 * - in a blocking call of the MPI's: the watchdog's thread ends the process (mpi/watch.h);
 * - for a request of the MPI's: it asks the node's call logs or holds a roll call, and ends the
 *   job;
 * - on the GPU: the wait ends, and the next call names the rank (src/cuda/channel_watch.h).
 *
 * Nothing bounds the MPI's own MPI_Init and MPI_Finalize, its calls that make or free
 * communicators, the report's collection, allfold_set, allfold_release, or a rank's wait for its
 * own GPU. */
#ifndef ALLFOLD_BASE_DEADLINE_H
#define ALLFOLD_BASE_DEADLINE_H

#include "src/base/clock.h"

#include <stdbool.h>

/* A roll call has ended the job by then. */
#define DEADLINE_ROLL_CALL_NS (3 * NS_PER_SECOND)

/* Where waits are chained, the one nearest to the culprit must end first. */
enum deadline {
    DEADLINE_PLAIN,
    DEADLINE_EARLY, /* for a wait that can do without, before peers would blame this rank */
    /* For a peer that waits for another node, and knows better who is missing. It may have begun a
     * timeout later than this rank, and then holds a roll call. */
    DEADLINE_LATE
};

/* In ns; 0 is none. It is set in MPI_Init, while nothing waits. */
void deadline_set_timeout(uint64_t ns);
uint64_t deadline_timeout(void);

/* Reads the wait's stopwatch, even if there is no timeout. */
bool deadline_has_passed(enum deadline deadline, struct stopwatch *stopwatch);

#endif
