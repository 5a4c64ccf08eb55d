/* The one thread of a rank's own. It does what peers need while the program is elsewhere. It sleeps
 * on a word in shared memory, blocks all signals, and never calls MPI. */
#ifndef ALLFOLD_BASE_SERVICE_H
#define ALLFOLD_BASE_SERVICE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum service_pace { SERVICE_ON_SIGNAL, SERVICE_NOW_AND_THEN, SERVICE_SOON, SERVICE_AT_ONCE };
enum service_duty { SERVICE_GPU, SERVICE_TASKS, SERVICE_DUTIES };

/* Runs after every signal, and returns when else to run. */
typedef enum service_pace service_work(void *argument);

/* Before the thread starts: what service_signal_rank knows it by. */
void service_set_rank(int node_rank);

/* Gives the thread a duty, and starts it unless it runs; false if it cannot. */
bool service_start(enum service_duty duty, service_work *work, void *argument,
                   _Atomic uint32_t *signals);

/* Ends all duties. No other thread may start one meanwhile. */
void service_stop(void);

/* Counts the word up (release), and wakes the threads of all ranks that sleep on it. */
void service_signal(_Atomic uint32_t *signals);

/* The same for one rank, and those whose number differs by a multiple of 32. */
void service_signal_rank(_Atomic uint32_t *signals, int node_rank);

#define SERVICE_THREAD_NAME "allfold"

/* A thread that none of the program's signals go to. */
bool service_create_thread(void *(*run)(void *), void *argument, pthread_t *thread);

#endif
