/* Changes what a rank has posted in shared memory, as a stray write of the program would. */
#ifndef ALLFOLD_TESTS_FAULTS_DAMAGE_H
#define ALLFOLD_TESTS_FAULTS_DAMAGE_H

#include "src/shm/mailbox.h"

/* Collective. Rank 1 goes on at once, to make a call on a communicator that is set up. Rank 0 waits
 * for its post, and gets the slot before any rank has read it; all others get NULL. */
struct slot *slot_of_next_call(void);

#endif
