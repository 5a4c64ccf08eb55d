#include "src/base/service.h"

#include "src/base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A peer waits for about a second after its signal. Later, nobody is in a hurry. */
enum { QUICK_RETRY_NS = 100000, SLOW_RETRY_NS = 10000000, NOW_AND_THEN_NS = 100000000 };

void service_signal(_Atomic uint32_t *signals)
{
    atomic_fetch_add_explicit(signals, 1, memory_order_release);
    (void)syscall(SYS_futex, signals, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void *serve(void *argument)
{
    struct service *service = argument;
    uint32_t seen = 0;
    uint64_t signalled = clock_ns();
    for (;;) {
        uint32_t now = atomic_load_explicit(service->signals, memory_order_acquire);
        if (atomic_load_explicit(&service->stopping, memory_order_relaxed))
            return NULL;
        if (now != seen)
            signalled = clock_ns();
        seen = now;
        const enum service_pace pace = service->work(service->argument);
        const long soon = clock_ns() - signalled < NS_PER_SECOND ? QUICK_RETRY_NS : SLOW_RETRY_NS;
        const struct timespec retry = {.tv_nsec = pace == SERVICE_SOON ? soon : NOW_AND_THEN_NS};
        (void)syscall(SYS_futex, service->signals, FUTEX_WAIT, seen,
                      pace != SERVICE_ON_SIGNAL ? &retry : NULL, NULL, 0);
    }
}

bool service_create_thread(void *(*run)(void *), void *argument, pthread_t *thread)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool created = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (created)
        (void)pthread_setname_np(*thread, "allfold");
    return created;
}

bool service_start(struct service *service, _Atomic uint32_t *signals)
{
    if (service->signals != NULL)
        return true;
    service->signals = signals;
    if (!service_create_thread(serve, service, &service->thread))
        service->signals = NULL;
    return service->signals != NULL;
}

void service_stop(struct service *service)
{
    if (service->signals == NULL)
        return;
    atomic_store_explicit(&service->stopping, true, memory_order_relaxed);
    service_signal(service->signals);
    pthread_join(service->thread, NULL);
    service->signals = NULL;
}
