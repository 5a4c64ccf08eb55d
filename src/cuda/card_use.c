#include "src/cuda/card_use.h"

#include "src/base/clock.h"
#include "src/cuda/card.h"
#include "src/cuda/observer.h"
#include "src/cuda/state.h"

#define COUNT_LASTS_NS NS_PER_SECOND
#define RECOUNT_AFTER_NS (COUNT_LASTS_NS / 2)

bool card_use_needs_whole(const struct gpu_context *context)
{
    return observer->cooperative_blocks() > (uint64_t)context->multiprocessors / 2;
}

struct card_use card_use_join(const struct gpu_context *context)
{
    return runtime_join_card(context->gpu->runtime, &context->card, card_use_needs_whole(context));
}

static void count_if_older(struct gpu_context *context, uint64_t age)
{
    struct client_count *count = &context->mps_clients;
    const uint64_t taken_at = atomic_load_explicit(&count->taken_at, memory_order_acquire);
    if (taken_at != 0 && clock_ns() - taken_at < age)
        return;
    atomic_store_explicit(&count->is_wanted, false, memory_order_relaxed);
    atomic_store_explicit(&count->processes, nvml_mps_clients(&context->card),
                          memory_order_relaxed);
    atomic_store_explicit(&count->taken_at, clock_ns(), memory_order_release);
}

/* Clients are counted and not named, since NVML may give the ids of another PID namespace. A rank
 * that has made no call on the card is a stranger too: it tells nothing of its launches. */
static bool has_strangers(struct gpu_context *context, int ranks)
{
    struct client_count *count = &context->mps_clients;
    count_if_older(context, COUNT_LASTS_NS);
    atomic_store_explicit(&count->is_wanted, true, memory_order_relaxed);
    return atomic_load_explicit(&count->processes, memory_order_relaxed) > ranks;
}

struct card_use card_use_before_wait(struct gpu_context *context)
{
    struct card_use use = card_use_join(context);
    if (context->under_mps && use.ranks != 1 && !use.may_be_needed_whole)
        use.may_be_needed_whole =
            !context_is_observed(context) || has_strangers(context, use.ranks);
    return use;
}

void card_use_watch(struct gpu_context *context)
{
    if (atomic_load_explicit(&context->mps_clients.is_wanted, memory_order_relaxed))
        count_if_older(context, RECOUNT_AFTER_NS);
}
