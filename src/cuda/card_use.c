#include "src/cuda/card_use.h"

#include "src/base/clock.h"
#include "src/cuda/card.h"
#include "src/cuda/observer.h"
#include "src/cuda/state.h"

/* NVML takes about 0.2 ms to count. */
#define COUNT_LASTS_NS NS_PER_SECOND

bool card_use_needs_whole(const struct gpu_context *context)
{
    return observer->cooperative_blocks() > (uint64_t)context->multiprocessors / 2;
}

/* Without the wrappers, any launch may be such. */
struct card_use card_use_join(struct gpu_context *context)
{
    if (!atomic_load_explicit(&context->has_joined, memory_order_relaxed))
        atomic_store_explicit(&context->has_joined, true, memory_order_relaxed);
    return runtime_join_card(context->gpu->runtime, &context->card,
                             card_use_needs_whole(context) || !observer->sees_allocations());
}

void card_use_tell_need(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    for (struct gpu_context *context = gpu->contexts; context != NULL; context = context->next)
        if (!context_has_ended(context) &&
            atomic_load_explicit(&context->has_joined, memory_order_relaxed))
            (void)card_use_join(context);
    pthread_mutex_unlock(&gpu->lock);
}

/* Clients are counted and not named, since NVML may give the ids of another PID namespace. A rank
 * that has made no call on the card is a stranger too: it tells nothing of its launches. Where NVML
 * does not even list this process, anyone may be there. */
static bool may_have_strangers(struct gpu_context *context, int ranks)
{
    struct client_count *count = &context->mps_clients;
    const uint64_t taken_at = atomic_load_explicit(&count->taken_at, memory_order_acquire);
    if (taken_at == 0 || clock_ns() - taken_at >= COUNT_LASTS_NS) {
        atomic_store_explicit(&count->processes, nvml_mps_clients(&context->card),
                              memory_order_relaxed);
        atomic_store_explicit(&count->taken_at, clock_ns(), memory_order_release);
    }
    const int processes = atomic_load_explicit(&count->processes, memory_order_relaxed);
    return processes == 0 || processes > ranks;
}

struct card_use card_use_before_wait(struct gpu_context *context)
{
    struct card_use use = card_use_join(context);
    use.is_unobserved = !context_is_observed(context);
    if (context->under_mps && use.ranks != 1 && !use.may_be_needed_whole)
        use.may_be_needed_whole = may_have_strangers(context, use.ranks);
    return use;
}
