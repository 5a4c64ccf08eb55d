/* Everything at once. Threads make random reductions on overlapping communicators that come and go,
 * with buffers of any kind that are replaced at random, among messages and nonblocking collectives.
 * `seed=N` sets the course. */
#ifndef ALLFOLD_TESTS_MPI_STRESS_H
#define ALLFOLD_TESTS_MPI_STRESS_H

#include <stddef.h>

enum { STRESS_THREADS = 3 };

static const char *const stress_routes[] = {"host",       "exchange",      "nodes",
                                            "gpu-direct", "gpu-workspace", "gpu-via-host"};

void stress_start(int threads);

/* Each thread makes so many calls. Communicators and buffers stay for the next run. */
void stress_run(unsigned steps);

/* This rank's calls so far on one of `stress_routes`. */
unsigned long stress_calls(size_t route);

void stress_stop(void);

#endif
