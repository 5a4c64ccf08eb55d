/* The one thread of a rank's own. It does what peers need while the program is elsewhere. It sleeps
 * on a word in shared memory, blocks all signals, and never calls MPI. */
#ifndef ALLFOLD_BASE_SERVICE_H
#define ALLFOLD_BASE_SERVICE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum service_pace { SERVICE_ON_SIGNAL, SERVICE_NOW_AND_THEN, SERVICE_SOON };

struct service {
    /* Runs after every signal, and returns when else to run. */
    enum service_pace (*work)(void *argument);
    void *argument;
    _Atomic uint32_t *signals; /* NULL until it runs */
    atomic_bool stopping;
    pthread_t thread;
};

/* Does nothing if it runs already; false if it cannot. One thread at a time calls these two. */
bool service_start(struct service *service, _Atomic uint32_t *signals);
void service_stop(struct service *service);

/* Counts the word up (release), and wakes the threads of all ranks that sleep on it. */
void service_signal(_Atomic uint32_t *signals);

/* A thread that none of the program's signals go to. */
bool service_create_thread(void *(*run)(void *), void *argument, pthread_t *thread);

#endif
