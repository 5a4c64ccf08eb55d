#include "src/base/service.h"

#include "src/base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A peer waits for about a second after its signal. Later, nobody is in a hurry. */
enum { QUICK_RETRY_NS = 100000, SLOW_RETRY_NS = 10000000, NOW_AND_THEN_NS = 100000000 };

static struct {
    pthread_mutex_t lock;
    _Atomic uint32_t *signals; /* NULL until it runs */
    uint32_t own_bit;
    atomic_bool stopping;
    pthread_t thread;
    _Atomic(service_work *) works[SERVICE_DUTIES]; /* each releases its argument */
    void *arguments[SERVICE_DUTIES];
} service = {.lock = PTHREAD_MUTEX_INITIALIZER, .own_bit = FUTEX_BITSET_MATCH_ANY};

static uint32_t bit_of(int node_rank)
{
    return UINT32_C(1) << (unsigned)node_rank % (sizeof(uint32_t) * CHAR_BIT);
}

void service_set_rank(int node_rank)
{
    service.own_bit = bit_of(node_rank);
}

static void wake(_Atomic uint32_t *signals, uint32_t bits)
{
    atomic_fetch_add_explicit(signals, 1, memory_order_release);
    (void)syscall(SYS_futex, signals, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, bits);
}

void service_signal(_Atomic uint32_t *signals)
{
    wake(signals, FUTEX_BITSET_MATCH_ANY);
}

void service_signal_rank(_Atomic uint32_t *signals, int node_rank)
{
    wake(signals, bit_of(node_rank));
}

static enum service_pace do_duties(void)
{
    enum service_pace quickest = SERVICE_ON_SIGNAL;
    for (int duty = 0; duty < SERVICE_DUTIES; duty++) {
        service_work *work = atomic_load_explicit(&service.works[duty], memory_order_acquire);
        const enum service_pace pace = work != NULL ? work(service.arguments[duty]) : quickest;
        quickest = pace > quickest ? pace : quickest;
    }
    return quickest;
}

static void *serve(void *signals)
{
    uint32_t seen = 0;
    uint64_t signalled = clock_ns();
    for (;;) {
        uint32_t now = atomic_load_explicit((_Atomic uint32_t *)signals, memory_order_acquire);
        if (atomic_load_explicit(&service.stopping, memory_order_relaxed))
            return NULL;
        if (now != seen)
            signalled = clock_ns();
        seen = now;
        const enum service_pace pace = do_duties();
        if (pace == SERVICE_AT_ONCE)
            continue;
        const long soon = clock_ns() - signalled < NS_PER_SECOND ? QUICK_RETRY_NS : SLOW_RETRY_NS;
        struct timespec retry;
        clock_gettime(CLOCK_MONOTONIC, &retry);
        retry.tv_nsec += pace == SERVICE_SOON ? soon : NOW_AND_THEN_NS;
        retry.tv_sec += retry.tv_nsec / (long)NS_PER_SECOND;
        retry.tv_nsec %= (long)NS_PER_SECOND;
        (void)syscall(SYS_futex, signals, FUTEX_WAIT_BITSET, seen,
                      pace != SERVICE_ON_SIGNAL ? &retry : NULL, NULL, service.own_bit);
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
        (void)pthread_setname_np(*thread, SERVICE_THREAD_NAME);
    return created;
}

bool service_start(enum service_duty duty, service_work *work, void *argument,
                   _Atomic uint32_t *signals)
{
    pthread_mutex_lock(&service.lock);
    if (atomic_load_explicit(&service.works[duty], memory_order_relaxed) == NULL) {
        service.arguments[duty] = argument;
        atomic_store_explicit(&service.works[duty], work, memory_order_release);
    }
    if (service.signals == NULL && service_create_thread(serve, (void *)signals, &service.thread))
        service.signals = signals;
    const bool runs = service.signals != NULL;
    pthread_mutex_unlock(&service.lock);
    return runs;
}

void service_stop(void)
{
    if (service.signals != NULL) {
        atomic_store_explicit(&service.stopping, true, memory_order_relaxed);
        service_signal(service.signals);
        pthread_join(service.thread, NULL);
        atomic_store_explicit(&service.stopping, false, memory_order_relaxed);
    }
    service.signals = NULL;
    for (int duty = 0; duty < SERVICE_DUTIES; duty++)
        atomic_store_explicit(&service.works[duty], NULL, memory_order_relaxed);
}
