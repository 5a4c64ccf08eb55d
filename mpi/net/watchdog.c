/* Bounds the calls of the MPI's that block: those in MPI_Init that have no nonblocking form or come
 * before a roll call can be held, and then the program's. A thread of its own ends the process,
 * since it may not call MPI. */
#include "mpi/init.h"
#include "mpi/pmpi.h"
#include "src/base/deadline.h"
#include "src/base/missing.h"
#include "src/base/service.h"
#include "src/base/sizes.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_t thread;
static bool watching;
static bool (*patrol)(void);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t dismissal;
static bool is_dismissed;

static int rank;
static struct stopwatch in_init;

static bool finds_init_stalled(void)
{
    if (!deadline_has_passed(DEADLINE_PLAIN, &in_init))
        return false;
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof(host) - 1);
    struct message message;
    message_begin(&message);
    message_add(&message, "MPI_Init on %s: ", host);
    missing_tell(&(struct missing){0}, rank, &message);
    message_add(&message, "; does every rank load Allfold? Exiting");
    message_send(&message);
    return true;
}

/* False once it is dismissed. A stopwatch takes a longer rest for a suspension. */
static bool rest(void)
{
    enum { LONGEST_NS = 50000000, SHORTEST_NS = 1000000, RESTS_PER_TIMEOUT = 16 };
    const uint64_t share = deadline_timeout() / RESTS_PER_TIMEOUT;
    const uint64_t end = clock_ns() + size_max(SHORTEST_NS, size_min(share, LONGEST_NS));
    const struct timespec until = {(time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND)};
    pthread_mutex_lock(&lock);
    while (!is_dismissed && pthread_cond_timedwait(&dismissal, &lock, &until) == 0)
        continue;
    const bool goes_on = !is_dismissed;
    pthread_mutex_unlock(&lock);
    return goes_on;
}

static void *watch(void *unused)
{
    while (!patrol())
        if (!rest())
            return unused;
    /* The launcher kills the rest at the first exit. Those that wait should have their say, since
     * that shows who does not. */
    sleep(1);
    _exit(EXIT_FAILURE);
}

void watchdog_start(bool (*finds_a_hang)(void))
{
    if (deadline_timeout() == 0)
        return;
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    in_init = (struct stopwatch){0};
    patrol = finds_a_hang != NULL ? finds_a_hang : finds_init_stalled;
    is_dismissed = false;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&dismissal, &monotonic);
    pthread_condattr_destroy(&monotonic);
    watching = service_create_thread(watch, NULL, &thread);
    if (!watching)
        message_say("rank %d cannot start a thread, so ALLFOLD_TIMEOUT does not bound its waits "
                    "inside the MPI",
                    rank);
}

void watchdog_stop(void)
{
    if (!watching)
        return;
    pthread_mutex_lock(&lock);
    is_dismissed = true;
    pthread_cond_signal(&dismissal);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    pthread_cond_destroy(&dismissal);
    watching = false;
}
