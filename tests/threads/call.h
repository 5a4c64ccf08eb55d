#ifndef ALLFOLD_TESTS_THREADS_CALL_H
#define ALLFOLD_TESTS_THREADS_CALL_H

#include "tests/threads/library.h"

#include <stddef.h>
#include <stdint.h>

/* Makes the reduction that the seed stands for, of up to `largest` bytes, and ends the process if
 * it goes wrong. Returns its detail; "" for one that had to fail. */
const char *call_at_random(const struct library *library, MPI_Comm comm, uint64_t seed,
                           size_t largest);

#endif
