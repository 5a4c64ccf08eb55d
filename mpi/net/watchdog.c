/* Bounds the calls in MPI_Init that have no nonblocking form, or that come before a roll call can
 * be held. A thread of its own ends the process, since it may not call MPI. */
#include "mpi/init.h"
#include "mpi/pmpi.h"
#include "src/base/deadline.h"
#include "src/base/missing.h"
#include "src/base/service.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_t thread;
static bool watching;
static int rank;
static atomic_bool dismissed;

static _Noreturn void bark(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof(host) - 1);
    struct message message;
    message_begin(&message);
    message_add(&message, "MPI_Init on %s: ", host);
    missing_tell(&(struct missing){0}, rank, &message);
    message_add(&message, "; does every rank load Allfold? Exiting");
    message_send(&message);
    /* The launcher kills the rest at the first exit. Those that wait should have their say, since
     * that shows who does not. */
    sleep(1);
    _exit(EXIT_FAILURE);
}

static void *watch(void *unused)
{
    struct stopwatch stopwatch = {0};
    while (!atomic_load_explicit(&dismissed, memory_order_relaxed)) {
        if (deadline_has_passed(DEADLINE_PLAIN, &stopwatch))
            bark();
        clock_sleep(NS_PER_SECOND / 500);
    }
    return unused;
}

void watchdog_start(void)
{
    if (deadline_timeout() == 0)
        return;
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    atomic_store_explicit(&dismissed, false, memory_order_relaxed);
    watching = service_create_thread(watch, NULL, &thread);
}

void watchdog_stop(void)
{
    if (!watching)
        return;
    atomic_store_explicit(&dismissed, true, memory_order_relaxed);
    pthread_join(thread, NULL);
    watching = false;
}
