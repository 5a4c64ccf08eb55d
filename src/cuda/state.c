#include "src/cuda/state.h"

static pthread_rwlock_t serving = PTHREAD_RWLOCK_INITIALIZER;
static _Atomic(struct gpu *) published;
static bool forked;

static void note_fork(void)
{
    forked = true;
}

bool gpu_state_is_inherited(void)
{
    return forked;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

void gpu_state_publish(struct gpu *gpu)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    atomic_store_explicit(&published, gpu, memory_order_release);
}

void gpu_state_withdraw(void)
{
    pthread_rwlock_wrlock(&serving);
    atomic_store_explicit(&published, NULL, memory_order_relaxed);
    pthread_rwlock_unlock(&serving);
}

struct gpu *gpu_state_acquire(void)
{
    if (forked)
        return NULL;
    pthread_rwlock_rdlock(&serving);
    struct gpu *gpu = atomic_load_explicit(&published, memory_order_acquire);
    if (gpu == NULL)
        pthread_rwlock_unlock(&serving);
    return gpu;
}

void gpu_state_release(void)
{
    pthread_rwlock_unlock(&serving);
}

bool gpu_start_service(struct gpu_context *context)
{
    struct gpu *gpu = context->gpu;
    if (!context_is_served(context) && context_is_observed(context) &&
        gpu->runtime->arena.base != NULL)
        atomic_store_explicit(&context->served, gpu_join_service(gpu), memory_order_release);
    return context_is_served(context);
}

bool gpu_call_service(struct gpu_context *context)
{
    pthread_mutex_lock(&context->gpu->lock);
    bool served = gpu_start_service(context);
    pthread_mutex_unlock(&context->gpu->lock);
    if (served)
        service_signal(gpu_retirements(context->gpu));
    return served;
}
