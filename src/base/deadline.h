/* ALLFOLD_TIMEOUT. Every wait for other ranks asks here whether it has lasted too long. */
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
