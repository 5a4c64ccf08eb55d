/* A transport whose ranks are threads. A group's `communicator` is a struct bulletin. Only its
 * collectives order memory, as the MPI's would, so they hide no race. */
#ifndef ALLFOLD_TESTS_THREADS_TRANSPORT_H
#define ALLFOLD_TESTS_THREADS_TRANSPORT_H

#include "src/base/transport.h"

#include <pthread.h>

enum { RANKS = 4 };

struct bulletin {
    pthread_barrier_t barrier;
    const void *posted[RANKS];
};

extern const struct transport thread_transport;

void bulletin_open(struct bulletin *bulletin, int ranks);

/* Runs once, when this thread next enters a collective. */
void transport_on_next_collective(void (*callback)(void));

#endif
