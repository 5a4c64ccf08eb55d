#ifndef ALLFOLD_TESTS_THREADS_CALL_H
#define ALLFOLD_TESTS_THREADS_CALL_H

#include "src/shm/team.h"

/* Makes the reduction that the seed stands for, of up to `largest` bytes, and ends the process if
 * it goes wrong. Returns its path; PATH_NONE for one that had to fail. */
enum path call_at_random(struct team *team, uint64_t seed, size_t largest);

#endif
