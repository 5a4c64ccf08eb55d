/* Keeps a stream from going on until the host lets it. One at a time: the driver may run all host
 * functions on one thread. */
#ifndef ALLFOLD_TESTS_STREAMS_HOLD_H
#define ALLFOLD_TESTS_STREAMS_HOLD_H

#include "tests/support/gpu_driver.h"

void hold_begin(CUstream stream);

/* Fails a check if something has waited for the stream, so that the hold had to give up. */
void hold_end(void);

/* A hold that ends by itself, for a program that waits meanwhile. */
void hold_for_a_while(CUstream stream);

#endif
